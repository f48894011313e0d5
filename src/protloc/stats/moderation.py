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
    """Scaled inverse chi-squared distributions of true variances, one for each measure."""

    variance: np.ndarray
    df: np.ndarray


def fit_prior(variances: np.ndarray, dfs: np.ndarray) -> Prior:
    """Fit each row of positive sample variances by maximum likelihood, passing over NaN.

    The prior's degrees of freedom are a standard error below their estimate, so a small or uneven
    screen lends little.
    """
    prior = Prior(*np.zeros((2, len(variances))))
    enough = np.count_nonzero(~np.isnan(variances), axis=1) >= _LEAST_VARIANCES
    if not enough.any():
        return prior
    # The axes are the measure, the prior's degrees of freedom and the sample.
    variances, prior_dfs = variances[enough, None], _PRIOR_DFS[:, None]
    known = ~np.isnan(variances)
    scales = np.nanmedian(variances, axis=2, keepdims=True)
    shares = (prior_dfs + dfs) * known / known.sum(axis=2, keepdims=True)
    squares = dfs * np.where(known, variances, 1)
    for _ in range(40):
        scales = 1 / (shares / (prior_dfs * scales + squares)).sum(axis=2, keepdims=True)
    ratios = squares / (prior_dfs * scales)
    likelihood = (
        dfs / 2 * np.log(ratios)
        - (dfs + prior_dfs) / 2 * np.log1p(ratios)
        - betaln(dfs / 2, prior_dfs / 2)
    ).sum(axis=2, where=known)
    chosen = (likelihood >= likelihood.max(axis=1, keepdims=True) - _LIKELIHOOD_DROP).argmax(axis=1)
    prior.variance[enough] = scales[np.arange(len(chosen)), chosen, 0]
    prior.df[enough] = _PRIOR_DFS[chosen]
    return prior


def p_beyond(effect: np.ndarray, se: np.ndarray, df: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The p-value for a true effect within +-`margin` (McCarthy and Smyth 2009).

    With no margin it is the two-sided t-test's.
    """
    size = np.abs(effect)
    return stdtr(df, (margin - size) / se) + stdtr(df, (-margin - size) / se)
