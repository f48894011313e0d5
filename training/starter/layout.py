"""Where the cells of a scene are, and the real stains that it has.

Lengths in this package are in pixels of cells whose nuclei are about `DIAMETER` across.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from protloc.core.field import Image, Labels, Mask
from protloc.core.labels import object_means
from protloc.core.locations import LabelSet
from training.starter.noise import blur

DIAMETER = 48
SIDE = 384
SHAPE = SIDE, SIDE


def distance_to(mask: np.ndarray) -> Image:
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distance, SIDE)


@dataclass(frozen=True)
class Layout:
    labels: Labels
    nucleus: Mask
    dna: Image
    #: Real stains by role, each about 1 where it is bright.
    stains: dict[str, Image] = field(default_factory=dict)
    #: Those of the real protein.
    locations: LabelSet = frozenset()

    @cached_property
    def count(self) -> int:
        """The length of an array with a value for each cell, and for the glass."""
        return int(self.labels.max()) + 1

    @cached_property
    def body(self) -> Mask:
        return self.labels > 0

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest label around each pixel."""
        labels, cross = self.labels.astype(np.int16), cv2.getStructuringElement(1, (3, 3))
        return cv2.erode(labels, cross), cv2.dilate(labels, cross)

    @cached_property
    def depth(self) -> Image:
        """The distance from the cell's edge."""
        low, high = self._neighbours
        return distance_to((low != high) | ~self.body)

    @cached_property
    def from_contact(self) -> Image:
        """The distance from where two cells touch."""
        low, high = self._neighbours
        return distance_to((low != high) & (low > 0))

    @cached_property
    def away(self) -> Image:
        """The distance from the nucleus's edge, negative inside it."""
        return blur(distance_to(self.nucleus) - distance_to(~self.nucleus), 0.8)

    @cached_property
    def outwardness(self) -> np.ndarray:
        """From 0 at the nucleus to 1 at the cell's edge."""
        away = np.maximum(self.away, 0)
        return away / (away + self.depth + 1)

    @cached_property
    def contour(self) -> np.ndarray:
        """The heading that runs along the nearest edge or nucleus."""
        height = blur(np.minimum(self.depth, np.abs(self.away) + 2), 1.5)
        y, x = (np.asarray(np.gradient(height, axis=axis)) for axis in (0, 1))
        return 0.5 * np.arctan2(blur(2 * x * y, 4), blur(x * x - y * y, 4)) + np.float32(np.pi / 2)

    @cached_property
    def centres(self) -> np.ndarray:
        """Each nucleus's x and y."""
        nuclei, (y, x) = self.labels * self.nucleus, np.indices(SHAPE, np.float32)
        return np.nan_to_num(np.column_stack([object_means(nuclei, v, self.count) for v in (x, y)]))

    @cached_property
    def axes(self) -> np.ndarray:
        """The heading of each cell's long axis."""
        y, x = np.indices(SHAPE, np.float32)
        x, y = x - self.centres[self.labels, 0], y - self.centres[self.labels, 1]
        sine, cosine = (
            object_means(self.labels, v, self.count) for v in (2 * x * y, x * x - y * y)
        )
        return np.nan_to_num(0.5 * np.arctan2(sine, cosine))
