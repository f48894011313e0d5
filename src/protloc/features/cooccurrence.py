"""Grey-level co-occurrence and its 13 statistics (Haralick, Shanmugam and Dinstein 1973)."""

from functools import cache

import numpy as np
from scipy.special import entr
from skimage.feature import graycomatrix

STATISTICS = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
)


def cooccurrence(levels: np.ndarray, n_levels: int) -> np.ndarray:
    """Symmetric counts of neighbouring levels: along rows, a diagonal, columns, the other diagonal.

    `levels` holds whole numbers below `n_levels`, at most 256. Pairs with a 0 are not counted.
    """
    counts = graycomatrix(levels.astype(np.uint8), [1], np.arange(4) * np.pi / 4, n_levels)
    counts = np.moveaxis(counts[:, :, 0], -1, 0).astype(np.int64)
    counts[:, 0] = counts[:, :, 0] = 0
    return counts + counts.swapaxes(1, 2)


def haralick_statistics(counts: np.ndarray) -> np.ndarray:
    """`STATISTICS` of symmetric matrices in the last two axes; all 0 for an empty matrix.

    Logarithms are base 2. The difference variance is that of |i - j|.
    """
    n_levels = counts.shape[-1]
    total = counts.sum(axis=(-2, -1))
    joint = counts / np.maximum(total, 1)[..., None, None]
    flat, marginal = joint.reshape(*total.shape, -1), joint.sum(axis=-1)
    by_sum, by_difference = (flat @ each for each in _diagonals(n_levels))
    steps = np.arange(n_levels)
    variance = _mean_and_variance(marginal)[1]
    sum_average, sum_variance = _mean_and_variance(by_sum)
    contrast = by_difference @ steps**2
    entropy, marginal_entropy = _entropy(flat), _entropy(marginal)
    information = np.maximum(2 * marginal_entropy - entropy, 0)
    statistics = (
        (flat**2).sum(axis=-1),
        contrast,
        1 - contrast / np.maximum(2 * variance, 1e-12),
        variance,
        by_difference @ (1 / (1 + steps**2)),
        sum_average,
        sum_variance,
        _entropy(by_sum),
        entropy,
        _mean_and_variance(by_difference)[1],
        _entropy(by_difference),
        -information / np.maximum(marginal_entropy, 1e-12),
        np.sqrt(-np.expm1(-2 * information)),
    )
    return np.stack(statistics, axis=-1) * (total > 0)[..., None]


@cache
def _diagonals(n_levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that add up a flattened square by i + j and by |i - j|."""
    i, j = np.indices((n_levels, n_levels)).reshape(2, -1)
    return np.eye(2 * n_levels - 1)[i + j], np.eye(n_levels)[np.abs(i - j)]


def _mean_and_variance(distribution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    steps = np.arange(distribution.shape[-1])
    mean = distribution @ steps
    return mean, (distribution * (steps - mean[..., None]) ** 2).sum(axis=-1)


def _entropy(distribution: np.ndarray) -> np.ndarray:
    return entr(distribution).sum(axis=-1) / np.log(2)
