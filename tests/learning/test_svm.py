from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_circles
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from protloc.learning import svm
from protloc.learning.base import Context
from protloc.learning.svm import Svm


def reference(X, y, ours):
    machine = SVC(
        C=ours.C_, gamma=ours.gamma_, class_weight="balanced", decision_function_shape="ovo"
    )
    return make_pipeline(StandardScaler(), machine).fit(X, y)


def test_two_class_margin_is_scikit_learns_decision_value():
    X, y = load_wine(return_X_y=True)
    y = (y == 1).astype(int)
    ours = Svm().fit(X[::2], y[::2])
    expected = reference(X[::2], y[::2], ours).decision_function(X[1::2])
    np.testing.assert_allclose(ours.scores(X[1::2]).margin, np.c_[-expected, expected], atol=1e-4)


def test_many_class_margins_are_the_worst_of_scikit_learns_pairs():
    X, y = load_wine(return_X_y=True)
    ours = Svm().fit(X[::2], y[::2])
    theirs = reference(X[::2], y[::2], ours)
    ab, ac, bc = theirs.decision_function(X[1::2]).T
    expected = np.c_[np.minimum(ab, ac), np.minimum(-ab, bc), np.minimum(-ac, -bc)]
    np.testing.assert_allclose(ours.scores(X[1::2]).margin, expected, atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X[1::2]), theirs.predict(X[1::2]))


def test_tuning_learns_a_curved_border():
    X, y = make_circles(300, noise=0.05, factor=0.6, random_state=0)
    assert Svm().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.97


def test_confidence_matches_accuracy_on_overlapping_classes():
    rng = np.random.default_rng(0)
    y = np.arange(3300) % 3
    X = rng.normal(size=(len(y), 5)) + 1.5 * np.eye(5)[y]
    probability = Svm().fit(X[:300], y[:300]).predict_proba(X[300:])
    accuracy = np.mean(probability.argmax(axis=1) == y[300:])
    assert probability.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_held_out_scores_do_not_see_their_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 3)
    X, y = rng.normal(size=(60, 20))[groups], groups % 2
    held_out = Svm().fit_held_out(X, y, replace(Context.plain(X), groups=groups))
    assert np.mean(held_out.probability.argmax(axis=1) == y) < 0.7
    assert held_out.novelty.min() > 0.5


def test_large_data_are_tuned_on_a_sample_that_keeps_rare_classes(monkeypatch):
    monkeypatch.setattr(svm, "TUNING_SAMPLES", 40)
    y = (np.arange(200) < 6).astype(int)
    X = np.random.default_rng(0).normal(size=(200, 2)) + 8 * y[:, None]
    scored = np.isfinite(Svm().fit_held_out(X, y, Context.plain(X)).novelty)
    assert scored.sum() == 40
    assert scored[:6].all()
