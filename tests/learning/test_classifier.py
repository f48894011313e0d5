from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from protloc.core.table import FeatureTable
from protloc.learning.base import Context
from protloc.learning.clusters import candidate_patterns
from protloc.learning.examples import Examples
from protloc.learning.per_label import PerLabel
from protloc.model.recipe import load_recipe


def blobs(classes, seed):
    """Simulated features: each class is shifted along three axes of its own."""
    X = np.random.default_rng(seed).normal(size=(len(classes), 12))
    return (X + 5 * (np.arange(12) // 3 == np.asarray(classes)[:, None])).astype(np.float32)


def table(X):
    return FeatureTable(Context.plain(X).names, X)


def fitted(learner="default", **parameters):
    classes = np.arange(240) % 3
    X, labels = blobs(classes, 0), [frozenset("abc"[each]) for each in classes]
    examples = Examples(
        table(X), labels, np.arange(240).astype(str), np.zeros((240, 2)), Context.plain(X)
    )
    return load_recipe(learner=learner).classifier().set_params(**parameters).fit(examples)


@pytest.mark.parametrize("learner", ["default", "svm", "prototypes"])
def test_the_novelty_threshold_holds_on_fresh_cells(learner):
    classifier = fitted(learner)
    assert 0.005 < classifier.predict(table(blobs(np.arange(900) % 3, 1))).unknown.mean() < 0.12
    assert classifier.predict(table(blobs([3] * 100, 2))).unknown.mean() > 0.8


def test_a_decoy_is_learned_but_never_named():
    calls = fitted(decoys=("c",)).predict(table(blobs([2] * 20, 3)))
    assert calls.classes == ("a", "b")
    assert calls.unknown.all()


@pytest.mark.parametrize("pooling", ["mean", "vote"])
def test_a_pool_follows_most_of_its_cells(pooling):
    classifier = fitted(pooling=pooling)
    mixed = classifier.pool(classifier.predict(table(blobs([0, 1, 1, 1], 4))))
    assert (mixed.best_guesses(), mixed.confidence[0]) == (["b"], pytest.approx(0.75, abs=0.1))
    assert classifier.pool(classifier.predict(table(blobs([0, 3, 3], 5)))).unknown[0]


def test_unknown_cells_fall_into_their_patterns_commonest_first():
    classes = np.repeat([0, 1, 2], [20, 60, 35])
    found = candidate_patterns(blobs(classes, 6))
    assert adjusted_rand_score(classes, found) == 1
    assert list(found[[0, 20, 80]]) == [3, 1, 2]


@pytest.mark.parametrize("count", [1, 5, 150])
def test_one_pattern_is_not_cut_up(count):
    assert set(candidate_patterns(blobs([0] * count, 7))) == {1}


def examples_of(X, labels):
    images, positions = np.arange(len(X)).astype(str), np.zeros((len(X), 2))
    return Examples(table(X), list(map(frozenset, labels)), images, positions, Context.plain(X))


def test_features_selected_by_chance_do_not_make_fresh_cells_unknown():
    """Among many features, some are tight in a few cells, and in no later ones."""
    X = np.random.default_rng(0).normal(size=(312, 600)).astype(np.float32)
    classifier = load_recipe("prototypes").classifier().fit(examples_of(X[:12], "abc" * 4))
    assert len(classifier.selection_.columns_) == 40
    assert classifier.predict(table(X[12:])).unknown.mean() < 0.15


@pytest.mark.parametrize("learner", ["svm", "artmap", "semi-supervised"])
def test_the_d_criterion_is_fitted_on_five_folds(learner, monkeypatch):
    X = blobs(np.arange(30) % 3, 0)
    scored, scores_of = [], PerLabel._scores
    monkeypatch.setattr(
        PerLabel, "_scores", lambda self, X: scored.append(len(X)) or scores_of(self, X)
    )
    recipe = replace(load_recipe(learner=learner), rule={"kind": "d-criterion"})
    classifier = recipe.classifier().fit(examples_of(X, ["a", "b", "ac"] * 10))
    assert scored == [6] * 5
    assert classifier.predict(table(blobs([2, 1], 1))).best_guesses() == ["a;c", "b"]
