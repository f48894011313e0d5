"""Three measures of whether a cell belongs to none of the known classes."""

from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from protloc.learning.base import Part
from protloc.learning.kernel_ridge import squared_distances

SHRINKAGE = 0.3
#: The usual spread of each measure among known cells.
USUAL_SPREADS = np.array([0.35, 0.25, 0.08])


class ClassDistances(Part):
    """Mahalanobis distances to class means (Lee et al. 2018), for standardised features.

    The distance alone mistakes a dim or badly outlined cell for a new pattern, because such a cell
    is far from everything. So it is also compared with the distance to the second class, and with
    that to all cells together (the relative distance of Ren et al. 2021).
    """

    kind = "class-distances"

    def fit(self, X: np.ndarray, classes: np.ndarray) -> Self:
        _, class_of = np.unique(classes, return_inverse=True)
        means = np.array([X[class_of == each].mean(axis=0) for each in range(class_of.max() + 1)])
        self.within_ = _whitener(X - means[class_of], len(X) - len(means))
        self.overall_ = _whitener(X, len(X) - 1)
        self.means_ = means @ self.within_
        return self

    def novelty_measures(self, X: np.ndarray) -> np.ndarray:
        """A column for each measure, higher for more novel samples."""
        # The 1 keeps a sample that sits on a mean from outweighing all else.
        to_classes = np.log1p(np.sort(squared_distances(X @ self.within_, self.means_), axis=1))
        nearest, second = to_classes[:, 0], to_classes[:, :2][:, -1]
        to_all = np.log1p(((X @ self.overall_) ** 2).sum(axis=1))
        return np.c_[nearest - np.log(X.shape[1]), nearest - second, nearest - to_all]


def novelty_weights(held_out: np.ndarray) -> np.ndarray:
    """Weights that give the measures equal influence, from their values for known cells."""
    squares = len(held_out) * held_out.var(axis=0) if len(held_out) else 0
    return ((squares + 10 * USUAL_SPREADS**2) / (len(held_out) + 10)) ** -0.5 / 3


def _whitener(residuals: np.ndarray, freedom: int) -> np.ndarray:
    """The matrix that undoes the residuals' covariance, shrunk towards its diagonal."""
    scatter = residuals.T @ residuals
    variances = (np.diag(scatter) + 2) / (freedom + 2) + 0.01
    covariance = (1 - SHRINKAGE) * scatter / max(freedom, 1) + SHRINKAGE * np.diag(variances)
    root = np.linalg.cholesky(covariance)
    return solve_triangular(root, np.eye(len(root)), lower=True).T.astype(np.float32)
