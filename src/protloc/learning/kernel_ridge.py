"""Ridge regression with a Gaussian kernel, at a cost that is linear in the number of samples."""

from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from protloc.learning.base import Part
from protloc.learning.tuning import blocks

PENALTY = 0.15


class KernelRidge(Part):
    """Subset of regressors (Poggio and Girosi 1990): exact if all samples are landmarks."""

    kind = "kernel-ridge"

    def __init__(self, gamma: float) -> None:
        """`gamma` is for standardised features, and is divided by their number."""
        self.gamma = gamma

    def fit(
        self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray, landmarks: np.ndarray
    ) -> Self:
        """`weights` has a value for each sample, and `landmarks` holds sample numbers."""
        # Half precision halves the model file. The fit adapts to the rounded values.
        self.landmarks_ = X[landmarks].astype(np.float16)
        gram = PENALTY * self._kernel(self.landmarks_.astype(float))
        moments = np.zeros((len(landmarks), targets.shape[1]))
        for samples in blocks(np.arange(len(X)), 4096):
            root = np.sqrt(weights[samples, None])
            kernel = root * self._kernel(X[samples])
            gram += kernel.T @ kernel
            moments += kernel.T @ (root * targets[samples])
        gram[np.diag_indices_from(gram)] *= 1 + 1e-9  # landmarks may coincide
        self.coefficients_ = cho_solve(cho_factor(gram), moments)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._kernel(block) @ self.coefficients_ for block in blocks(X)])

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        squares = squared_distances(X, self.landmarks_.astype(float))
        return np.exp(-self.gamma / X.shape[1] * squares)


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1)
    return np.maximum(squares - 2 * first @ second.T, 0)
