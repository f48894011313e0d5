"""Inner folds, and the measures by which learners tune and calibrate themselves on them."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from protloc.learning.base import Context
from protloc.stats.splits import inner_splits

Split = tuple[np.ndarray, np.ndarray]
TUNING_FOLDS = 3


def scored_splits(
    y: np.ndarray, context: Context, seed: int = 0, n_folds: int = TUNING_FOLDS
) -> list[Split]:
    """Inner training and test samples, with no copies among the test samples. There may be none."""
    splits = inner_splits(y, context.groups, n_folds, seed)
    scored = [(train, test[~context.copies[test]]) for train, test in splits]
    return [(train, test) for train, test in scored if len(test)]


def subsample(y: np.ndarray, limit: int, seed: int = 0) -> np.ndarray:
    """At most `limit` sorted indices (but one of each class), thinning large classes first."""
    order = np.random.default_rng(seed).permutation(len(y))
    classes = np.unique(y)
    rank = np.empty(len(y), int)
    for name in classes:
        members = order[y[order] == name]
        rank[members] = np.arange(len(members))
    return np.sort(np.argsort(rank, kind="stable")[: max(limit, len(classes))])


def blocks(X: np.ndarray, size: int = 1024) -> Iterator[np.ndarray]:
    """`X` a few rows at a time, to bound matrices of distances. An empty `X` is one block."""
    for start in range(0, max(len(X), 1), size):
        yield X[start : start + size]


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """Sample weights that sum to 1 and give every class the same total."""
    _, class_of, counts = np.unique(y, return_inverse=True, return_counts=True)
    return 1 / (counts[class_of] * len(counts))


def harmonic_accuracy(y: np.ndarray, right: np.ndarray) -> float:
    """The harmonic mean of the classes' accuracies, each with half a hit and half a miss added.

    Without them, one class that is never right would score every candidate 0.
    """
    class_of = np.unique(y, return_inverse=True)[1]
    accuracy = (np.bincount(class_of, right) + 0.5) / (np.bincount(class_of) + 1)
    return float(1 / np.mean(1 / accuracy))


def calibrate(scores: np.ndarray, columns: np.ndarray) -> tuple[float, float]:
    """The slope that best turns held-out scores into `softmax(slope * scores)`, and its log loss.

    `columns` holds each sample's true column. Classes weigh equally. Targets are softened as in
    Platt (1999), so a few samples that are all right do not give certainty.
    """
    weights = balanced_weights(columns)
    smoothing = 1 / (np.bincount(columns)[columns] + 2)
    targets = np.repeat(smoothing[:, None], scores.shape[1], axis=1) / max(scores.shape[1] - 1, 1)
    targets[np.arange(len(columns)), columns] = 1 - smoothing
    targets *= weights[:, None]
    unit = np.ptp(scores, axis=1).mean() or 1.0

    def loss(log_slope: float) -> float:
        return -np.vdot(targets, log_softmax(np.exp(log_slope) / unit * scores, axis=1))

    best = minimize_scalar(loss, bounds=(-3, 6), method="bounded", options={"xatol": 0.02})
    return float(np.exp(best.x) / unit), float(best.fun)


def gap_between_classes(distances: np.ndarray, own: np.ndarray, at_most: float) -> float:
    """The usual distance from a sample to the nearest class that is not its `own`.

    Where no sample can be held out, it is the only yardstick for "far".
    """
    return float(np.clip(np.median(np.where(own, np.inf, distances).min(axis=1)), 1e-6, at_most))
