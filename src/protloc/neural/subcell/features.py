"""SubCell's embedding of a cell and its odds of each location, as a feature set."""

from collections.abc import Collection, Sequence

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Role
from protloc.core.locations import LOGIT
from protloc.core.table import FeatureTable
from protloc.features.base import FeatureSet
from protloc.features.compartments import tiles
from protloc.neural.network import best_device
from protloc.neural.subcell.check import check
from protloc.neural.subcell.network import CLASSES
from protloc.neural.subcell.preparation import SCALE, SIDE, prepare
from protloc.neural.subcell.weights import Weights, find_weights

#: One image has 1,600 patches, which already keep a CPU busy.
CPU_BATCH, GPU_BATCH = 1, 16


def checked_weights(folder: str = "") -> Weights:
    """The weights in `folder`, or else the published ones, if they call simulated cells right.

    Call it before workers start, so that they find the download and the trial done.
    """
    weights = find_weights(folder)
    check(weights)
    return weights


class SubCell(FeatureSet):
    """`subcell` or `subcell:FOLDER`. It runs in float32 on every device.

    A gain that both channels share changes nothing. The protein's brightness against the DNA's
    does, as in the published model.
    """

    name = "subcell"
    needs = ("protein", "nucleus")
    scale_free = True

    def __init__(self, option: str = "") -> None:
        super().__init__(option)
        self.weights = checked_weights(option)
        self.network = self.weights.load()

    def revision(self) -> str:
        return self.weights.revision

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        embedding = (f"{self.name}_{i}" for i in range(self.network.encoder.n_outputs))
        return (*embedding, *(LOGIT + name for name in CLASSES))

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        """A whole field gets the mean of its tiles."""
        names = self.names(roles)
        pieces = [
            (row, piece)
            for row, crop in enumerate(crops)
            for piece in (tiles(crop, SIDE / SCALE) if crop.unit == "image" else [crop])
        ]
        sums, areas = np.zeros((len(crops), len(names))), np.zeros((len(crops), 1))
        size = CPU_BATCH if best_device().type == "cpu" else GPU_BATCH
        for start in range(0, len(pieces), size):
            batch = pieces[start : start + size]
            values = np.hstack(self.network.run(np.array([prepare(piece) for _, piece in batch])))
            for (row, piece), vector in zip(batch, values, strict=True):
                area = np.count_nonzero(piece.mask)
                sums[row] += area * vector
                areas[row] += area
        return FeatureTable(names, (sums / areas).astype(np.float32))
