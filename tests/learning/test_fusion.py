from dataclasses import replace

import numpy as np
import pytest

from protloc.learning.base import Context
from protloc.learning.default import DefaultLearner
from protloc.learning.fusion import Fusion

NAMES = (*(f"own_{i}" for i in range(6)), *(f"embedding_{i}" for i in range(60)))


def samples(own, embedded, seed, mixed=False):
    """Three classes, as far apart in each family of columns as asked."""
    rng = np.random.default_rng(seed)
    truth = np.eye(3, dtype=bool)[np.arange(240) % 3]
    if mixed:
        truth[::4, 0] = True
    signal = np.c_[own * np.tile(truth, 2), embedded * np.tile(truth, 20)]
    return np.float32(signal + rng.normal(size=signal.shape)), truth if mixed else truth.argmax(1)


def fitted(X, y):
    return Fusion().fit(X, y, replace(Context.plain(X), names=NAMES))


@pytest.mark.parametrize("own, embedded, gain", [(2, 0, -0.02), (0, 0.8, -0.02), (1.2, 0.45, 0.03)])
def test_it_is_as_good_as_the_better_family_and_gains_from_two(own, embedded, gain):
    (X, y), (fresh, truth) = (samples(own, embedded, seed) for seed in (0, 1))
    alone = [
        DefaultLearner().fit(X[:, family], y).score(fresh[:, family], truth)
        for family in (np.s_[:6], np.s_[6:])
    ]
    assert fitted(X, y).score(fresh, truth) >= max(alone) + gain


def test_label_sets_get_probabilities_and_shares():
    (X, y), (fresh, truth) = (samples(3, 1, seed, mixed=True) for seed in (0, 1))
    scores = fitted(X, y).scores(fresh)
    assert ((scores.probability > 0.5) == truth).all(axis=1).mean() > 0.95
    np.testing.assert_allclose(scores.shares.sum(axis=1), 1)


@pytest.mark.parametrize("family", [np.s_[:6], np.s_[6:]])
def test_what_is_strange_to_either_family_is_novel(family):
    (X, y), (fresh, _) = (samples(3, 1, seed) for seed in (0, 1))
    learner, strange = fitted(X, y), fresh.copy()
    strange[:, family] -= 8
    known = learner.scores(fresh).novelty
    assert np.median(learner.scores(strange).novelty) > np.quantile(known, 0.95)
