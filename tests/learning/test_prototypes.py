from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine
from sklearn.feature_selection import f_classif
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from protloc.learning.base import Context
from protloc.learning.discriminating import Discriminating, discriminating_power
from protloc.learning.feature_weights import adjust_weights
from protloc.learning.perner_selection import PernerSelection
from protloc.learning.prototypes import Prototypes
from protloc.learning.reduction import chang_reduction
from protloc.learning.wrapper import Wrapper


def blobs(centres, per_class=30, seed=0, noise_columns=0):
    y = np.repeat(np.arange(len(centres)), per_class)
    means = np.pad(np.array(centres, float), ((0, 0), (0, noise_columns)))[y]
    return means + np.random.default_rng(seed).normal(size=means.shape), y


def context(X, **known):
    return replace(Context.plain(X), **known)


@pytest.mark.parametrize("k, n_classes", [(1, 3), (3, 2)])
def test_plain_prototypes_are_scikit_learns_nearest_neighbours(k, n_classes):
    # Between two classes, the first to gather k wins the vote of 2k - 1.
    X, y = load_wine(return_X_y=True)
    y = y % n_classes
    ours = Prototypes(k=k, reduce=False, weighted=False).fit(X[::2], y[::2])
    theirs = make_pipeline(MinMaxScaler(), KNeighborsClassifier(2 * k - 1, p=1)).fit(X[::2], y[::2])
    np.testing.assert_array_equal(ours.predict(X[1::2]), theirs.predict(X[1::2]))
    distance = theirs[1].kneighbors(theirs[0].transform(X[1::2]), 1)[0][:, 0]
    np.testing.assert_allclose(ours.scores(X[1::2]).novelty, distance / X.shape[1])


def test_learned_weights_find_the_features_that_matter():
    centres = [(0, 0), (3.5, 0), (0, 3.5)]
    train, test = (blobs(centres, seed=seed, noise_columns=40) for seed in (0, 1))
    weighted, plain = Prototypes().fit(*train), Prototypes(weighted=False).fit(*train)
    assert set(np.argsort(weighted.weights_)[-2:]) == {0, 1}
    assert weighted.score(*test) > max(plain.score(*test) + 0.05, 0.85)


def test_chang_merges_until_a_sample_would_be_called_wrongly():
    points, y = np.c_[[0.0, 1, 2, 5, 6, 9, 10]], np.array([0, 0, 0, 1, 1, 0, 0])
    merged = chang_reduction(points, y, np.zeros(7, bool))
    assert sorted(sorted(each) for each in merged) == [[0, 1, 2], [3, 4], [5, 6]]


def test_chang_keeps_iris_right_with_a_fraction_of_its_samples():
    X, y = load_iris(return_X_y=True)
    merged = chang_reduction(X, y, np.zeros(len(X), bool))
    centres, owner = [X[m].mean(axis=0) for m in merged], np.array([y[m[0]] for m in merged])
    assert len(merged) < 25
    assert sorted(np.concatenate(merged)) == list(range(len(X)))
    np.testing.assert_array_equal(owner[cdist(X, centres, "cityblock").argmin(axis=1)], y)


@pytest.mark.parametrize("settings", [{"reduce": True}, {"per_class": 1}])
def test_a_lone_prototype_is_shown_by_its_most_central_sample(settings):
    X, y = np.c_[[50.0, 0, 52, 1, 51, 2, 1.1]], np.array([4, 2, 4, 2, 4, 2, 2])
    copies = np.arange(7) == 6
    learner = Prototypes(**settings).fit(X, y, context(X, copies=copies))
    assert list(learner.nearest(np.c_[[-3.0, 60]])) == [3, 4]


def test_the_prototype_behind_a_call_has_the_called_class():
    X, y = blobs([(0, 0), (1, 0), (0, 1)])
    learner = Prototypes(k=5, reduce=False).fit(X, y)
    probes = blobs([(0, 0)], 100, seed=1)[0]
    np.testing.assert_array_equal(y[learner.nearest(probes)], learner.predict(probes))


