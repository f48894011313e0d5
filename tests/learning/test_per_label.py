import numpy as np
import pytest
from helpers.toy_learners import BestColumn, NearestMean

from protloc.learning.label_rules import DCriterion, SCriterion, TCriterion
from protloc.learning.per_label import PerLabel


@pytest.fixture
def samples():
    """Label i shows in column i alone."""
    rng = np.random.default_rng(0)
    truth = (rng.random((90, 3)) < 0.2) | np.eye(3, dtype=bool)[np.arange(90) % 3]
    return np.c_[truth * 6.0, np.zeros((90, 2))] + rng.normal(0, 0.3, (90, 5)), truth


def test_each_label_gets_its_own_selection(samples):
    X, truth = samples
    model = PerLabel(NearestMean(), BestColumn()).fit(X, truth)
    assert [learner.names_ for learner in model.learners_] == [("x0",), ("x1",), ("x2",)]
    assert ((model.scores(X).margin > 0) == truth).all()
    assert model.scores(X + 50).novelty.min() > model.scores(X).novelty.max()


@pytest.mark.parametrize("rule", [TCriterion, SCriterion, DCriterion])
def test_labels_that_all_or_no_samples_have(samples, rule):
    X, truth = samples
    truth = np.c_[np.ones(90, bool), truth, np.zeros(90, bool)]
    scores = PerLabel(NearestMean(), BestColumn()).fit(X, truth).scores(X)
    assert (rule().fit(scores.margin, truth).decide(scores.margin) == truth).all()
    assert (scores.probability[:, [0, -1]] == [1, 0]).all()


def test_class_numbers_give_probabilities_that_sum_to_one(samples):
    X, truth = samples
    X, y = X[truth.sum(axis=1) == 1], 2 * truth[truth.sum(axis=1) == 1].argmax(axis=1)
    model = PerLabel(NearestMean()).fit(X, y)
    assert (model.predict(X) == y).all()
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
