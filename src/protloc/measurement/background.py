"""Estimating and removing the camera's offset, stray light and the glow of the medium."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Background, Field, Image, Mask, Role
from protloc.core.filters import dilate, gaussian, pixel_noise, quantile
from protloc.core.labels import Box
from protloc.core.resampling import rescale, rescale_shape, resize, stretch
from protloc.core.tiles import tiles
from protloc.measurement.glass import AMPLE, Glass, Surroundings, find_glass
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
    """The field with each fluorescence channel's background subtracted."""
    real = recorded_area(field)
    cut_out = real is not None and is_cut_out(real, cells.scale)
    channels, background = dict(field.channels), None
    pieces = [_Piece.of(field, cells, real, *each) for each in tiles(field.shape, cells.scale)]
    for role in channels.keys() - {"brightfield"}:
        if role == "protein":
            background = _choose(field, pieces, cut_out)
            surface = background.surface
        elif cut_out:
            continue
        else:
            surface = _assemble(pieces, [piece.between_cells(role) for piece in pieces])
        edge = background.edge if background and role == "protein" else None
        clean = _CleanChannel(channels[role], surface, real, field.missing, edge)
        channels[role] = cast(Image, clean) if field.is_large else clean[:, :]
    return replace(field, channels=channels, background=background)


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
class _Piece:
    """One tile of a field, reduced."""

    field: Field
    scale: float
    tile: Box
    core: Box
    usable: Mask
    between: Mask
    #: How much of each pixel a nucleus covers.
    nuclear: Image

    @staticmethod
    def of(field: Field, cells: Cells, real: Mask | None, tile: Box, core: Box) -> "_Piece":
        shape = rescale_shape(cells.labels[tile].shape, min(1, DIAMETER / cells.scale))
        usable = np.ones(shape, bool) if real is None else resize(real[tile], shape) > 0.99
        if field.missing is not None:
            usable &= resize(field.missing[tile], shape) == 0
        between = usable & ~dilate(resize(cells.labels[tile] > 0, shape) > 0.1, 1)
        nuclear = np.zeros(shape, np.float32)
        if cells.nuclei is not None:
            nuclear = resize(cells.nuclei[tile] > 0, shape)
        return _Piece(field, cells.scale, tile, core, usable, between, nuclear)

    def image(self, role: Role) -> Image:
        return resize(self.field.channels[role][self.tile], self.usable.shape)

    def between_cells(self, role: Role) -> Image:
        """The surface that the channel has outside the outlines."""
        image = self.image(role)
        surface = _surface(image, self.usable, self.between)
        if _lies_below(image, surface, self.usable & (self.nuclear > 0.99)):
            return _surface(image, self.usable, np.zeros_like(self.between))
        return surface

    def glass(self) -> Glass | None:
        if not (self.nuclear > 0.5).any():
            return Glass(self.between, float(self.between.mean()))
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
        low, high = quantile(smooth[self.usable] if self.usable.any() else smooth, 0.002, 0.98)
        return low, quantile(smooth[outside], 0.5) if outside.any() else low, high


def _choose(field: Field, pieces: list[_Piece], cut_out: bool) -> Background:
    """The user's background, or else the best that the field or its plate shows."""
    offered = field.background
    if offered and offered.source == "given":
        return offered
    own = None if cut_out else _from_glass(pieces)
    if own and own.source == "glass":
        return own
    darkest, usual, brightest = np.min([piece.levels() for piece in pieces], axis=0)
    if offered and not cut_out:
        lowest, cytoplasm = offered.surface.min(), usual - offered.surface.mean()
        # A level above the field's own darkest, or one that varies much, is of other settings.
        margin = max(NEGLIGIBLE * cytoplasm, 0.03 * (brightest - darkest))
        if (
            lowest <= darkest + max(margin, min(usual - darkest, 3 * margin))
            and offered.spread <= 2 * margin
        ):
            return offered
    if own:
        return own
    surface = np.full((1, 1), 0 if cut_out else darkest, np.float32)
    return Background(surface, "black" if darkest <= NEGLIGIBLE * max(usual, 0) else "unknown")


def _from_glass(pieces: list[_Piece]) -> Background | None:
    found = [piece.glass() for piece in pieces]
    surfaces = [
        piece.on_glass(glass) if glass else None for piece, glass in zip(pieces, found, strict=True)
    ]
    known = [np.median(surface) for surface in surfaces if surface is not None]
    if not known:
        return None
    usual = np.float32(np.median(known))
    filled = [
        np.full(piece.usable.shape, usual) if surface is None else surface
        for piece, surface in zip(pieces, surfaces, strict=True)
    ]
    edges = [
        np.zeros_like(piece.usable) if glass is None or glass.edge is None else glass.edge
        for piece, glass in zip(pieces, found, strict=True)
    ]
    return Background(
        _assemble(pieces, filled),
        "glass" if max(glass.share for glass in found if glass) >= AMPLE else "scant glass",
        _assemble(pieces, edges) > 0.5 if any(edge.any() for edge in edges) else None,
    )


def _assemble(pieces: list[_Piece], images: list[np.ndarray]) -> Image:
    """One small image of the whole field, from one of each tile."""
    full = pieces[0].field.shape
    whole = np.empty(rescale_shape(full, min(1, KEPT_DIAMETER / pieces[0].scale)), np.float32)

    def scaled(box: tuple[slice, ...]) -> Box:
        rows, columns = (
            slice(side.start * new // old, -(-side.stop * new // old))
            for side, new, old in zip(box, whole.shape, full, strict=True)
        )
        return rows, columns

    for piece, image in zip(pieces, images, strict=True):
        tile = scaled(piece.tile)
        core = scaled(
            tuple(
                slice(t.start + c.start, t.start + c.stop)
                for t, c in zip(piece.tile, piece.core, strict=True)
            )
        )
        own = tuple(
            slice(c.start - t.start, c.stop - t.start) for t, c in zip(tile, core, strict=True)
        )
        whole[core] = resize(image, whole[tile].shape)[own]
    return whole


def _lies_below(image: Image, background: Image, where: Mask) -> bool:
    if not where.any():
        return False
    low, high = quantile(image, 0.01, 0.99)
    margin = max(3 * pixel_noise(image, where), 0.05 * (high - low))
    return bool(quantile((background - image)[where], 0.5) > margin)


def _surface(image: Image, usable: Mask, between: Mask) -> Image:
    share = float(between[usable].mean()) if usable.any() else 0.0
    # In a confluent field the darkest gaps are all that shows of the background, and what lies
    # between the outlines is largely faint cytoplasm.
    darkest = quantile(gaussian(image, 0.5)[usable] if usable.any() else image, 0.002)
    trust = float(np.clip((share - 0.02) / 0.08, 0, 1))
    if not trust:
        return np.full_like(image, darkest)
    surface = lower_surface(image, between)
    rest = image - surface
    low, middle = quantile(rest[between], 0.16, 0.5)
    sparse = float(np.clip((share - 0.15) / 0.2, 0, 1))
    if sparse and middle > low:
        # What the polynomial cannot follow is averaged over the empty pixels nearby.
        empty = between & (rest <= middle + 3 * (middle - low))
        offset = min(middle, float(rest[empty].mean()))
        weight, total = (
            gaussian(rescale(x, 1 / 4), DIAMETER / 4) for x in (empty, (rest - offset) * empty)
        )
        surface += sparse * (offset + resize(total / (weight + 0.05), image.shape))
    return trust * surface + (1 - trust) * darkest
