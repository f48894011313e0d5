"""A labelled image that training crops are cut from."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from protloc.core.field import Labels

#: The label of pixels that may or may not be a nucleus, and of those beyond the frame.
UNKNOWN, OUTSIDE = -1, -2


@dataclass
class Scene:
    """`planes` is (Y, X, 2).

    For a DNA stain they are the stain and a cytoplasm that may be added to it, each about 1
    where it is typical. For tissue they are the optical densities of haematoxylin and DAB.
    """

    planes: np.ndarray
    labels: Labels
    #: Of each id, and of a typical nucleus, in pixels.
    diameters: np.ndarray = field(init=False)
    diameter: float = field(init=False)
    pyramid: list[np.ndarray] = field(init=False)

    def __post_init__(self) -> None:
        self.labels = self.labels.astype(np.int16)
        self.diameters = diameters_of(self.labels)
        self.diameter = median_diameter(self.labels)
        self.pyramid = [self.planes]
        while min(self.pyramid[-1].shape[:2]) >= 32:
            half = cv2.resize(self.pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self.pyramid.append(half)


def diameters_of(labels: Labels) -> np.ndarray:
    return 2 * np.sqrt(np.bincount(labels[labels > 0], minlength=2) / np.pi)


def median_diameter(labels: Labels) -> float:
    """Weighted by diameter, so that specks count for little."""
    ordered = np.sort(diameters_of(labels))
    below = ordered.cumsum()
    return float(ordered[below.searchsorted(below[-1] / 2)]) or 20.0
