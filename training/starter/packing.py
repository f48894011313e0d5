"""Cut-out cells packed into a field, turned, stretched and pressed against each other."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from protloc.core.field import Mask
from training.starter.brush import smooth_noise, spread
from training.starter.cell import Cell, blur

SIDE = 400
PLACES_TRIED = 25
#: Free room is judged at every so-manieth pixel.
STEP = 5

Box = tuple[slice, slice]


def pack(
    cells: Sequence[Cell], may_swell: bool, rng: np.random.Generator
) -> Iterator[tuple[Cell, Box]]:
    """Some of the cells, each cut to the room that it found, with its place in the field.

    Cells that are to be drawn into `may_swell` beyond their stains, and so fill the gaps.
    """
    taken = np.zeros((SIDE, SIDE), bool)
    confluent = rng.random() < 0.25
    overlap = 0.7 if confluent else spread(rng, 0.05, 0.45)
    swell = int(rng.integers(3, 16)) if may_swell and (confluent or rng.random() < 0.35) else 0
    # Some cell lines have little cytoplasm.
    reach = rng.uniform(14, 45) if rng.random() < 0.2 else np.inf
    for number in rng.integers(len(cells), size=16 if confluent else rng.integers(4, 11)):
        cell = _turned(cells[number], reach, swell, rng)
        corner = _find_room(cell, taken, overlap, rng)
        if corner is not None:
            in_field, in_cell = _boxes(corner, cell.body.shape)
            placed = _cut(cell, in_cell, cell.body[in_cell] & ~taken[in_field])
            taken[in_field] |= placed.body
            yield placed, in_field


def _turned(cell: Cell, reach: float, swell: int, rng: np.random.Generator) -> Cell:
    angle, stretch = rng.uniform(0, 2 * np.pi), rng.lognormal(0, 0.1, 2) * (rng.choice([-1, 1]), 1)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
    body = cell.body
    if np.isfinite(reach):
        body = body & (cell.away < reach * np.exp(0.2 * smooth_noise(rng, body.shape, 20)))
    corners = cv2.findNonZero(body.view(np.uint8)).reshape(-1, 2)[::7] @ linear.T
    low, high = corners.min(axis=0) - 4 - swell, corners.max(axis=0) + 4 + swell
    matrix, size = np.column_stack([linear, -low]), np.ceil(high - low).astype(int).tolist()

    def moved(image: np.ndarray, method: int) -> np.ndarray:
        return cv2.warpAffine(image, matrix, size, flags=method)

    stains = (cell.protein, cell.dna, cell.tubulin, cell.reticulum)
    protein, dna, tubulin, reticulum = (np.maximum(moved(s, cv2.INTER_CUBIC), 0) for s in stains)
    body, nucleus = (moved(m.view(np.uint8), cv2.INTER_NEAREST) > 0 for m in (body, cell.nucleus))
    if swell:
        body = body | (blur(body, swell) > 0.2)
    return Cell(protein, dna, tubulin, reticulum, body, nucleus)


def _boxes(corner: np.ndarray, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """The part of a cell that is in view, in the field's coordinates and in its own."""
    start, end = np.maximum(corner, 0), np.minimum(corner + shape, SIDE)
    (top, left), (bottom, right) = start - corner, end - corner
    return np.s_[start[0] : end[0], start[1] : end[1]], np.s_[top:bottom, left:right]


def _find_room(
    cell: Cell, taken: Mask, overlap: float, rng: np.random.Generator
) -> np.ndarray | None:
    """A corner at which the nucleus lies free, and at most `overlap` of the body is covered."""
    for place in rng.uniform(30, SIDE - 30, (PLACES_TRIED, 2)):
        corner = np.rint(place - cell.centre[::-1]).astype(int)
        in_field, in_cell = _boxes(corner, cell.body.shape)
        busy, body, nucleus = (
            mask[::STEP, ::STEP]
            for mask in (taken[in_field], cell.body[in_cell], cell.nucleus[in_cell])
        )
        if not (busy & nucleus).any() and (busy & body).sum() <= overlap * body.sum():
            return corner
    return None


def _cut(cell: Cell, box: Box, body: Mask) -> Cell:
    soft = np.minimum(2 * blur(body, 1), 1)
    stains = (cell.protein, cell.dna, cell.tubulin, cell.reticulum)
    protein, dna, tubulin, reticulum = (stain[box] * soft for stain in stains)
    return Cell(protein, dna, tubulin, reticulum, body, cell.nucleus[box] & body)
