"""Estimating and removing the camera's offset, stray light and the glow of the medium."""

import dataclasses
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from protloc.core.cells import Cells
from protloc.core.errors import InputError
from protloc.core.field import Background, Field, Image, Mask, Role
from protloc.core.filters import coverage, dilate, gaussian, pixel_noise, quantile
from protloc.core.labels import Box
from protloc.core.resampling import rescale, rescale_shape, resize, stretch
from protloc.core.tiles import tiles
from protloc.measurement.glass import AMPLE, SCANT, Glass, Surroundings, find_glass
from protloc.segmentation.blanks import is_cut_out, recorded_area
from protloc.segmentation.foreground import lower_surface

#: The background is estimated where a typical nucleus is at most this many pixels across, and
#: kept where it is this many.
DIAMETER, KEPT_DIAMETER = 10, 4
#: The stains that may show gaps between cells where the protein does not.
BODY_STAINS: tuple[Role, ...] = ("body", "reference")
#: A background that can be at most this share of the cytoplasm's level does not matter.
NEGLIGIBLE = 0.1


def remove_background(field: Field, cells: Cells) -> Field:
    """The field with the background of each fluorescence channel and marker subtracted.

    Cells that were cut out of their field show none, and keep theirs unless the user gives it.
    """
    real = recorded_area(field)
    cut_out = real is not None and is_cut_out(real, cells.scale)
    survey = _Survey(field, cells.scale)
    for tile, core in tiles(field.shape, cells.scale):
        survey.add(_Tile.of(field, cells, real, tile), core, cut_out)
    surfaces, background = dict(survey.surfaces), None
    if "protein" in field.channels:
        background = _choose(field.background, survey, cut_out)
        surfaces["protein"] = background.surface

    def subtract(image: Image, surface: Image, edge: Mask | None) -> Image:
        clean = _CleanChannel(image, surface, real, field.missing, edge)
        return cast(Image, clean) if field.is_large else clean[:, :]

    channels = dict(field.channels)
    for role, surface in surfaces.items():
        edge = background.edge if background and role == "protein" else None
        channels[role] = subtract(channels[role], surface, edge)
    markers = dict(field.markers)
    for name, surface in survey.marker_surfaces.items():
        markers[name] = subtract(markers[name], surface, None)
    return replace(field, channels=channels, markers=markers, background=background)


@dataclass(frozen=True)
class _CleanChannel:
    """Computed for each box that is asked for, since a large field has no room for a copy."""

    raw: Image
    surface: Image
    real: Mask | None
    missing: Mask | None
    edge: Mask | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.raw.shape

    def __getitem__(self, box: Box) -> Image:
        clean = self.raw[box] - stretch(self.surface, self.shape, box)
        if self.real is not None:
            clean *= self.real[box]
        if self.missing is not None:
            np.maximum(clean, 0, out=clean, where=self.missing[box])
        if self.edge is not None:
            np.maximum(clean, 0, out=clean, where=stretch(self.edge, self.shape, box) > 0)
        return clean.astype(np.float32, copy=False)


