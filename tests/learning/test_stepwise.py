from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import f as f_distribution
from sklearn.datasets import load_iris, load_wine

from protloc.learning.base import Context
from protloc.learning.stepwise import Stepwise, stepwise_path
from protloc.learning.svm import Svm


def wilks(X, y, columns):
    X = X[:, list(columns)]
    total = X - X.mean(axis=0)
    within = np.concatenate([X[y == c] - X[y == c].mean(axis=0) for c in np.unique(y)])
    return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)


def path_by_determinants(X, y, level):
    n, g = len(y), len(np.unique(y))

    def f_of(column, others):
        gain = wilks(X, y, others) / wilks(X, y, [*others, column]) - 1
        return gain * (n - g - len(others)) / (g - 1)

    chosen, path = [], []
    while True:
        inside = {c: f_of(c, [o for o in chosen if o != c]) for c in chosen}
        outside = {c: f_of(c, chosen) for c in range(X.shape[1]) if c not in chosen}
        freedom = n - g - len(chosen)
        if inside and f_distribution.sf(min(inside.values()), g - 1, freedom + 1) > level:
            chosen.remove(min(inside, key=inside.get))
        elif outside and f_distribution.sf(max(outside.values()), g - 1, freedom) <= level:
            chosen.append(max(outside, key=outside.get))
        else:
            return path
        path.append(list(chosen))


def redundant_first():
    """Column 0 is the best alone, and useless once the two that it sums have entered."""
    rng = np.random.default_rng(1)
    y = np.repeat([0, 1], 100)
    parts = rng.normal(size=(200, 2)) + 1.5 * y[:, None]
    blurred = parts.sum(axis=1) + 0.8 * rng.normal(size=200)
    return np.column_stack([blurred, parts, rng.normal(size=(200, 5))]), y


@pytest.mark.parametrize("X, y", [load_wine(return_X_y=True), redundant_first()])
def test_every_step_agrees_with_determinants(X, y):
    path = stepwise_path(X, y, 0.15, 0.15, 80)
    assert [list(step) for step in path] == path_by_determinants(X, y, 0.15)


def test_a_feature_that_stops_helping_is_removed():
    path = stepwise_path(*redundant_first(), 0.01, 0.01, 80)
    assert list(path[0]) == [0]
    assert set(path[-1]) == {1, 2}


def test_iris_enters_in_the_textbook_order():
    # Petal length, sepal width, petal width, sepal length.
    assert list(Stepwise().fit(*load_iris(return_X_y=True)).columns_) == [2, 1, 3, 0]


def test_constant_and_collinear_columns_add_nothing():
    X, y = load_iris(return_X_y=True)
    wide = np.column_stack([np.full(len(X), 0.1), X, 3 * X, X[:, 0] + X[:, 1]]).astype(np.float32)
    columns = Stepwise().fit(wide, y).columns_
    assert len(columns) == 4
    assert wilks(wide.astype(float), y, columns) == pytest.approx(wilks(X, y, range(4)), rel=1e-4)


def test_a_perfect_feature_comes_first():
    X, y = load_iris(return_X_y=True)
    assert Stepwise().fit(np.column_stack([X, y]), y).columns_[0] == 4


def test_copies_are_no_evidence():
    X, y = redundant_first()
    context = replace(Context.plain(np.tile(X, (5, 1))), copies=np.arange(1000) >= 200)
    copied = Stepwise().fit(np.tile(X, (5, 1)), np.tile(y, 5), context)
    assert list(copied.columns_) == list(Stepwise().fit(X, y).columns_)


def test_a_judge_stops_before_chance_features_pile_up():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 30)
    X = rng.normal(size=(90, 300))
    X[:, :2] += 4 * np.eye(3)[y, :2]
    judged = Stepwise(judge=Svm(C=1, gamma=0.2)).fit(X, y).columns_
    assert set(judged[:2]) == {0, 1}
    assert len(judged) < 10 < len(Stepwise().fit(X, y).columns_)
