"""Simple filters, pooled by compartment: the features of the default recipe.

It joins the rings of Tscherepanow, Jensen and Kummert (2008) with the reference channels of Coelho
et al. (2013). The filters, regions and statistics are our choice.
"""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Role
from protloc.core.table import FeatureTable
from protloc.features import distribution, filter_responses
from protloc.features.base import FeatureSet
from protloc.features.compartments import (
    DIAMETER,
    LARGE,
    REFERENCES,
    region_names,
    standard_view,
    tiles,
)

#: Each is half the resolution of the one before, with how many regions are wide enough for it.
OCTAVES = {"fine": 6, "small": 6, "medium": LARGE, "coarse": LARGE}


class Pooled(FeatureSet):
    """Columns are named `region_statistic`, and `region_statistic_octave` for textures."""

    name = "pooled"
    uses = REFERENCES
    scale_free = True

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return _names(frozenset(roles))

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        names = self.names(roles)
        values = np.empty((len(crops), len(names)), np.float32)
        for line, crop in zip(values, crops, strict=True):
            pieces = tiles(crop)
            areas = [np.count_nonzero(piece.mask) for piece in pieces]
            found = [list(_describe(piece, roles).values()) for piece in pieces]
            line[:] = np.average(found, axis=0, weights=areas)
        return FeatureTable(names, values)


@cache
def _names(roles: frozenset[Role]) -> tuple[str, ...]:
    """Measuring a stand-in keeps names and values from ever drifting apart."""
    pixel = np.ones((1, 1), np.float32)
    channels = dict.fromkeys(("protein", *REFERENCES), pixel)
    return tuple(_describe(Crop(channels, pixel > 0, pixel > 0, DIAMETER), roles))


def _describe(crop: Crop, roles: Collection[Role]) -> dict[str, float]:
    regions = region_names(roles)
    found: dict[str, float] = {}

    def add(statistics: dict[str, np.ndarray], n_regions: int, suffix: str = "") -> None:
        for name, values in statistics.items():
            for region, value in zip(regions[:n_regions], values.tolist(), strict=False):
                found[f"{region}_{name}{suffix}"] = value

    views = [standard_view(crop, roles)]
    while len(views) < len(OCTAVES):
        views.append(views[-1].halved())
    view = views[1]
    smooth = list(view.smoothed(0.6))
    protein = smooth[0]
    add(distribution.amounts(view, smooth), len(regions))
    del found["cell_level"], found["cell_share"]  # 1 by construction
    add(distribution.quantiles(view, protein), len(regions))
    add(distribution.granularity(view, protein), LARGE)
    add(filter_responses.alignments(view), len(regions) - 1)  # the edge is all outline
    whole = distribution.objects(view, protein) | distribution.placement(view, protein)
    whole |= distribution.reach(view, smooth)
    found |= {f"cell_{name}": value for name, value in whole.items()}
    for (octave, n_regions), view in zip(OCTAVES.items(), views, strict=True):
        add(filter_responses.textures(view), n_regions, f"_{octave}")
    return found
