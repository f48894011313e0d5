"""Whether light from the DNA stain in the protein channel could have made a difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from protloc.comparison.degradation import Sample, Trial, differs, with_channels
from protloc.core.field import Field
from protloc.core.filters import gaussian
from protloc.measurement.bleed_through import bleed_through
from protloc.measurement.ratio import compartment_means, nuclear_ratio
from protloc.pipeline.segmented import Segmented

MOST_CELLS = 60
#: A smaller difference in the ratio needs no explanation.
LEAST_EFFECT = 0.1


@dataclass(frozen=True)
class Bleeding:
    sides: tuple[Sample, Sample]
    #: The optics are the same on both sides, so it is the smaller of the two slopes. A protein
    #: that moves onto the chromatin has it on one side only.
    slope: float
    #: Each side's cells: their `nucleus` and `cytoplasm` means, and their `stain`.
    cells: tuple[pd.DataFrame, ...]

    @staticmethod
    def of(one: Sample, other: Sample) -> "Bleeding":
        crops = [[crop for each, _ in side for crop in each.crops] for side in (one, other)]
        crops = [side[:: len(side) // MOST_CELLS + 1] for side in crops]
        slope = min(bleed_through(side).slope for side in crops)
        return Bleeding((one, other), slope, (_levels(one), _levels(other)) if slope else ())

    def trials(self) -> Iterator[Trial]:
        """The side with the dimmer stain is given the bleed-through of the other's."""
        if self.slope and differs(*(side["stain"] for side in self.cells)):
            stains = [side["stain"].mean() for side in self.cells]
            share = self.slope * (max(stains) / min(stains) - 1)
            yield [(self.sides[np.argmin(stains)], partial(_add_stain, share=share))]

    def explains_ratio(self) -> bool:
        """Whether half of the difference in the ratio goes once the bleed-through is removed."""
        if not self.slope:
            return False
        seen, left = (
            _mean_ratio(self.cells[0], slope) - _mean_ratio(self.cells[1], slope)
            for slope in (0, self.slope)
        )
        return bool(abs(seen) > LEAST_EFFECT and left / seen < 0.5)


def _levels(sample: Sample) -> pd.DataFrame:
    parts = []
    for each, _ in sample:
        if "nucleus" in each.clean.channels:
            nucleus, *outer = compartment_means(each.cells, each.clean.channels["protein"])
            stain = compartment_means(each.cells, each.clean.channels["nucleus"])[0]
            parts.append(np.column_stack([nucleus, np.fmax(*outer), stain]))
    cells = pd.DataFrame(np.concatenate(parts), columns=["nucleus", "cytoplasm", "stain"]).dropna()
    return cells[:: len(cells) // MOST_CELLS + 1]


def _mean_ratio(cells: pd.DataFrame, slope: float) -> float:
    """A nucleus is left a tenth of the cytoplasm's level, below which its ratio is all error."""
    nuclear = np.maximum(cells["nucleus"] - slope * cells["stain"], 0.1 * cells["cytoplasm"])
    return float(pd.Series(nuclear_ratio(nuclear, cells["cytoplasm"])).median())


def _add_stain(segmented: Segmented, share: float) -> Field:
    light = share * gaussian(segmented.clean.channels["nucleus"], 0.7)
    return with_channels(segmented, {"protein": segmented.field.channels["protein"] + light})