@dataclass(frozen=True)
class _Tile:
    """One tile of a field, reduced."""

    field: Field
    scale: float
    box: Box
    usable: Mask
    between: Mask
    #: How much of each pixel a nucleus covers.
    nuclear: Image
    _images: dict[Role, Image] = dataclasses.field(default_factory=dict)

    @staticmethod
    def of(field: Field, cells: Cells, real: Mask | None, tile: Box) -> "_Tile":
        shape = rescale_shape(cells.labels[tile].shape, min(1, DIAMETER / cells.scale))
        usable = np.ones(shape, bool) if real is None else resize(real[tile], shape) > 0.99
        if field.missing is not None:
            usable &= resize(field.missing[tile], shape) == 0
        between = usable & ~dilate(resize(cells.labels[tile] > 0, shape) > 0.1, 1)
        nuclear = np.zeros(shape, np.float32)
        if cells.nuclei is not None:
            nuclear = resize(cells.nuclei[tile] > 0, shape)
        is_masked = field.mask is not None or field.nucleus_mask is not None
        if is_masked and "nucleus" in field.channels and (nuclear > 0.5).any():
            # The user may have outlined only some cells, and the others are no glass.
            stain = resize(field.channels["nucleus"][tile], shape)
            floor, level = quantile(stain, 0.05), quantile(stain[nuclear > 0.5], 0.5)
            if level > floor:
                nuclear = np.maximum(nuclear, stain - floor > 0.6 * (level - floor))
        return _Tile(field, cells.scale, tile, usable, between, nuclear)

    def image(self, role: Role) -> Image:
        if role not in self._images:
            self._images[role] = resize(self.field.channels[role][self.box], self.usable.shape)
        return self._images[role]

    def marker(self, name: str) -> Image:
        return resize(self.field.markers[name][self.box], self.usable.shape)

    def between_cells(self, image: Image) -> Image:
        """The surface that a reduced channel has outside the outlines."""
        surface = _surface(image, self.usable, self.between)
        if _lies_below(image, surface, self.usable & (self.nuclear > 0.99)):
            return _surface(image, self.usable, np.zeros_like(self.between))
        return surface

    def glass(self) -> Glass | None:
        if not (self.nuclear > 0.5).any():
            share = float(self.between.mean())
            return Glass(self.between, share) if share >= SCANT else None
        around = Surroundings(self.nuclear > 0.5, min(DIAMETER, self.scale))
        roles = [role for role in ("protein", *BODY_STAINS) if role in self.field.channels]
        found = (find_glass(self.image(role), self.usable, around) for role in roles)
        return next(filter(None, found), None)

    def on_glass(self, glass: Glass) -> Image:
        usable = self.usable if glass.edge is None else self.usable & ~glass.edge
        return _surface(self.image("protein"), usable, self.between & glass.bare)

    def levels(self) -> tuple[float, float, float]:
        """The protein's darkest level, its usual one outside the nuclei, and its brightest."""
        smooth, outside = gaussian(self.image("protein"), 0.5), self.usable & (self.nuclear == 0)
        low, high = quantile(smooth, 0.002, 0.98, where=self.usable if self.usable.any() else None)
        return low, quantile(smooth, 0.5, where=outside) if outside.any() else low, high


