from dataclasses import replace

import numpy as np
import pytest
from helpers.toy_learners import BestColumn, NearestMean
from scipy.stats import ttest_ind

from protloc.core.errors import SetupError
from protloc.features.ihc import Ihc
from protloc.learning.base import Context
from protloc.learning.semi_supervised import SemiSupervised, wavelet_columns
from protloc.learning.stepwise import Stepwise
from protloc.learning.svm import Svm


def blobs(n, seed=0, spread=1.0):
    y = np.arange(n) % 3
    return 8 * np.eye(3)[y] + np.random.default_rng(seed).normal(0, spread, (n, 3)), y


def fitted(X, y, tiers, names=None, learner=None, **settings):
    context = replace(Context.plain(X), tiers=np.asarray(tiers))
    context = replace(context, names=names or context.names)
    return SemiSupervised(learner or NearestMean(), **settings).fit(X, y, context)


def members(model):
    return [learner for _, learners in model.committees_ for learner in learners]


def learned(learner, X):
    return (X[:, None] == learner.seen_).all(axis=2).any(axis=1)


def test_every_mode_takes_the_rightly_labelled_candidates_and_no_others():
    X, y = blobs(90)
    wrong = np.arange(90) >= 70
    model = fitted(X, (y + wrong) % 3, [1] * 30 + [2] * 60)
    assert [len(learners) for _, learners in model.committees_] == [1, 2, 3]
    for learner in members(model):
        assert (learned(learner, X)[30:] == ~wrong[30:]).all()
    starts = [learned(learner, X)[:30] for learner in members(model)]
    assert starts[0].all() and len({start.tobytes() for start in starts}) == 6
    assert np.mean(starts[1:]) == pytest.approx(0.64, abs=0.1)


def test_pools_go_by_tier_and_end_when_the_effect_is_small():
    X, y = blobs(60)
    y[51:] = -1
    model = fitted(X, y, [1] * 12 + [3] * 18 + [2] * 21 + [1] * 9, modes=(1,))
    assert [(r["pool"], r["added"], r["effect"] < 0.01) for r in model.rounds_] == [
        *[("tier 2", 21, False), ("tier 2", 0, True)],
        *[("tier 3", 18, False), ("tier 3", 0, True)],
        *[("unlabelled", 9, False), ("unlabelled", 0, True)],
    ]
    assert (members(model)[0].labels_ == np.arange(60) % 3).all()


def test_the_effect_is_equation_one():
    X, y = blobs(42)
    y[36:] = (y[36:] + 1) % 3
    first = fitted(X, y, [1] * 12 + [2] * 30, modes=(1,)).rounds_[0]
    before, after = (NearestMean().fit(X[:n], y[:n]).scores(X[:12]).signed() for n in (12, 36))
    assert first["effect"] == pytest.approx(24 / 30 / ttest_ind(before, after).pvalue.mean())


def test_an_unlabelled_sample_between_classes_is_left_out():
    X, y = blobs(30, spread=0.1)
    X, y = np.r_[X, [[4, 4, 0], [8, 0, 0]]], np.r_[y, -1, -1]
    for learner in members(fitted(X, y, [1] * 32)):
        assert learned(learner, X)[30:].tolist() == [False, True]


def test_a_class_that_no_trusted_sample_has_is_still_learned():
    X, y = blobs(60)
    assert (fitted(X, y, np.where(y == 2, 2, 1)).predict(X) == y).all()


def test_label_sets_must_match_whole():
    rng = np.random.default_rng(0)
    truth = np.array([[1, 0], [0, 1], [1, 1]] * 30, bool)
    X = 6.0 * truth + rng.normal(0, 0.3, truth.shape)
    annotated = truth.copy()
    annotated[62::3, 1] = False
    model = fitted(X, annotated, [1] * 30 + [2] * 60, learner=Svm(), modes=(3,))
    assert sum(each["added"] for each in model.rounds_) == 50
    assert ((model.scores(X).signed() > 0) == truth).all()


def test_each_wavelet_has_the_columns_of_its_own_feature_set():
    names = np.array(Ihc().names(()))
    views = wavelet_columns(names)
    assert len(views) == 10
    assert all(tuple(names[columns]) == Ihc(name).names(()) for name, columns in views.items())


def test_the_ensemble_averages_wavelets_that_each_select_their_own():
    X, y = blobs(40)
    X, y = np.c_[np.zeros(40), X[:, 0], X[:, 0] + X[:, 2] / 9], (y == 0).astype(int)
    model = fitted(X, y, [1] * 40, ("shared", "ihc_db1_a", "ihc_db2_a"), selection=BestColumn())
    alone = [NearestMean().fit(X[:, [i]], y).scores(X[:, [i]]).signed() for i in (1, 2)]
    assert model.scores(X).signed() == pytest.approx(np.mean(alone, axis=0))


def test_held_out_scores_are_not_flattered_by_the_selection():
    X, y = np.random.default_rng(0).normal(size=(60, 500)), np.arange(60) % 2
    model = SemiSupervised(Svm(), Stepwise(max_features=10))
    held_out = model.fit_held_out(X, y, Context.plain(X))
    assert np.mean(held_out.probability.argmax(axis=1) == y) < 0.7 < 0.95 < model.score(X, y)


def test_an_impossible_mode_is_named():
    with pytest.raises(SetupError, match="`modes`"):
        SemiSupervised(modes=(4,)).fit(*blobs(9))
