"""Whether one classifier is better than another."""

import numpy as np
from scipy.special import betaln

RESAMPLES = 2000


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
    group_of = np.unique(groups, return_inverse=True)[1]
    gains = np.bincount(group_of, right_1.astype(float) - right_0)
    sizes = np.bincount(group_of)
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    low, high = np.quantile([gains[d].sum() / sizes[d].sum() for d in draws], [0.025, 0.975])
    return float(gains.sum() / sizes.sum()), float(low), float(high)
