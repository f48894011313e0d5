"""The default learner: kernel ridge regression, calibrated on held-out groups."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax

from protloc.learning.base import Context, Learner, Scores
from protloc.stats.splits import inner_splits

MAX_LANDMARKS = 1000


class DefaultLearner(Learner):
    kind = "default"
    multilabel = True

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        self.fit_held_out(X, y, context or Context.plain(X))
        return self

    def fit_held_out(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        self.exclusive_ = y.ndim == 1
        self.classes_ = np.unique(y) if self.exclusive_ else np.arange(y.shape[1])
        truth = y[:, None] == self.classes_ if self.exclusive_ else y.astype(bool)
        _, sets, counts = np.unique(truth, axis=0, return_inverse=True, return_counts=True)
        weights = len(X) / len(counts) / counts[sets]
        self.centre_, self.unit_ = X.mean(axis=0), X.std(axis=0) + 1e-6
        chosen = np.random.default_rng(self.random_state).permutation(len(X))[:MAX_LANDMARKS]
        self.landmarks_ = (X[chosen] - self.centre_) / self.unit_
        kernel = self._kernel(X)

        def solve(lines: np.ndarray) -> np.ndarray:
            own = np.isin(chosen, lines)
            part = kernel[lines][:, own]
            gram = part.T @ (part * weights[lines, None]) + 0.1 * kernel[chosen[own]][:, own]
            result = np.zeros((len(chosen), truth.shape[1]))
            moments = part.T @ (truth * weights[:, None])[lines]
            result[own] = np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), moments)
            return result

        self.weights_ = solve(np.arange(len(X)))
        held = np.full(truth.shape, np.nan)
        for train, test in inner_splits(sets, context.groups, 5, self.random_state):
            held[test] = kernel[test] @ solve(train)
        held[context.copies] = np.nan
        seen = ~np.isnan(held[:, 0])

        def loss(slope: float) -> float:
            fit = (log_softmax(slope * held[seen], axis=1) * truth[seen]).sum(axis=1)
            return (slope - 6) ** 2 / 20 - weights[seen] @ fit

        self.slope_ = float(minimize_scalar(loss, bounds=(0.1, 30)).x)
        return self._calibrated(held)

    def scores(self, X: np.ndarray) -> Scores:
        return self._calibrated(self._kernel(X) @ self.weights_)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        a, b = ((X - self.centre_) / self.unit_).astype(float), self.landmarks_.astype(float)
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        return np.exp(-squares / (2 * X.shape[1]))

    def _calibrated(self, raw: np.ndarray) -> Scores:
        novelty = 1 - raw.max(axis=1)
        if self.exclusive_:
            return Scores(softmax(self.slope_ * raw, axis=1), novelty)
        shares = np.maximum(raw, 1e-6)
        shares /= shares.sum(axis=1, keepdims=True)
        return Scores(expit(10 * (raw - 0.5)), novelty, shares=shares)
