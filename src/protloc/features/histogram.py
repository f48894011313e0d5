"""The histogram features of Tscherepanow et al. (2008)."""

from collections.abc import Collection

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.grey_levels import STATISTICS, grey_statistics, unit_levels


class Histogram(CellwiseFeatureSet):
    """Grey-level statistics of the whole cell."""

    name = "histogram"

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return tuple(f"histogram_{each}" for each in STATISTICS)

    def measure_one(self, crop: Crop) -> np.ndarray:
        return grey_statistics(unit_levels(crop)[crop.mask])
