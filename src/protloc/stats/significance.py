"""Whether one classifier is better than another."""

import numpy as np
from scipy.special import betaln

from protloc.stats.metrics import resampled_sums


def bayesian_significance(correct_0: int, correct_1: int, n: int) -> float:
    """The probability that the classifier with fewer of `n` right is really the better one.

    Coelho et al. 2013, section 3.3: each accuracy has an independent Beta(c + 1, n - c + 1)
    posterior. With whole parameters the integral is a finite sum.
    """
    a0, b0, a1, b1 = correct_0 + 1, n - correct_0 + 1, correct_1 + 1, n - correct_1 + 1
    i = np.arange(a1)
    terms = betaln(a0 + i, b0 + b1) - np.log(b1 + i) - betaln(1 + i, b1) - betaln(a0, b0)
    second_is_better = float(np.exp(terms).sum())
    return max(0.0, min(second_is_better, 1 - second_is_better))


def paired_difference(
    right_0: np.ndarray, right_1: np.ndarray, groups: np.ndarray, seed: int = 0
) -> tuple[float, float, float]:
    """The second accuracy minus the first, and its 95% interval from resampling whole groups."""
    gains = right_1.astype(float) - right_0
    lines = np.column_stack([gains, np.ones(len(gains))])
    sums = resampled_sums(lines, groups, np.array([[1, 1], [-1, 1]]), seed)
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return float(gains.mean()), float(min(low, gains.mean())), float(max(high, gains.mean()))
