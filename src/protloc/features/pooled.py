"""Simple filters, pooled by compartment: the features of the default recipe.

It joins the rings of Tscherepanow, Jensen and Kummert (2008) with the reference channels of Coelho
et al. (2013). The filters, regions and statistics are our choice.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image, Role
from protloc.core.table import FeatureTable
from protloc.features import distribution, filter_responses
from protloc.features.base import FeatureSet
from protloc.features.compartments import (
    LARGE,
    REFERENCES,
    View,
    flat,
    region_names,
    standard_view,
    tiles,
)

#: Some regions, a name, and a value for each of the regions.
Statistic = tuple[tuple[str, ...], str, np.ndarray]

#: Each is half the resolution of the one before. The narrow regions show in the first few only.
OCTAVES, NARROW_OCTAVES = ("fine", "small", "medium", "coarse"), 2


class Pooled(FeatureSet):
    """Columns are named `region_statistic`, and `region_statistic_octave` for textures."""

    name = "pooled"
    version = 2
    uses = REFERENCES
    scale_free = True
    #: The nuclear diameter, in pixels, at which every cell is measured.
    diameter = 64

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return _names(frozenset(roles))

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        names = self.names(roles)
        values = np.empty((len(crops), len(names)), np.float32)
        for row, crop in zip(values, crops, strict=True):
            pieces = tiles(crop)
            areas = np.array([np.count_nonzero(piece.mask) for piece in pieces])
            described = (_describe(piece, roles, self.diameter) for piece in pieces)
            found = [np.concatenate([each[2] for each in piece]) for piece in described]
            row[:] = areas / areas.sum() @ found
        return FeatureTable(names, values)


class Pooled48(Pooled):
    """The same statistics of about half as many pixels: the default, for its speed."""

    name = "pooled-48"
    version = 1
    diameter = 48


@cache
def _names(roles: frozenset[Role]) -> tuple[str, ...]:
    """The names come from measuring a one-pixel crop, so that they always match the values."""
    pixel = np.ones((1, 1), np.float32)
    channels = dict.fromkeys(("protein", *REFERENCES), pixel)
    found = _describe(Crop(channels, pixel > 0, pixel > 0, Pooled.diameter), roles, Pooled.diameter)
    return tuple(f"{region}_{name}" for regions, name, _ in found for region in regions)


def _describe(crop: Crop, roles: Collection[Role], diameter: int) -> list[Statistic]:
    views = [standard_view(crop, roles, diameter)]
    while len(views) < len(OCTAVES):
        views.append(views[-1].downsample())
    regions = region_names(roles)
    nears = [filter_responses.roots(view, filter_responses.NEAR) for view in views]
    return [*_distribution(views[1], nears[1], regions), *_textures(views, nears, regions)]


def _distribution(view: View, near: Image, regions: tuple[str, ...]) -> Iterator[Statistic]:
    def within(wanted: slice, found: dict[str, np.ndarray]) -> Iterator[Statistic]:
        return ((regions[wanted], name, values[wanted]) for name, values in found.items())

    planes = view.smooth(0.6)
    protein, smooth = planes[0], flat(planes)
    amounts = distribution.amounts(view, smooth)
    # The whole cell's are 1 by construction.
    yield from within(np.s_[1:], {name: amounts.pop(name) for name in ("level", "share")})
    yield from within(np.s_[:], amounts | distribution.quantiles(view, smooth))
    yield from within(np.s_[:LARGE], distribution.granularity(view, protein))
    # The edge is all outline.
    yield from within(np.s_[:-1], filter_responses.alignments(view, near))
    whole = distribution.objects(view, protein) | distribution.placement(view, protein)
    whole |= distribution.reach(view, smooth)
    for name, value in zip(whole, np.array(list(whole.values()))[:, None], strict=True):
        yield regions[:1], name, value


def _textures(
    views: list[View], nears: list[Image], regions: tuple[str, ...]
) -> Iterator[Statistic]:
    steady, unsteady = filter_responses.textures(views, nears)
    every = (*filter_responses.BY_BRIGHTNESS, *regions)
    large = (*filter_responses.BY_BRIGHTNESS, *regions[:LARGE])
    for name, values in (steady | unsteady).items():
        for n, octave in enumerate(OCTAVES):
            wanted = every if name in steady and n < NARROW_OCTAVES else large
            yield wanted, f"{name}_{octave}", values[n, : len(wanted)]
