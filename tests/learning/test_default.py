from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge as ExactRidge
from sklearn.metrics import recall_score, roc_auc_score

from protloc.learning import default
from protloc.learning.base import Context
from protloc.learning.class_distances import SHRINKAGE, ClassDistances
from protloc.learning.default import DefaultLearner
from protloc.learning.kernel_ridge import PENALTY, KernelRidge

CENTRES = np.eye(4, 12)


def clouds(counts, gap, seed=0):
    y = np.repeat(np.arange(len(counts)), counts)
    return gap * CENTRES[y] + np.random.default_rng(seed).normal(size=(len(y), 12)), y


def blends(fractions, count, seed=0):
    """Samples that mix the first classes' patterns; and their true fractions."""
    fractions = np.repeat(np.array(fractions, float), count, axis=0)
    patterns = np.repeat(np.eye(fractions.shape[1]), 4, axis=1)
    clean = fractions @ patterns
    return clean + np.random.default_rng(seed).normal(0, 0.1, clean.shape), fractions


def test_ridge_on_all_landmarks_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, fresh = rng.normal(size=(2, 40, 12)).astype(np.float16).astype(float)
    targets, weights = rng.normal(size=(40, 3)), rng.uniform(0.2, 3, 40)
    exact = ExactRidge(PENALTY, kernel="rbf", gamma=0.4 / 12).fit(X, targets, weights)
    ours = KernelRidge(0.4).fit(X, targets, weights, np.arange(40))
    np.testing.assert_allclose(ours.predict(fresh), exact.predict(fresh), atol=1e-4)


def test_the_first_sign_is_the_mahalanobis_distance_to_the_nearest_class():
    X, y = clouds([300, 300], 3)
    X = X @ np.random.default_rng(1).normal(size=(12, 12))
    means = np.array([X[y == each].mean(axis=0) for each in (0, 1)])
    within = np.cov((X - means[y]).T)
    shrunk = (1 - SHRINKAGE) * within + SHRINKAGE * np.diag(np.diag(within))
    nearest = cdist(X, means, "mahalanobis", VI=np.linalg.inv(shrunk)).min(axis=1)
    measures = ClassDistances().fit(X, y).novelty_measures(X)
    np.testing.assert_allclose(measures[:, 0], np.log((1 + nearest**2) / 12), atol=0.01)


def test_probabilities_are_near_the_true_ones():
    fresh, truth = clouds([500] * 3, 1.5, seed=1)
    probability = DefaultLearner().fit(*clouds([150] * 3, 1.5)).predict_proba(fresh)
    assert np.abs(probability - softmax(1.5 * fresh[:, :3], axis=1)).mean() < 0.12
    right = probability.argmax(axis=1) == truth
    assert probability.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.05)


def test_weights_lift_a_rare_class_at_little_cost(monkeypatch):
    def recalls():
        fresh, truth = clouds([200, 200], 2.5, seed=1)
        learner = DefaultLearner().fit(*clouds([300, 12], 2.5))
        return recall_score(truth, learner.predict(fresh), average=None)

    weighted = recalls()
    monkeypatch.setattr(default, "BALANCE", 0.0)
    common, rare = weighted - recalls()
    assert rare > 0.05 and common > -0.03


def test_near_duplicates_in_a_group_earn_no_confidence():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X, y = rng.normal(size=(60, 30))[groups] + rng.normal(0, 0.05, (300, 30)), groups % 2
    careful, careless = DefaultLearner(), DefaultLearner().fit(X, y)
    held_out = careful.fit_held_out(X, y, replace(Context.plain(X), groups=groups))
    assert (held_out.probability.argmax(axis=1) == y).mean() < 0.7
    assert careful.predict_proba(X).max(axis=1).mean() < 0.75
    assert careless.predict_proba(X).max(axis=1).mean() > 0.95


def test_copies_are_never_scored():
    X, y = clouds([20, 20], 4)
    X, y, copies = np.r_[X, X], np.r_[y, y], np.arange(80) >= 40
    context = replace(Context.plain(X), groups=np.arange(80) % 40, copies=copies)
    held_out = DefaultLearner().fit_held_out(X, y, context)
    np.testing.assert_array_equal(np.isnan(held_out.novelty), copies)


def test_held_out_novelty_foretells_fresh_samples_and_not_a_new_class():
    X, y = clouds([100] * 3, 6)
    learner = DefaultLearner()
    threshold = np.quantile(learner.fit_held_out(X, y, Context.plain(X)).novelty, 0.95)
    fresh, truth = clouds([200] * 4, 6, seed=1)
    novelty = learner.scores(fresh).novelty
    assert 0.01 < (novelty[truth < 3] > threshold).mean() < 0.1
    assert roc_auc_score(truth == 3, novelty) > 0.99


def test_large_inputs_are_thinned_without_losing_a_rare_class(monkeypatch):
    for name, limit in (("MAX_LANDMARKS", 40), ("MAX_SAMPLES", 300), ("MAX_INNER_SAMPLES", 100)):
        monkeypatch.setattr(default, name, limit)
    X, y = clouds([2000, 1000, 8], 6)
    learner = DefaultLearner()
    assert np.isfinite(learner.fit_held_out(X, y, Context.plain(X)).novelty).all()
    assert len(learner.set_ridge_.landmarks_) == 40
    assert learner.score(*clouds([50] * 3, 6, seed=1)) > 0.95


def test_shares_are_learned_from_label_sets_alone():
    mixed = [(share, 1 - share, 0) for share in (0.3, 0.5, 0.7)]
    X, fractions = blends([*np.eye(3), *mixed], 25)
    learner = DefaultLearner().fit(X, fractions > 0)
    fresh, truth = blends(mixed, 20, seed=1)
    scores = learner.scores(fresh)
    assert ((scores.probability > 0.5) == (truth > 0)).all(axis=1).mean() > 0.9
    np.testing.assert_allclose(scores.shares.sum(axis=1), 1)
    assert np.corrcoef(scores.shares[:, 0], truth[:, 0])[0, 1] > 0.85


def test_labels_that_never_met_in_training_both_lead():
    X, fractions = blends([*np.eye(4), (0.5, 0.5, 0, 0)], 25)
    fresh, _ = blends([(0, 0, 0.5, 0.5)], 30, seed=1)
    scores = DefaultLearner().fit(X, fractions > 0).scores(fresh)
    assert (scores.probability[:, 2:].min(axis=1) > scores.probability[:, :2].max(axis=1)).all()
    np.testing.assert_allclose(scores.shares[:, 2:].mean(axis=0), 0.5, atol=0.1)


def test_one_sample_for_each_label_set_is_enough():
    X, fractions = blends([(1, 0, 0), (0, 1, 0), (0.5, 0.5, 0)], 1)
    learner = DefaultLearner()
    held_out = learner.fit_held_out(X, fractions > 0, Context.plain(X))
    assert np.isnan(held_out.novelty).all()
    np.testing.assert_array_equal(learner.predict_proba(X) > 0.5, fractions > 0)


def test_positive_margins_always_spell_a_known_label_set():
    X, fractions = blends([*np.eye(4), (0.5, 0.5, 0, 0), (0, 0.3, 0.3, 0.4)], 10)
    anything = np.random.default_rng(1).uniform(0, 0.7, (200, X.shape[1]))
    chosen = DefaultLearner().fit(X, fractions > 0).scores(anything).signed() > 0
    assert {tuple(row) for row in chosen} <= {tuple(row) for row in fractions > 0}
    assert chosen.sum(axis=1).max() > 1
