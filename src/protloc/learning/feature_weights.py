"""Weights of a city-block distance: learned from labels, or adjusted to an expert's ratings."""

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.special import softmax

from protloc.learning.tuning import balanced_weights, subsample

#: Learning holds samples x samples x features differences in memory.
MAX_DIFFERENCES = 12_000_000
#: How far a rating is trusted, on its scale of 0 to 1.
RATING_ERROR = 0.02


def learn_weights(Z: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int = 0) -> np.ndarray:
    """Weights with mean 1 under which a sample's neighbours in other groups share its class.

    It maximises a smooth leave-one-group-out accuracy (neighbourhood components analysis), with a
    prior that keeps the weights equal where there are few samples.
    """
    d = Z.shape[1]
    samples = subsample(y, min(int(np.sqrt(MAX_DIFFERENCES / d)), 600), seed)
    Z, y, groups = Z[samples].astype(np.float32), y[samples], groups[samples]
    other = groups[:, None] != groups
    same_class = other & (y[:, None] == y)
    scorable = same_class.any(axis=1)
    if not scorable.any():
        return np.ones(d)
    other, same_class, share = other[scorable], same_class[scorable], balanced_weights(y[scorable])
    differences = np.abs(Z[scorable, None] - Z).reshape(-1, d)
    # A neighbour that is farther by a tenth of the mean distance counts e times less.
    differences *= 10 / max(differences.mean() * d, 1e-9)

    def loss(log_weights: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(log_weights)
        distances = (differences @ weights.astype(np.float32)).reshape(other.shape)
        chance = softmax(np.where(other, -distances, -np.inf), axis=1)
        right = (chance * same_class).sum(axis=1) + 0.01  # bounds the pull of a mislabelled sample
        pull = chance * (same_class - (right - 0.01)[:, None]) * (share / right)[:, None]
        slope = weights * (pull.ravel().astype(np.float32) @ differences)
        prior = log_weights / len(share)
        return -share @ np.log(right) + prior @ log_weights / 2, slope + prior

    fit = minimize(
        loss, np.zeros(d), jac=True, bounds=[(-5, 5)] * d, options={"maxfun": 15, "ftol": 1e-3}
    )
    return np.exp(fit.x) / np.exp(fit.x).mean()


def adjust_weights(
    differences: np.ndarray, ratings: np.ndarray, ranges: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Perner's adjustment: the `a` for which mean(a * differences) is nearest to each rating.

    `differences` has a row of absolute feature differences for each rated pair, and
    0 <= a <= 1 / `ranges`. A few ratings cannot settle many weights, so `a` stays as near to a
    multiple of `weights` as the ratings allow, and a bound never cuts that starting point.
    """
    d = len(weights)
    design = differences / d
    before = design @ weights
    if before @ ratings <= 0:  # all "the same": no feature tells unlike from like
        return weights
    start = weights * (before @ ratings) / (before @ before)
    stiffness = RATING_ERROR / start.mean()
    return lsq_linear(
        np.vstack([design, stiffness * np.eye(d)]),
        np.concatenate([ratings, stiffness * start]),
        bounds=(0, np.maximum(1 / ranges, start)),
    ).x
