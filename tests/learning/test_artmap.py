from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine

from protloc.learning.artmap import CHOICE, Artmap, best_tau2, box_distances, learn
from protloc.learning.base import Context


def complement(X):
    return np.hstack([X, 1 - X])


def textbook_artmap(X, y, vigilance, epochs):
    """Kasuba's algorithm as it is printed: on complement-coded weights, not on boxes."""
    weights, labels = [], []
    for x, label in [*zip(complement(X), y, strict=True)] * epochs:
        needed = vigilance
        choice = [np.minimum(x, w).sum() / (CHOICE + w.sum()) for w in weights]
        for node in np.argsort(-np.array(choice), kind="stable"):
            match = np.minimum(x, weights[node]).sum() / x.sum()
            if match >= needed and labels[node] == label:
                weights[node] = np.minimum(x, weights[node])
                break
            if match >= needed:
                needed = match + 1e-10
        else:
            weights.append(x)
            labels.append(label)
    return np.array(weights), labels


def blobs(centres, per_class, seed):
    y = np.repeat(np.arange(len(centres)), per_class)
    return np.array(centres)[y] + np.random.default_rng(seed).normal(size=(len(y), 2)), y


@pytest.mark.parametrize("vigilance", [0.1, 0.75, 0.9])
def test_categories_and_distances_agree_with_the_printed_equations(vigilance):
    rng = np.random.default_rng(0)
    X = rng.random((120, 3))
    y = (3 * X[:, 0] + rng.normal(0, 0.4, 120)).astype(int)
    weights, labels = textbook_artmap(X, y, vigilance, epochs=3)
    lower, upper, owner = learn(X, y, vigilance, epochs=3)
    np.testing.assert_allclose(np.hstack([lower, 1 - upper]), weights, atol=1e-12)
    assert list(owner) == labels
    probes = rng.random((20, 3))
    equation_3 = np.abs(np.minimum(complement(probes)[:, None], weights) - weights).sum(axis=2)
    np.testing.assert_allclose(box_distances(probes, lower, upper), equation_3, atol=1e-12)


def test_match_tracking_in_a_worked_example():
    # 0.3 falls in the first box under another label, so it starts its own. 0.35 does too: match
    # tracking then asks for more than the big box's 0.6, which the small one's 0.95 gives.
    categories = learn(np.c_[[0.1, 0.5, 0.3, 0.35]], np.array([0, 0, 1, 1]), 0.5, epochs=1)
    np.testing.assert_array_equal(np.column_stack(categories), [[0.1, 0.5, 0], [0.3, 0.35, 1]])


def test_every_training_sample_is_learned():
    X, y = load_wine(return_X_y=True)
    learner = Artmap(vigilance=0.5).fit(X, y)
    assert learner.score(X, y) == 1
    assert learner.scores(X).novelty.max() < 1e-6


def test_one_point_under_two_labels_is_stored_once_for_each():
    assert list(learn(np.full((4, 2), 0.5), np.array([0, 1, 0, 1]), 0.5, 10)[2]) == [0, 1]


def test_a_value_outside_the_training_range_adds_its_excess():
    learner = Artmap().fit(np.array([[0.0, 0], [10, 100]]), np.array([0, 1]))
    novelty = learner.scores(np.array([[10.0, 100], [30, 100], [-5, -50]])).novelty
    np.testing.assert_allclose(novelty, [0, 2, 1], atol=1e-6)


def test_tau2_maximises_the_difference_of_the_flagged_fractions():
    known, new = np.array([0.1, 0.2, 0.3, 0.9]), np.array([0.25, 0.5, 0.6, 0.7])
    assert best_tau2(known, new, np.full(4, 0.25), tau=1) == 0.3
    assert best_tau2(known, new, np.full(4, 0.25), tau=0.2) == 0.2


def test_thresholds_pass_known_patterns_and_catch_new_ones():
    centres = [(0, 0), (5, 0), (0, 5)]
    tau, tau2 = (Artmap(0.9, each).fit(*blobs(centres, 100, seed=0)) for each in ("tau", "tau2"))
    known, near, far = (blobs(each, 100, seed=1)[0] for each in (centres, [(4.5, 4.5)], [(10, 10)]))
    assert tau.rejects(known).mean() < 0.03
    assert tau.rejects(known).mean() < tau2.rejects(known).mean() < 0.35
    assert tau.rejects(far).mean() > 0.95
    assert tau.rejects(near).mean() < 0.5 < tau2.rejects(near).mean()


def test_copies_of_a_cell_do_not_vouch_for_it():
    X, y = blobs([(0, 0), (9, 0)], 15, seed=0)
    context = replace(
        Context.plain(np.tile(X, (3, 1))),
        groups=np.tile(np.arange(30), 3),
        copies=np.arange(90) >= 30,
    )
    assert Artmap().fit(np.tile(X, (3, 1)), np.tile(y, 3), context).tau_ > 0.1


def test_learning_sample_by_sample_equals_one_epoch_and_stays_outside_the_old_range():
    X, y = blobs([(0, 0), (6, 0), (30, 30)], 20, seed=0)
    stepped, whole = (Artmap(0.8).fit(X[:40], y[:40]) for _ in range(2))
    for sample in range(40, 60):
        stepped.partial_fit(X[[sample]], y[[sample]])
    whole.partial_fit(X[40:], y[40:])
    for ours, theirs in zip(stepped.categories_, whole.categories_, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert stepped.score(X, y) == 1
    assert not stepped.rejects(X).any()
    assert stepped.rejects(np.array([[15.0, 15.0]])).all()


def test_one_sample_a_class_does_not_make_its_own_kind_unknown():
    # With many features, two cells of a class are over half as far apart as two classes.
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, 70))
    learner = Artmap().fit(centres + rng.normal(size=centres.shape), np.arange(4))
    assert learner.rejects(np.tile(centres, (20, 1)) + rng.normal(size=(80, 70))).mean() < 0.2
    assert learner.rejects(centres + 10).all()
