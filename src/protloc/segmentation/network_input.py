"""What the nucleus networks are shown. Training and inference share these steps."""

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.core.filters import soft_root

#: The background is judged on blocks of this side, in a square of this many blocks.
BLOCK, BLOCKS = 4, 17


def subtract_floor(image: Image) -> Image:
    """The image above its local background: free of offset, uneven light and a well's edge."""
    height, width = image.shape
    padded = cv2.copyMakeBorder(image, 0, -height % BLOCK, 0, -width % BLOCK, cv2.BORDER_REFLECT)
    blocks = cv2.resize(padded, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)
    floor = cv2.morphologyEx(blocks, cv2.MORPH_OPEN, np.ones((BLOCKS, BLOCKS), np.uint8))
    return image - cv2.resize(floor, padded.shape[::-1])[:height, :width]


def guess_contrast(relief: Image) -> float:
    """A first guess at how far nuclei stand above the floor, before any is found."""
    rank = int(0.998 * (relief.size - 1))
    return float(np.partition(relief.ravel(), rank)[rank]) / 2


def dna_input(relief: Image, contrast: float) -> np.ndarray:
    """One plane, compressed so that dim nuclei still show beside very bright debris."""
    return _compress(relief * np.float32(3 / contrast if contrast > 0 else 0))[None]


def tissue_input(haematoxylin: Image, dab: Image) -> np.ndarray:
    """Two planes. Optical densities need no scaling: they are relative to the glass."""
    return _compress(np.stack([haematoxylin, dab]) * np.float32(6))


def _compress(values: np.ndarray) -> np.ndarray:
    return soft_root(np.minimum(values, 100)) * np.float32(0.7)
