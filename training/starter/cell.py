"""A real cell, as material for simulated fields.

Lengths in this package are in pixels of cells whose nuclei are about `DIAMETER` across.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from protloc.core.field import Image, Mask

DIAMETER = 66


def blur(image: np.ndarray, sigma: float) -> Image:
    side = 2 * int(2.5 * sigma + 1) + 1
    return cv2.GaussianBlur(np.asarray(image, np.float32), (side, side), sigma)


def distance_to_outside(mask: Mask) -> Image:
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


@dataclass(frozen=True)
class Cell:
    """Four stains, each about 1 where it is bright, and two outlines."""

    protein: Image
    dna: Image
    tubulin: Image
    reticulum: Image
    body: Mask
    nucleus: Mask

    @cached_property
    def cytoplasm(self) -> Mask:
        return self.body & ~self.nucleus

    @cached_property
    def depth(self) -> Image:
        """The distance from the cell's edge."""
        return distance_to_outside(self.body)

    @cached_property
    def away(self) -> Image:
        """The distance from the nucleus's edge, negative inside it."""
        outside = cv2.distanceTransform((~self.nucleus).view(np.uint8), cv2.DIST_L2, 3)
        return outside - distance_to_outside(self.nucleus)

    @cached_property
    def centre(self) -> np.ndarray:
        """The nucleus's x and y."""
        moments = cv2.moments(self.nucleus.view(np.uint8))
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"]
