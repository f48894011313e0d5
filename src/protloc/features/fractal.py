"""Fractal features: the roughness of the protein's grey-level surface at several scales."""

from collections.abc import Collection

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Mask, Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.grey_levels import unit_levels

LAGS = (1, 2, 4, 8, 16, 32)


class Fractal(CellwiseFeatureSet):
    """The fractal dimension between each lag and the next: 2 is smooth and 3 is white noise.

    On a fractional Brownian surface of dimension D, the mean difference of two pixels grows as
    their distance to the power 3 - D.
    """

    name = "fractal"

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return tuple(f"fractal_dimension_{lag}" for lag in LAGS[:-1])

    def measure_one(self, crop: Crop) -> np.ndarray:
        levels = unit_levels(crop).astype(np.float32)
        differences = np.array([_mean_difference(levels, crop.mask, lag) for lag in LAGS])
        # Lags that are flat, or longer than the cell, show no growth.
        return 3 - np.nan_to_num(np.diff(np.log2(np.where(differences > 0, differences, np.nan))))


def _mean_difference(levels: np.ndarray, mask: Mask, lag: int) -> float:
    """Over the pairs in one row or column that both lie in the cell."""
    down = np.abs(levels[lag:] - levels[:-lag])[mask[lag:] & mask[:-lag]]
    across = np.abs(levels[:, lag:] - levels[:, :-lag])[mask[:, lag:] & mask[:, :-lag]]
    return float(down.sum() + across.sum()) / max(len(down) + len(across), 1)