class _Survey:
    """What a field's tiles show, gathered in small images of the whole field."""

    def __init__(self, field: Field, scale: float) -> None:
        self.full, self.roles = field.shape, field.channels.keys() - {"brightfield"}
        self.shape = rescale_shape(self.full, min(1, KEPT_DIAMETER / scale))
        self.is_given = field.background is not None and field.background.source == "given"
        #: Of the other channels, between the cells; and of the protein, NaN in tiles with no glass.
        self.surfaces: dict[Role, Image] = {}
        self.marker_surfaces: dict[str, Image] = {}
        self.on_glass, self.edge = np.full((2, *self.shape), np.nan, np.float32)
        self.glass_share = 0.0
        self.levels: list[tuple[float, float, float]] = []

    def add(self, tile: _Tile, core: Box, cut_out: bool) -> None:
        for role in () if cut_out else self.roles - {"protein"}:
            whole = self.surfaces.setdefault(role, np.empty(self.shape, np.float32))
            self._paste(whole, tile.between_cells(tile.image(role)), tile.box, core)
        for name in () if cut_out else tile.field.markers:
            whole = self.marker_surfaces.setdefault(name, np.empty(self.shape, np.float32))
            self._paste(whole, tile.between_cells(tile.marker(name)), tile.box, core)
        if "protein" not in self.roles:
            return
        self.levels.append(tile.levels())
        if not cut_out and not self.is_given and (glass := tile.glass()):
            self.glass_share = max(self.glass_share, glass.share)
            self._paste(self.on_glass, tile.on_glass(glass), tile.box, core)
            if glass.edge is not None:
                self._paste(self.edge, glass.edge, tile.box, core)

    def _paste(self, whole: Image, image: np.ndarray, box: Box, core: Box) -> None:
        """`core` is the part of the tile that it answers for."""
        size, target, source = [], [], []
        for side, part, new, old in zip(box, core, self.shape, self.full, strict=True):
            first, start = (n * new // old for n in (side.start, side.start + part.start))
            end, stop = (-(-n * new // old) for n in (side.stop, side.start + part.stop))
            size.append(end - first)
            target.append(slice(start, stop))
            source.append(slice(start - first, stop - first))
        whole[tuple(target)] = resize(image, tuple(size))[tuple(source)]

    def from_glass(self) -> Background | None:
        is_known, edge = ~np.isnan(self.on_glass), self.edge > 0.5
        if not is_known.any():
            return None
        return Background(
            np.where(is_known, self.on_glass, np.float32(quantile(self.on_glass[is_known], 0.5))),
            "glass" if self.glass_share >= AMPLE else "scant glass",
            edge if edge.any() else None,
        )


def _choose(offered: Background | None, survey: _Survey, cut_out: bool) -> Background:
    """The user's background, or else the best that the field or its plate shows."""
    darkest, usual, brightest = np.min(survey.levels, axis=0)
    if offered and offered.source == "given":
        given, highest = np.median(offered.surface), np.max(survey.levels, axis=0)[1]
        if given - highest > 0.1 * (abs(given) + brightest - darkest):
            raise InputError(
                f"The background given ({given:.4g}) is above most of this field ({highest:.4g})",
                "Check --background, and that it is of the same settings.",
            )
        return offered
    own = survey.from_glass()
    if own and own.source == "glass":
        return own
    if offered and not cut_out:
        # A level above the field's own darkest, or one that varies much, is of other settings.
        margin = max(NEGLIGIBLE * (usual - offered.surface.mean()), 0.03 * (brightest - darkest))
        is_below = offered.surface.min() <= darkest + np.clip(usual - darkest, margin, 3 * margin)
        if is_below and offered.spread <= 2 * margin:
            return offered
    if own:
        return own
    surface = np.full((1, 1), 0 if cut_out else darkest, np.float32)
    return Background(surface, "black" if darkest <= NEGLIGIBLE * max(usual, 0) else "unknown")


def _lies_below(image: Image, background: Image, where: Mask) -> bool:
    if not where.any():
        return False
    low, high = quantile(image, 0.01, 0.99)
    margin = max(3 * pixel_noise(image, where), 0.05 * (high - low))
    return bool(quantile(background - image, 0.5, where=where) > margin)


def _surface(image: Image, usable: Mask, between: Mask) -> Image:
    share = coverage(between, usable) if usable.any() else 0.0
    trust, darkest = float(np.clip((share - 0.02) / 0.08, 0, 1)), 0.0
    if trust < 1:
        # In a confluent field the darkest gaps are all that shows of the background, and what lies
        # between the outlines is largely faint cytoplasm.
        darkest = quantile(gaussian(image, 0.5), 0.002, where=usable if usable.any() else None)
    if not trust:
        return np.full_like(image, darkest)
    surface = lower_surface(image, between)
    rest = image - surface
    low, middle = quantile(rest, 0.16, 0.5, where=between)
    sparse = float(np.clip((share - 0.15) / 0.2, 0, 1))
    if sparse and middle > low:
        # What the polynomial cannot follow is averaged over the empty pixels nearby.
        empty = between & (rest <= middle + 3 * (middle - low))
        offset = min(middle, float(rest.compress(empty.ravel()).mean()))
        weight, total = (
            gaussian(rescale(x, 1 / 4), DIAMETER / 4) for x in (empty, (rest - offset) * empty)
        )
        surface += sparse * (offset + resize(total / (weight + 0.05), image.shape))
    return trust * surface + (1 - trust) * darkest