def test_prototypes_of_a_class_spread_over_its_forms():
    X, form = blobs([(0, 0), (20, 0), (10, 0), (10, 20)])
    learner = Prototypes(per_class=2).fit(X, form // 2)
    assert sorted(form[learner.cases_[2]]) == [0, 1, 2, 3]


@pytest.mark.parametrize("settings", [{"reduce": True}, {"per_class": 1}])
def test_picked_samples_stay_prototypes(settings):
    X, y = blobs([(0, 0), (9, 9)])
    picks = [3, 4, 40]
    learner = Prototypes(**settings).fit(X, y, context(X, picked=np.isin(np.arange(60), picks)))
    assert list(learner.nearest(X[picks])) == picks
    assert not learner.scores(X[picks]).novelty.any()


def test_adjustment_recovers_the_weights_behind_the_ratings():
    differences = np.random.default_rng(0).random((60, 4))
    truth = np.array([0.9, 0, 0.3, 0.6])
    found = adjust_weights(differences, differences @ truth / 4, np.ones(4), np.ones(4))
    np.testing.assert_allclose(found, truth, atol=0.01)


def test_adjustment_respects_its_bounds():
    # Unbounded, these ratings ask for weights of 2 and -0.8.
    differences, ratings = np.array([[1, 0], [1, 1], [0, 1.0]]), np.array([1, 0.6, 0])
    found = adjust_weights(differences, ratings, np.array([1.0, 1]), np.array([0.5, 1]))
    assert found[0] == pytest.approx(1)
    assert found[1] == pytest.approx(0.1, abs=0.01)


def test_ratings_change_the_call():
    X, y = np.array([[0.0, 0], [1, 1], [0, 1]]), np.array([0, 1, 0])
    probe = np.array([[0.6, 0.0]])
    ratings = np.array([[0, 2, 0], [0, 1, 0.5], [1, 2, 0.5]])  # the second feature is no matter
    assert Prototypes().fit(X, y).predict(probe) == [0]
    assert Prototypes().fit(X, y, context(X, ratings=ratings)).predict(probe) == [1]


@pytest.mark.parametrize("rating", [0, 1])
def test_one_extreme_rating_does_not_undo_what_labels_taught(rating):
    train, test = (blobs([(0, 0), (4, 0), (0, 4)], seed=s, noise_columns=40) for s in (0, 1))
    ratings = np.array([[0, 1 + 40 * rating, rating]])
    assert Prototypes().fit(*train, context(train[0], ratings=ratings)).score(*test) > 0.88


def test_each_new_pattern_is_proposed_and_then_known():
    X, y = blobs([(0, 0, 0), (6, 6, 6)])
    learner = Prototypes().fit(X, y)
    fresh = np.repeat([(0.0, 0, 0), (20, 0, 0), (0, 0, -20)], [10, 5, 15], axis=0)
    fresh += np.random.default_rng(1).normal(0, 0.1, fresh.shape)
    proposed = learner.propose(fresh)
    assert len(proposed) == 2 and proposed[0] >= 15 and 10 <= proposed[1] < 15
    learner.partial_fit(fresh[proposed], np.array([2, 0]))
    assert list(learner.nearest(fresh[[29, 10]])) == [60, 61]
    assert len(learner.propose(fresh)) == 0


def test_a_sample_that_is_already_known_adds_no_prototype():
    X, y = blobs([(0, 0), (9, 9)])
    learner = Prototypes(per_class=2).fit(X, y).partial_fit(np.zeros((1, 2)), np.array([0]))
    assert len(learner.cases_[0]) == 4


def test_discriminating_power_is_the_f_statistic_on_balanced_classes():
    X, y = load_iris(return_X_y=True)
    np.testing.assert_allclose(discriminating_power(X, y) * 150 / 2, f_classif(X, y)[0], rtol=1e-4)


def test_the_wrapper_skips_duplicates_that_discriminating_power_takes():
    X, y = blobs([(0, 0), (12, 0), (12, 6)], noise_columns=10)
    X = np.c_[X, X[:, 0], X[:, 0]]
    assert 1 not in Discriminating(3).fit(X, y).columns_
    chosen = Wrapper(2).fit(X, y).columns_
    assert 1 in chosen and set(chosen) & {0, 12, 13}


def test_perners_selection_follows_the_number_of_samples():
    def columns(selector, per_class):
        X, y = blobs([(0, 0), (12, 0), (12, 6)], per_class, noise_columns=10)
        return list(selector.fit(np.c_[X, X[:, 0], X[:, 0], np.ones(len(X))], y).columns_)

    assert columns(PernerSelection(2), 1) == list(range(14))
    assert columns(PernerSelection(2), 20) == [0, 12]
    assert 1 in columns(PernerSelection(2), 21)


def test_pairwise_distances_are_mean_differences_over_the_range():
    learner = Prototypes().fit([[0, 0], [4, 10], [1, 10]], [0, 1, 2])
    expected = [[0, 1, 0.625], [1, 0, 0.375], [0.625, 0.375, 0]]
    np.testing.assert_allclose(learner.pairwise_distances(), expected)
