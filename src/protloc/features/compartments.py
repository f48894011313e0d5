"""A cell redrawn at a standard magnification, with soft maps of its compartments."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise, product
from math import ceil

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image, Role
from protloc.core.kernels import kernel
from protloc.core.resampling import resize

#: Nuclei of fewer pixels show no pattern, however much they are enlarged.
MIN_SCALE = 4
#: These bound the time and memory that a huge field of tiny cells can take.
TILE_SIDE, MAX_TILES = 16, 9
REFERENCES: tuple[Role, ...] = ("nucleus", "body", "reference")
#: The share of the whole cell in every region's means, so that an empty region takes the cell's.
BORROWED = 1e-3
#: How many of `region_names` are wide enough for coarse or unstable statistics.
LARGE = 3
#: Empty rows below each plane of a stack, so that one call blurs them all and none mix.
GAP = 10


def region_names(roles: Collection[Role]) -> tuple[str, ...]:
    """The whole cell, its two large parts, and three narrow ones."""
    if "nucleus" in roles:
        return "cell", "nucleus", "cytoplasm", "rim", "perinuclear", "edge"
    return "cell", "bright", "dim", "centre", "middle", "edge"


@dataclass(frozen=True)
class View:
    """Planes of one size. All are multiplied by `cover`, so they shrink by plain averaging."""

    references: tuple[Role, ...]
    #: The protein, then the references. Each has a mean of 1 in the cell, unless it is blank.
    channels: Image
    #: A plane for each of `region_names`: the share of each pixel that belongs to it.
    regions: Image

    @property
    def cover(self) -> Image:
        return self.regions[0]

    @cached_property
    def areas(self) -> Image:
        return flat(self.regions).sum(axis=1)

    @cached_property
    def weights(self) -> Image:
        """For each region, a flat plane that sums to 1, with a small share of the whole cell."""
        weights = flat(self.regions + BORROWED * self.cover)
        weights *= 1 / (self.areas + BORROWED * self.areas[0])[:, None]
        return weights

    def means(self, rows: Image) -> np.ndarray:
        """Of each flat plane (rows) in each region (columns)."""
        means = np.empty((len(rows), len(self.regions)))
        _dot(rows, self.weights, means)
        return means

    @cached_property
    def stack(self) -> Image:
        """The cover, then the channels, each with a `GAP`."""
        height, width = self.cover.shape
        stack = np.zeros((1 + len(self.channels), height + GAP, width), np.float32)
        stack[0, :height], stack[1:, :height] = self.cover, self.channels
        return stack

    def smooth(self, sigma: float, count: int | None = None) -> Image:
        """The first `count` channels, blurred without mixing in what is outside the cell."""
        stack = self.stack if count is None else self.stack[: 1 + count]
        blurred = blur(stack, sigma)
        positive(flat(blurred))
        return blurred[1:, :-GAP] / (blurred[0, :-GAP] + 1e-6)

    def downsample(self) -> "View":
        return View(self.references, halve(self.channels), halve(self.regions))


def flat(planes: Image) -> Image:
    """Each plane of a stack as a row."""
    return planes.reshape(len(planes), -1)


@kernel(fastmath=True)
def _dot(rows: Image, weights: Image, out: np.ndarray) -> None:
    """`rows @ weights.T`. For so few rows, BLAS spends most of its time on rearranging them."""
    for row in range(len(rows)):
        for region in range(len(weights)):
            total = np.float32(0)
            for i in range(rows.shape[1]):
                total += rows[row, i] * weights[region, i]
            out[row, region] = total


def halve(planes: Image) -> Image:
    """A plane or a stack of them, with even sides."""
    *stack, height, width = planes.shape
    tall = planes.reshape(-1, width)
    small = cv2.resize(tall, (width // 2, len(tall) // 2), interpolation=cv2.INTER_AREA)
    return small.reshape(*stack, height // 2, width // 2)


def blur(planes: Image, sigma: float) -> Image:
    """A plane, or a stack of them that each end in a `GAP`."""
    taps, tall = _gaussian(sigma), planes.reshape(-1, planes.shape[-1])
    tall = cv2.sepFilter2D(tall, -1, taps, taps, borderType=cv2.BORDER_CONSTANT)
    return tall.reshape(planes.shape)


@cache
def _gaussian(sigma: float) -> Image:
    radius = int(2.5 * sigma + 0.5)
    assert radius <= GAP
    return cv2.getGaussianKernel(2 * radius + 1, sigma, cv2.CV_32F)


def positive(image: Image) -> Image:
    """Negative values set to 0, in place, in a third of NumPy's time."""
    return cv2.threshold(image, 0, 0, cv2.THRESH_TOZERO, image)[1]


