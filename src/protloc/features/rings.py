"""The region-dependent texture features of Tscherepanow et al. (2008)."""

from collections.abc import Collection

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.circle import map_to_circle
from protloc.features.grey_levels import STATISTICS, grey_statistics, unit_levels

RINGS = 7


class Rings(CellwiseFeatureSet):
    """Grey-level statistics in rings of equal width that follow the cell's outline; 1 is inmost."""

    name = "rings"

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return tuple(f"rings_{ring + 1}_{each}" for ring in range(RINGS) for each in STATISTICS)

    def measure_one(self, crop: Crop) -> np.ndarray:
        levels = unit_levels(crop)[crop.mask]
        ring_of = (map_to_circle(crop.mask)[0] * RINGS).astype(int)
        return np.concatenate([grey_statistics(levels[ring_of == ring]) for ring in range(RINGS)])
