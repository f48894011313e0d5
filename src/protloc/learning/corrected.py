"""The starter model's learner: a network's answer, overruled near the cells that it is taught."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from protloc.learning.base import Context, Learner, Scores, set_numbers
from protloc.learning.kernel_ridge import squared_distances
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import blocks, subsample

#: Of each tier, the most samples that the kernel is centred on.
MAX_LANDMARKS = 1000
#: The kernel is exp(-GAMMA x the mean squared difference, in standard deviations).
GAMMA = 1.0
#: The penalty on the coefficients, against samples of weight 1.
RIDGE = 0.01
ANCHOR_WEIGHT = 0.5
#: A label set of fewer cells than this has less weight, so that a stray label does no harm.
FULL_WEIGHT = 6
#: Far from every sample, the log odds that the network's answer stands.
HEAD_START = 5.0
#: The fitted log odds are multiplied by this, so that a cell is mostly claimed or left alone.
SHARPNESS = 2


class Corrected(Learner):
    """Kernel logistic regression that chooses between the taught label sets and a given answer.

    The first `n_priors` columns of `X` are that answer: log odds, one for each label. Samples of
    tier 1 are taught their labels. Those of lower tiers are anchors, where the answer is to stand.

    Novelty is the root mean square distance to the nearest sample, in standard deviations.
    """

    kind = "corrected"
    multilabel = True

    def __init__(self, n_priors: int = 0, random_state: int = 0) -> None:
        self.n_priors = n_priors
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> None:
        X, truth = X[~context.copies], self._label_matrix(y)[~context.copies]
        taught = (context.tiers[~context.copies] == 1) | (self.n_priors == 0)
        self.scaler_ = Scaler().fit(X[taught if taught.all() else ~taught, self.n_priors :])
        sets, tiers = set_numbers(truth), [np.flatnonzero(t) for t in (taught, ~taught) if t.any()]
        chosen = np.concatenate(
            [own[subsample(sets[own], MAX_LANDMARKS, self.random_state)] for own in tiers]
        )
        self.landmarks_ = self.scaler_.transform(X[chosen, self.n_priors :]).astype(np.float16)
        self.label_sets_, numbers = np.unique(truth[taught], axis=0, return_inverse=True)
        #: A column for the given answer, and then one for each taught label set.
        self.weights_ = np.zeros((len(chosen), 1 + len(self.label_sets_)), np.float32)
        if not taught.any():
            return
        choices = np.zeros(len(X), int)
        choices[taught] = 1 + numbers
        sizes = np.bincount(choices)[choices] if self.n_priors else FULL_WEIGHT
        weights = np.where(taught, np.minimum(sizes / FULL_WEIGHT, 1) ** 4, ANCHOR_WEIGHT)
        kernel = np.exp(-GAMMA * self._squares(X))
        root = cholesky(kernel[chosen] + 1e-2 * np.eye(len(chosen)), lower=True)
        whitened = solve_triangular(root, kernel.T, lower=True).T.astype(np.float32)
        found = _logistic(whitened, self._offsets(), choices, weights)
        self.weights_[:] = solve_triangular(root.T, found)

    def _offsets(self) -> np.ndarray:
        return np.r_[HEAD_START if self.n_priors else -1e3, np.zeros(len(self.label_sets_))]

    def _squares(self, X: np.ndarray) -> np.ndarray:
        """Mean squared differences from each landmark."""
        scaled = self.scaler_.transform(X[:, self.n_priors :])
        return squared_distances(scaled, self.landmarks_.astype(float)) / scaled.shape[1]

    def _estimate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = self._squares(X)
        logits = self._offsets() + np.exp(-GAMMA * squares) @ self.weights_
        claims = softmax(SHARPNESS * logits, axis=1)
        probability = claims[:, 1:] @ self.label_sets_
        if self.n_priors:
            probability += claims[:, :1] * expit(X[:, : self.n_priors])
        return probability.clip(0, 1), np.sqrt(squares.min(axis=1))

    def _scores(self, X: np.ndarray) -> Scores:
        parts = map(self._estimate, blocks(X))
        return Scores(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def _logistic(
    X: np.ndarray, offsets: np.ndarray, choices: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The coefficients of each choice. scikit-learn's regression takes no offsets."""
    shape, truth = (X.shape[1], len(offsets)), np.eye(len(offsets))[choices]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(offsets + X @ flat.reshape(shape).astype(np.float32), axis=1)
        slope = X.T @ (weights[:, None] * (np.exp(logs) - truth)).astype(np.float32)
        value = RIDGE / 2 * flat @ flat - weights @ (logs * truth).sum(axis=1)
        return value, slope.ravel() + RIDGE * flat

    found = minimize(
        loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 100}
    )
    return found.x.reshape(shape)