def ramp(values: Image, start: float, end: float) -> Image:
    """0 at `start`, 1 at `end`. Soft borders keep a slightly wrong mask from mattering."""
    line = values - start
    line *= 1 / (end - start)
    return cv2.threshold(positive(line), 1, 1, cv2.THRESH_TRUNC, line)[1]


def tiles(crop: Crop, nuclei: float = TILE_SIDE) -> list[Crop]:
    """The crop, or if it is over so many `nuclei` across, an even sample of pieces of it."""
    side = nuclei * max(crop.scale, MIN_SCALE)
    if max(crop.mask.shape) <= side:
        return [crop]
    cuts = [np.linspace(0, n, ceil(n / side) + 1).round().astype(int) for n in crop.mask.shape]
    boxes = product(*([slice(*ends) for ends in pairwise(each)] for each in cuts))
    filled = [box for box in boxes if crop.mask[box].any()]
    chosen = np.linspace(0, len(filled) - 1, min(len(filled), MAX_TILES)).round().astype(int)
    return [
        replace(
            crop,
            channels={role: image[box] for role, image in crop.channels.items()},
            mask=crop.mask[box],
            nucleus=None if crop.nucleus is None else crop.nucleus[box],
        )
        for box in (filled[i] for i in chosen)
    ]


def standard_view(crop: Crop, roles: Collection[Role], diameter: int) -> View:
    """The cell alone, zoomed so that `crop.scale` becomes `diameter` pixels."""
    left, top, width, height = cv2.boundingRect(crop.mask.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    zoom = diameter / max(crop.scale, MIN_SCALE)
    # Multiples of 8 halve exactly three times.
    shape = 8 * max(round(height * zoom / 8), 1), 8 * max(round(width * zoom / 8), 1)
    mask = crop.mask[box].astype(np.float32)
    cover = resize(mask, shape)
    references = tuple(role for role in REFERENCES if role in roles)
    channels = np.empty((1 + len(references), *shape), np.float32)
    area = cv2.sumElems(cover)[0]
    for role, plane in zip(("protein", *references), channels, strict=True):
        _scale_to_sum(resize(crop.channels[role][box] * mask, shape), area, plane)
    small = halve(cover)
    if "nucleus" in roles and crop.nucleus is not None:
        nucleus = resize(crop.nucleus[box] & crop.mask[box], small.shape)
        parts = _around_nucleus(small, nucleus, diameter)
    else:
        parts = _without_nucleus(small, halve(channels[0]), diameter)
    regions = np.empty((1 + len(parts), *shape), np.float32)
    regions[0] = cover
    for part, plane in zip(parts, regions[1:], strict=True):
        cv2.resize(part, shape[::-1], plane)
        plane *= cover
    return View(references, channels, regions)


def _scale_to_sum(plane: Image, wanted: float, out: Image) -> None:
    # Noise is left negative, because clipping it would make dim cells look filled.
    total = max(cv2.sumElems(plane)[0], cv2.norm(plane, cv2.NORM_L1) / 2)
    np.multiply(plane, wanted / total if total > 1e-25 else 0, out)


def _distance_to_outside(inside: np.ndarray, diameter: int) -> Image:
    """In nuclear diameters, at most 2, for a plane of half the standard size."""
    pixels = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(pixels, diameter) * (2 / diameter)


def _depth(cover: Image, diameter: int) -> Image:
    framed = cv2.copyMakeBorder(cover, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return _distance_to_outside(framed > 0.499, diameter)[1:-1, 1:-1]


def _around_nucleus(cover: Image, nucleus: Image, diameter: int) -> list[Image]:
    inside = nucleus > 0.499
    away = _distance_to_outside(~inside, diameter) - _distance_to_outside(inside, diameter)
    interior, outside = ramp(away, -0.04, -0.12), ramp(away, 0.03, 0.11)
    edge = outside * ramp(_depth(cover, diameter), 0.2, 0.08)
    perinuclear = (outside - edge) * ramp(away, 0.4, 0.2)
    return [interior, outside, 1 - interior - outside, perinuclear, edge]


def _without_nucleus(cover: Image, protein: Image, diameter: int) -> list[Image]:
    """Where the protein is above and below its mean, and rings of the mask's distance map."""
    bright = ramp(blur(protein, 2) / (blur(cover, 2) + 1e-6), 0.8, 1.6)
    depth = _depth(cover, diameter)
    depth /= max(float((depth * cover).sum() / cover.sum()), 1e-6)
    centre, edge = ramp(depth, 1.2, 1.8), ramp(depth, 0.7, 0.3)
    return [bright, 1 - bright, centre, 1 - centre - edge, edge]
