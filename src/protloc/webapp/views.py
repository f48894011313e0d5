"""A square of a field, kept so that it can be drawn again with other channels and contrast."""

from dataclasses import dataclass

import cv2
import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Image, Role
from protloc.io.rendering import (
    ABSORBANCE,
    CELL_OUTLINE,
    FLUORESCENCE_COLOURS,
    NUCLEUS_OUTLINE,
    display_range,
    rgb,
)

TINTS = FLUORESCENCE_COLOURS | {"body": (0.7, 0.05, 0.05), "reference": (0.55, 0.45, 0.0)}
#: So that noise never looks like a pattern, a dim cell is brightened at most this much, and white
#: is at least this many times the usual step from one pixel to the next.
MAX_STRETCH = 5
NOISE_STEPS = 25
#: Outlines are placed to 1 / 2**SHIFT of a pixel.
SHIFT = 3

Box = tuple[slice, slice]


@dataclass(frozen=True)
class Display:
    roles: tuple[Role, ...] = ("protein",)
    #: The level that is shown as black, and a factor on the rest, on a scale where 1 is white.
    black: float = 0
    gain: float = 1
    #: Whether white is the cell's own brightest protein, and not the field's.
    stretched: bool = True
    outlines: bool = True


@dataclass(frozen=True)
class View:
    #: From 0 to 1 over the field's range; for tissue, optical densities.
    channels: dict[Role, np.ndarray]
    stained: bool
    stretch: float
    #: Each colour's contours.
    outlines: dict[str, list[np.ndarray]]

    def draw(self, display: Display) -> np.ndarray:
        shown = [role for role in self.channels if role in display.roles]
        total = np.zeros((*next(iter(self.channels.values())).shape, 3), np.float32)
        for role in shown:
            level = self.channels[role].astype(np.float32)
            if role == "protein":
                level *= self.stretch if display.stretched else 1
            level = np.maximum(level - display.black, 0) * (display.gain / (1 - display.black))
            if self.stained:
                total += level[..., None] * np.array(ABSORBANCE[role], np.float32)
            else:
                tint = np.array(TINTS[role] if len(shown) > 1 else 1, np.float32)
                total += np.minimum(level, 1)[..., None] ** 0.8 * tint
        canvas = (255 * (10**-total if self.stained else np.minimum(total, 1))).astype(np.uint8)
        if not display.outlines:
            return canvas
        outlined = canvas.copy()
        for colour, contours in self.outlines.items():
            cv2.polylines(outlined, contours, True, rgb(colour), 1, cv2.LINE_AA, SHIFT)
        return cv2.addWeighted(canvas, 0.35, outlined, 0.65, 0)


class Viewer:
    """Cuts views from one field."""

    def __init__(self, field: Field, cells: Cells) -> None:
        self.field, self.cells, self.stained = field, cells, field.stain.absorbs
        self.ranges = {
            role: (0.0, 1.0) if self.stained else display_range(image[::2, ::2])
            for role, image in field.channels.items()
        }
        self.least_top = 1.0
        if "protein" in field.channels and not self.stained:
            low, high = self.ranges["protein"]
            steps = np.abs(np.diff(field.channels["protein"][::8], prepend=np.float32(low)))
            least = NOISE_STEPS * float(np.median(steps))
            self.ranges["protein"] = low, max(high, low + least)
            self.least_top = max(least / max(high - low, least), 1 / MAX_STRETCH)

    def box(self, cell: int) -> Box:
        x, y, width, height = cv2.boundingRect((self.cells.labels == cell).view(np.uint8))
        half = round(0.58 * max(width, height)) + 2
        x, y = x + width // 2, y + height // 2
        return np.s_[max(y - half, 0) : y + half, max(x - half, 0) : x + half]

    def of_cell(self, cell: int, side: int) -> View:
        return self._view(cell, self.box(cell), side)

    def of_field(self, cell: int, side: int) -> View:
        """The whole field, with a frame around the cell."""
        view = self._view(cell, np.s_[:, :], side)
        inside = np.zeros(self.field.shape, bool)
        inside[self.box(cell)] = True
        (frame,) = _contours(inside, side)
        # Three pixels wide, to show in a thumbnail.
        inwards = np.sign(frame.mean(axis=0) - frame).astype(np.int32) * 2**SHIFT
        view.outlines["#ffffff"] = [frame + step * inwards for step in range(3)]
        return view

    def _view(self, cell: int, box: Box, side: int) -> View:
        mask = self.cells.labels[box] == cell
        levels = {
            role: (self.field.channels[role][box] - low) / (high - low)
            for role, (low, high) in self.ranges.items()
        }
        top = 1.0
        if "protein" in levels and mask.any() and not self.stained:
            top = max(float(np.percentile(levels["protein"][mask], 99.7)), self.least_top)
        outlines = {}
        if self.cells.unit == "cell":
            outlines[CELL_OUTLINE] = _contours(mask, side)
            if self.cells.nuclei is not None:
                outlines[NUCLEUS_OUTLINE] = _contours(self.cells.nuclei[box] == cell, side)
        channels = {role: _resize_to(level, side) for role, level in levels.items()}
        return View(channels, self.stained, 1 / top, outlines)


def _resize_to(image: Image, side: int) -> np.ndarray:
    factor = side / max(image.shape)
    size = [max(1, round(length * factor)) for length in image.shape[::-1]]
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.minimum(cv2.resize(image, size, interpolation=method), 1e4).astype(np.float16)


def _contours(mask: np.ndarray, side: int) -> list[np.ndarray]:
    found = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    factor = side / max(mask.shape)
    return [(((contour + 0.5) * factor - 0.5) * 2**SHIFT).astype(np.int32) for contour in found]
