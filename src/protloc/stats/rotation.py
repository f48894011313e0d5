"""A test of a shift in many correlated features, exact however few the replicates.

Permuting two replicates against two gives no p-value below 1/3. Rotating them (Langsrud 2005)
is as exact for normal values, whatever their covariance, and has no such limit.
"""

import numpy as np

_STEP = 0.1
_HEIGHTS = np.exp(np.arange(-16, 24, _STEP))
_FRACTIONS = 1 / (1 + np.exp(-np.linspace(-9, 6, 31)))


def rotation_p(shift: np.ndarray, residuals: np.ndarray, df: int) -> float:
    """How often a random rotation of the replicates puts as much of their scatter into the shift.

    `shift` is scaled to the variance of a residual; `residuals` has `df` degrees of freedom.
    The share is a quadratic form on a sphere, so no rotation has to be drawn.
    """
    observed = shift @ shift
    if observed == 0:
        return 1.0
    scatter = np.linalg.svd(np.vstack([shift, residuals]), compute_uv=False)[: df + 1] ** 2
    return _chance_positive(np.append(scatter, 0) / observed - 1, df + 1 - len(scatter))


def _chance_positive(factors: np.ndarray, last_count: int) -> float:
    """P(sum of factor * chi-squared > 0); each has one degree of freedom, the last `last_count`.

    The inversion integral runs through its saddle point, which keeps far tails accurate.
    """
    counts = np.append(np.ones(len(factors) - 1), last_count)
    factors = factors / max(factors.max(), 1e-14)

    def log_integrand(points: np.ndarray) -> np.ndarray:
        return -0.5 * np.log(1 - np.outer(points, factors)) @ counts - np.log(points)

    saddle = _FRACTIONS[log_integrand(_FRACTIONS).argmin()]
    values = np.exp(log_integrand(saddle * (1 + 1j * _HEIGHTS))).real
    return float(np.clip(saddle * _STEP * (values @ _HEIGHTS) / np.pi, np.finfo(float).tiny, 1))
