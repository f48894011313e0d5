"""Sharing variances across a screen, after Smyth (2004), and the test that uses them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, stdtr

# A screen never counts for more: its rare, very variable proteins are what gives false hits.
_PRIOR_DFS = np.geomspace(0.25, 12, 24)
# One standard error, in log-likelihood.
_LIKELIHOOD_DROP = 0.5
_LEAST_VARIANCES = 3


@dataclass(frozen=True)
class Prior:
    """A scaled inverse chi-squared distribution of true variances."""

    variance: float
    df: float


def fit_prior(variances: np.ndarray, dfs: np.ndarray) -> Prior:
    """Fit positive sample variances by maximum likelihood.

    The prior's degrees of freedom are a standard error below their estimate, so a small or uneven
    screen lends little.
    """
    if len(variances) < _LEAST_VARIANCES:
        return Prior(0.0, 0.0)
    prior_dfs = _PRIOR_DFS[:, None]
    scales = np.full_like(prior_dfs, np.median(variances))
    for _ in range(40):
        precisions = (prior_dfs + dfs) / (prior_dfs * scales + dfs * variances)
        scales = 1 / precisions.mean(axis=1, keepdims=True)
    ratios = dfs * variances / (prior_dfs * scales)
    likelihood = (
        dfs / 2 * np.log(ratios)
        - (dfs + prior_dfs) / 2 * np.log1p(ratios)
        - betaln(dfs / 2, prior_dfs / 2)
    ).sum(axis=1)
    chosen = np.argmax(likelihood >= likelihood.max() - _LIKELIHOOD_DROP)
    return Prior(float(scales[chosen, 0]), float(_PRIOR_DFS[chosen]))


def p_beyond(effect: np.ndarray, se: np.ndarray, df: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The p-value for a true effect within +-`margin` (McCarthy and Smyth 2009).

    With no margin it is the two-sided t-test's.
    """
    size = np.abs(effect)
    return stdtr(df, (margin - size) / se) + stdtr(df, (-margin - size) / se)
