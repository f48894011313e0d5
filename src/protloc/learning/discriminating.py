"""Choosing features one by one, by their power to tell classes apart."""

import numpy as np

from protloc.learning.base import Context, Selector
from protloc.learning.scaling import varying_columns
from protloc.learning.validation import check_counts


class Discriminating(Selector):
    """Keeps the `n_features` with most discriminating power: Perner's choice for few prototypes."""

    kind = "discriminating"

    def __init__(self, n_features: int = 40) -> None:
        self.n_features = n_features

    def _select(self, X: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
        check_counts(self, "n_features")
        real = ~context.copies
        power = discriminating_power(X[real], y[real])
        count = max(min(self.n_features, np.count_nonzero(power)), 1)
        return np.argsort(-power, kind="stable")[:count]


def discriminating_power(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fisher's ratio for each column: the variance of the class means over that within classes.

    One sample a class shows no variance within, so the feature's mean square stands in for it.
    """
    X = np.asarray(X, float)
    classes, class_of = np.unique(y, return_inverse=True)
    means = np.array([X[y == name].mean(axis=0) for name in classes])
    between, freedom = means.var(axis=0), len(X) - len(classes)
    within = np.square(X - means[class_of]).sum(axis=0) / freedom if freedom else (X * X).mean(0)
    return np.divide(
        between, within + 1e-6 * between, out=np.zeros_like(between), where=varying_columns(X)
    )
