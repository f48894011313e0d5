"""A cell redrawn at a standard magnification, with soft maps of its compartments."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image, Role

#: The nuclear diameter, in pixels, at which every cell is measured.
DIAMETER = 48
#: Bounds the time and memory that a huge field of tiny cells can take.
MAX_PIXELS = 2_000_000
REFERENCES: tuple[Role, ...] = ("nucleus", "body", "reference")


def region_names(roles: Collection[Role]) -> tuple[str, ...]:
    if "nucleus" in roles:
        return "cell", "nucleus", "rim", "perinuclear", "cytoplasm", "edge"
    return "cell", "bright", "dim", "centre", "middle", "edge"


@dataclass(frozen=True)
class View:
    """Planes of one size. All are multiplied by `cover`, so they shrink by plain averaging."""

    #: Scaled to a mean of 1 in the cell, unless blank.
    protein: Image
    references: list[Image]
    #: The share of each pixel that is in each of `region_names`.
    regions: list[Image]

    @property
    def cover(self) -> Image:
        return self.regions[0]

    def halved(self) -> "View":
        height, width = self.cover.shape
        size = (width + 1) // 2, (height + 1) // 2
        return View(
            resize(self.protein, size),
            [resize(plane, size) for plane in self.references],
            [resize(plane, size) for plane in self.regions],
        )


def resize(image: Image, size: tuple[int, int]) -> Image:
    shrinks = size[0] * size[1] < image.size
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def blur(image: Image, sigma: float) -> Image:
    side = 2 * int(2.5 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, borderType=cv2.BORDER_CONSTANT)


def standard_view(crop: Crop, roles: Collection[Role]) -> View:
    """The cell alone, zoomed so that `crop.scale` becomes `DIAMETER` pixels."""
    left, top, width, height = cv2.boundingRect(crop.mask.astype(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    zoom = min(DIAMETER / crop.scale, (MAX_PIXELS / (width * height)) ** 0.5)
    # Multiples of 8 halve exactly three times.
    size = 8 * max(round(width * zoom / 8), 1), 8 * max(round(height * zoom / 8), 1)
    mask = crop.mask[box].astype(np.float32)
    cover = resize(mask, size)

    def channel(role: Role) -> Image:
        if role not in crop.channels:  # nuclei given as a mask, without their stain
            return nucleus / np.float32(max(nucleus.sum() / cover.sum(), 1e-6))
        plane = np.maximum(resize(crop.channels[role][box] * mask, size), 0)
        mean = plane.sum(dtype=float) / cover.sum()
        return plane / np.float32(mean) if mean > 1e-30 else np.zeros_like(plane)

    protein = channel("protein")
    if "nucleus" in roles and crop.nucleus is not None:
        nucleus = resize(crop.nucleus[box] * mask, size)
        regions = _around_nucleus(cover, nucleus)
    else:
        regions = _without_nucleus(cover, protein)
    references = [channel(role) for role in REFERENCES if role in roles]
    return View(protein, references, [cover, *(region * cover for region in regions)])


def _distance_to_outside(inside: np.ndarray) -> Image:
    """In nuclear diameters, at most 2."""
    pixels = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(pixels / DIAMETER, 2)


def _depth(cover: Image) -> Image:
    return _distance_to_outside(np.pad(cover > 0.499, 1))[1:-1, 1:-1]


def _ramp(values: Image, start: float, end: float) -> Image:
    """0 at `start`, 1 at `end`. Soft borders keep a slightly wrong mask from mattering."""
    return np.clip((values - start) / (end - start), 0, 1)


def _around_nucleus(cover: Image, nucleus: Image) -> list[Image]:
    inside = nucleus > 0.499
    away = _distance_to_outside(~inside) - _distance_to_outside(inside)
    interior = _ramp(away, -0.04, -0.12)
    outside = _ramp(away, 0.02, 0.1)
    far = _ramp(away, 0.2, 0.4)
    edge = outside * _ramp(_depth(cover), 0.18, 0.06)
    return [interior, 1 - interior - outside, (outside - far) * (1 - edge), far * (1 - edge), edge]


def _without_nucleus(cover: Image, protein: Image) -> list[Image]:
    """Rings of the mask's distance map, and where the protein is above and below its mean."""
    bright = _ramp(blur(protein, 3) / (blur(cover, 3) + 1e-6), 0.8, 1.6)
    depth = _depth(cover)
    depth /= max(float((depth * cover).sum() / cover.sum()), 1e-6)
    centre, edge = _ramp(depth, 1.2, 1.8), _ramp(depth, 0.7, 0.3)
    return [bright, 1 - bright, centre, 1 - centre - edge, edge]
