"""Weighted least squares for a treated group against its control, within blocks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Contrast:
    """Treated minus control, as linear maps of the replicates' values."""

    coefficients: np.ndarray
    #: The effect's variance, were a replicate of weight 1 to have variance 1.
    unit_variance: float
    #: The square roots of the weights, and an orthonormal basis of the design scaled by them.
    root: np.ndarray
    basis: np.ndarray
    #: With these weights, the squared residuals sum to the HC2 variance of the effect.
    sandwich: np.ndarray
    #: That variance's degrees of freedom (Bell and McCaffrey 2002); 0 if there are no residuals.
    df: float

    def effect(self, values: np.ndarray) -> np.ndarray:
        return self.coefficients @ values

    def variance(self, values: np.ndarray) -> np.ndarray:
        """Does not assume equal variances. With one block and equal weights it is Welch's."""
        scaled = (self.root * values.T).T
        return self.sandwich @ (scaled - self.basis @ (self.basis.T @ scaled)) ** 2


def make_contrast(treated: np.ndarray, blocks: np.ndarray, weights: np.ndarray) -> Contrast:
    """At least one block must hold both treated and control replicates.

    No matrix of replicates by replicates is made, since a screen may have thousands of controls.
    """
    root = np.sqrt(weights)
    members = blocks[:, None] == np.unique(blocks)
    of_blocks = members * root[:, None] / np.sqrt(weights @ members)
    direction = root * treated - of_blocks @ (root * treated @ of_blocks)
    information = direction @ direction
    basis = np.column_stack([of_blocks, direction / np.sqrt(information)])
    freedom = 1 - (basis**2).sum(axis=1)
    sandwich = np.divide(
        (direction / information) ** 2, freedom, out=np.zeros(len(root)), where=freedom > 1e-9
    )
    # The sum of squares of the quadratic form, whose trace is `sandwich @ freedom`.
    squares = sandwich**2 @ (2 * freedom - 1) + ((basis.T * sandwich @ basis) ** 2).sum()
    df = (sandwich @ freedom) ** 2 / squares if sandwich.any() else 0.0
    return Contrast(direction * root / information, 1 / information, root, basis, sandwich, df)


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
