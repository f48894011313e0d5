"""Stepwise discriminant analysis, after Jennrich (1977) and SAS's STEPDISC."""

import numpy as np
from scipy.linalg.blas import dger
from scipy.special import fdtrc
from sklearn.base import clone

from protloc.learning.base import Context, Learner, Selector
from protloc.learning.scaling import Scaler, varying_columns
from protloc.learning.tuning import harmonic_accuracy, scored_splits
from protloc.learning.validation import check_counts, check_positive

#: A feature cannot enter if the chosen ones explain all but this share of its variance.
TOLERANCE = 1e-5
#: Keeps the pivot of a feature that is constant within every class from being zero.
RIDGE = 1e-9
#: The numbers of steps that a judge compares.
STEP_COUNTS = (2, 4, 6, 9, 13, 18, 25, 35, 50, 70, 100, 146)


class Stepwise(Selector):
    """Adds the feature that lowers Wilks' lambda most, and drops those that have stopped helping.

    `enter` and `stay` are the significance levels of F-to-enter and F-to-remove. With a `judge`,
    the number of steps is the one that gives this learner the best harmonic accuracy in inner
    folds, as in Tscherepanow et al. (2008). Data too few for an F test keep every feature.
    """

    kind = "stepwise"

    def __init__(
        self,
        enter: float = 0.15,
        stay: float = 0.15,
        max_features: int = 80,
        judge: Learner | None = None,
        random_state: int = 0,
    ) -> None:
        self.enter, self.stay, self.max_features = enter, stay, max_features
        self.judge, self.random_state = judge, random_state

    def _select(self, X: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
        check_positive(self, "enter", "stay", at_most=1)
        check_counts(self, "max_features")
        path = self._path(X, y, context)
        steps = len(path) if self.judge is None else self._best_steps(X, y, context, len(path))
        return path[steps - 1]

    def _path(self, X: np.ndarray, y: np.ndarray, context: Context) -> list[np.ndarray]:
        real = ~context.copies  # copies would count as independent evidence
        return stepwise_path(X[real], y[real], self.enter, self.stay, self.max_features)

    def _best_steps(self, X: np.ndarray, y: np.ndarray, context: Context, most: int) -> int:
        splits = scored_splits(y, context, self.random_state)
        if not splits:
            return most
        counts = [count for count in STEP_COUNTS if count < most] + [most]
        right = np.zeros((len(counts), len(y)), bool)
        for train, test in splits:
            inner = context.take(train)
            path = self._path(X[train], y[train], inner)
            for hits, count in zip(right, counts, strict=True):
                columns = path[min(count, len(path)) - 1]
                judge = clone(self.judge).fit(
                    X[train][:, columns], y[train], inner.columns(columns)
                )
                hits[test] = judge.predict(X[test][:, columns]) == y[test]
        tested = np.concatenate([test for _, test in splits])
        merits = [harmonic_accuracy(y[tested], hits[tested]) for hits in right]
        return max(zip(merits, counts, strict=True))[1]


def stepwise_path(
    X: np.ndarray, y: np.ndarray, enter: float, stay: float, max_features: int
) -> list[np.ndarray]:
    """The chosen columns, in order of entry, after each step. The first step always adds one."""
    usable = np.flatnonzero(varying_columns(X))
    n_classes = len(np.unique(y))
    freedom = len(y) - n_classes
    # Beyond half the degrees of freedom, chance alone supplies features that pass the test.
    limit = min(max_features, freedom // 2)
    if limit < 1 or n_classes < 2 or not len(usable):
        return [usable if len(usable) else np.zeros(1, int)]
    within, total = _scatter(X[:, usable], y)

    def significance(partial_lambda: float, others: int) -> float:
        f = (1 / partial_lambda - 1) * (freedom - others) / (n_classes - 1)
        return fdtrc(n_classes - 1, freedom - others, max(f, 0))

    chosen: list[int] = []
    path: list[np.ndarray] = []
    while len(path) < 2 * len(usable):
        # Swept, the diagonals' ratio is the partial lambda; for chosen features, its inverse.
        ratio = np.diag(within) / np.diag(total)
        weakest = min(chosen, key=lambda column: ratio[column], default=-1)
        if len(chosen) > 1 and significance(1 / ratio[weakest], len(chosen) - 1) > stay:
            pivot = weakest
            chosen.remove(pivot)
        else:
            free = np.diag(total) > TOLERANCE  # swept pivots are negative
            pivot = int(np.argmin(np.where(free, ratio, np.inf)))
            if len(chosen) >= limit or not free.any():
                break
            if chosen and significance(ratio[pivot], len(chosen)) > enter:
                break
            chosen.append(pivot)
        _sweep(within, pivot)
        _sweep(total, pivot)
        path.append(usable[chosen])
    return path


def _scatter(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The within-class and total scatter matrices, scaled so that each feature's total is 1."""
    Z = Scaler().fit(X).transform(X) / np.sqrt(len(X))
    between = np.array([Z[y == c].sum(axis=0) / np.sqrt(np.sum(y == c)) for c in np.unique(y)])
    total = Z.T @ Z
    total[np.diag_indices_from(total)] += RIDGE
    return total - between.T @ between, total


def _sweep(matrix: np.ndarray, pivot: int) -> None:
    """Sweep a symmetric matrix in place, or undo the sweep of a pivot that is already swept."""
    column, value = matrix[pivot].copy(), matrix[pivot, pivot]
    dger(-1 / value, column, column, a=matrix.T, overwrite_a=True)
    matrix[pivot] = matrix[:, pivot] = column / abs(value)
    matrix[pivot, pivot] = -1 / value
