"""Weighted least squares for a treated group against its control, within blocks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Contrast:
    """Treated minus control, as linear maps of the replicates' values."""

    coefficients: np.ndarray
    #: The effect's variance, were a replicate of weight 1 to have variance 1.
    unit_variance: float
    #: Values into residuals, scaled so that their squares sum to the HC2 variance of the effect.
    sandwich: np.ndarray
    #: That variance's degrees of freedom (Bell and McCaffrey 2002); 0 if there are no residuals.
    df: float

    def effect(self, values: np.ndarray) -> np.ndarray:
        return self.coefficients @ values

    def variance(self, values: np.ndarray) -> np.ndarray:
        """Does not assume equal variances. With one block and equal weights it is Welch's."""
        return ((self.sandwich @ values) ** 2).sum(axis=0)


def make_contrast(treated: np.ndarray, blocks: np.ndarray, weights: np.ndarray) -> Contrast:
    """At least one block must hold both treated and control replicates."""
    root = np.sqrt(weights)
    same = blocks[:, None] == blocks
    within = np.eye(len(root)) - same * np.outer(root, root) / (same @ weights)
    direction = within @ (root * treated)
    information = direction @ direction
    residual = within - np.outer(direction, direction) / information
    freedom = np.diag(residual)
    scale = np.divide(
        np.abs(direction) / information,
        np.sqrt(np.abs(freedom)),
        out=np.zeros(len(root)),
        where=freedom > 1e-9,
    )
    scaled = scale[:, None] * residual
    form = scaled @ scaled.T
    df = np.trace(form) ** 2 / (form**2).sum() if scale.any() else 0.0
    return Contrast(direction * root / information, 1 / information, scaled * root, df)


def additive_residuals(
    values: np.ndarray, groups: np.ndarray, blocks: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, int]:
    """What is left after group and block effects, scaled to weight 1, and its degrees of freedom.

    Groups are swept out first, so that thousands of them need no large design matrix.
    """
    _, groups = np.unique(groups, return_inverse=True)
    totals = np.bincount(groups, weights)

    def centre(columns: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(totals), columns.shape[1]))
        np.add.at(sums, groups, columns * weights[:, None])
        return (columns - (sums / totals[:, None])[groups]) * np.sqrt(weights)[:, None]

    basis, sizes, _ = np.linalg.svd(
        centre(blocks[:, None] == np.unique(blocks)), full_matrices=False
    )
    basis = basis[:, sizes > 1e-8]
    residuals = centre(values)
    return residuals - basis @ (basis.T @ residuals), len(values) - len(totals) - basis.shape[1]
