"""Pattern spectra (Maragos 1989): how much of the signal lies in structures of each size."""

from collections.abc import Collection

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Mask, Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.grey_levels import quantise, unit_levels

#: Radii in pixels, for bright structures and for the dark gaps between them.
BRIGHT = (1, 2, 3, 5, 8, 12, 18, 27)
DARK = (1, 3, 8, 18)
#: Taken in turn, they grow an octagon.
STEPS = tuple(cv2.getStructuringElement(s, (3, 3)) for s in (cv2.MORPH_CROSS, cv2.MORPH_RECT))


class Spectra(CellwiseFeatureSet):
    """What each larger opening removes, as a share of the signal, and what each closing fills."""

    name = "spectra"

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return (*(f"spectra_bright_{r}" for r in BRIGHT), *(f"spectra_dark_{r}" for r in DARK))

    def measure_one(self, crop: Crop) -> np.ndarray:
        image = quantise(unit_levels(crop), 256)
        signal = float(image[crop.mask].sum())
        removed = _spectrum(image, crop.mask, BRIGHT)
        filled = _spectrum(255 - image, crop.mask, DARK)
        return np.concatenate([removed / max(signal, 1), filled / max(signal + filled.sum(), 1)])


def _spectrum(image: np.ndarray, mask: Mask, radii: tuple[int, ...]) -> np.ndarray:
    """The volume lost between successive openings. Pixels outside the mask are ignored."""
    inside = mask.astype(np.uint8) * np.uint8(255)
    eroded = image | ~inside
    volumes = [cv2.sumElems(image & inside)[0]]
    for radius in range(1, radii[-1] + 1):
        eroded = cv2.erode(eroded, STEPS[(radius - 1) % 2])
        if radius in radii:
            opened = eroded & inside
            for step in range(radius):
                opened = cv2.dilate(opened, STEPS[step % 2])
            volumes.append(cv2.sumElems(opened & inside)[0])
    return -np.diff(volumes)
