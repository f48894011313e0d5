"""Perner's texture descriptor, which treats each band of grey levels as a Boolean random set."""

from collections.abc import Collection

import cv2
import numpy as np
from skimage.measure import label

from protloc.core.cells import Crop
from protloc.core.field import Mask, Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.grey_levels import quantise, unit_levels

BANDS = 12
#: The bands cover this many standard deviations around the cell's mean.
SPAN = 6.0
#: The largest areas, in pixels, of small and of medium objects.
SIZE_LIMITS = (4, 32)
MEASURES = (
    "density",
    "log_count",
    *(f"{name}_{s}" for name in ("log_area", "log_contour", "shape") for s in ("mean", "sd")),
    "small",
    "medium",
    "large",
)


class RandomSets(CellwiseFeatureSet):
    """The objects that each of 12 grey intervals forms inside the cell's Otsu mask."""

    name = "random-sets"

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        bands = (f"random_sets_{band + 1}_{each}" for band in range(BANDS) for each in MEASURES)
        return ("random_sets_cover", *bands)

    def measure_one(self, crop: Crop) -> np.ndarray:
        levels = unit_levels(crop)
        cell = otsu_mask(levels, crop.mask)
        inside = levels[cell]
        normalised = 0.5 + (levels - inside.mean()) / (SPAN * max(inside.std(), 1e-5))
        bands = np.where(cell, quantise(normalised, BANDS) + 1, 0)
        return np.concatenate([[cell.sum() / crop.mask.sum()], describe_bands(bands).ravel()])


def otsu_mask(levels: np.ndarray, mask: Mask) -> Mask:
    """The stained part of the mask, with gaps closed and specks dropped; all of it if none is."""
    image = quantise(levels, 256)
    threshold = cv2.threshold(image[mask][None], 0, 1, cv2.THRESH_OTSU)[0]
    stained = ((image > threshold) & mask).astype(np.uint8)
    for operation, size in ((cv2.MORPH_CLOSE, 5), (cv2.MORPH_OPEN, 3)):
        element = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
        stained = cv2.morphologyEx(stained, operation, element)
    cell = (stained > 0) & mask
    return cell if cell.any() else mask


def describe_bands(bands: np.ndarray) -> np.ndarray:
    """`MEASURES` for each band of an image that holds band numbers from 1, and 0 outside.

    A contour's length is the number of pixel edges on it. The shape factor is 1 for a square.
    """
    objects = label(bands, connectivity=2)
    area = np.bincount(objects.ravel())
    joins = np.concatenate(
        [
            objects[1:][objects[1:] == objects[:-1]],
            objects[:, 1:][objects[:, 1:] == objects[:, :-1]],
        ]
    )
    contour = (4 * area - 2 * np.bincount(joins, minlength=len(area)))[1:]
    band_of = np.zeros(len(area), int)
    band_of[objects] = bands
    area, band_of = area[1:], band_of[1:] - 1
    count = np.bincount(band_of, minlength=BANDS)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(band_of, values, BANDS) / np.maximum(count, 1)

    def moments(values: np.ndarray) -> list[np.ndarray]:
        return [mean(values), np.sqrt(mean((values - mean(values)[band_of]) ** 2))]

    size = np.searchsorted(SIZE_LIMITS, area)
    return np.column_stack(
        [
            np.bincount(band_of, area, BANDS) / area.sum(),
            # Logarithms, or one huge object would set a feature's range.
            *np.log1p([count, *moments(area), *moments(contour)]),
            *moments(16 * area / contour**2),
            *(mean(size == each) for each in range(len(SIZE_LIMITS) + 1)),
        ]
    )
