import numpy as np
import pytest

from protloc.learning.label_rules import DCriterion, SCriterion, TCriterion

RULES = [TCriterion, SCriterion, DCriterion]


def two_labels(true_gaps, false_gaps, top=2.0):
    """Samples whose first label is true and on top, and whose second lies the given gap below."""
    gaps = np.concatenate([true_gaps, false_gaps])
    second = np.arange(len(gaps)) < len(true_gaps)
    return np.c_[np.full(len(gaps), top), top - gaps], np.c_[np.ones(len(gaps), bool), second]


def test_t_takes_the_positive_scores_or_the_top_one():
    chosen = TCriterion().decide(np.array([[0.2, -1, 3], [-2, -0.5, -1]]))
    assert chosen.tolist() == [[True, False, True], [False, True, False]]


def test_d_takes_close_or_high_scores_only_under_a_positive_top():
    rule = DCriterion()
    rule.t_, rule.theta_ = 0.25, 1.5
    scores = np.array([[1, 0.8, 0.7], [4, 1.6, 1.4], [-0.5, -0.51, -2]])
    assert rule.decide(scores).tolist() == [
        [True, True, False],
        [True, True, False],
        [True, False, False],
    ]


def test_thresholds_lie_where_the_weighted_densities_cross():
    rng = np.random.default_rng(0)
    scores, truth = two_labels(rng.normal(1, 0.3, 2000), rng.normal(2, 0.3, 8000))
    crossing = 1.5 + 0.3**2 * np.log(2000 / 8000)
    assert SCriterion().fit(scores, truth).threshold_ == pytest.approx(crossing, abs=0.04)
    assert DCriterion().fit(scores, truth).t_ == pytest.approx(crossing / 2, abs=0.02)


def test_theta_is_the_lowest_score_above_which_enough_labels_are_true():
    scores = np.c_[np.arange(100, 0, -1.0), np.full(100, -1.0)]
    first = np.arange(100) < 57
    assert DCriterion().fit(scores, np.c_[first, ~first]).theta_ == scores[59, 0]


@pytest.mark.parametrize("rule", [SCriterion, DCriterion])
def test_a_second_label_with_a_negative_score_can_be_learned(rule):
    scores, truth = two_labels(np.linspace(2.1, 2.3, 20), np.linspace(3.5, 4, 20))
    assert (rule().fit(scores, truth).decide(scores) == truth).all()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("count", [0, 1, 3])
def test_few_or_no_held_out_scores_give_sane_sets(rule, count):
    held_out = np.full((count, 3), np.nan)
    held_out[:1] = [1, -1, -1]
    fitted = rule().fit(held_out, np.eye(3, dtype=bool)[:count])
    chosen = fitted.decide(np.array([[1.0, 0.9, -1], [1, -1, -1], [-3, -1, -4]]))
    assert chosen.tolist() == [[True, True, False], [True, False, False], [False, True, False]]


@pytest.mark.parametrize("rule", RULES)
def test_every_sample_gets_its_top_label(rule):
    rng = np.random.default_rng(1)
    scores = np.r_[rng.normal(size=(200, 4)), np.zeros((1, 4))]
    chosen = rule().fit(scores, rng.random(scores.shape) < 0.3).decide(scores)
    assert chosen[np.arange(len(scores)), scores.argmax(axis=1)].all()
