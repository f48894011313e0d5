"""A cell as the image that SubCell's publishers give it."""

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image, Role
from protloc.core.resampling import resize
from protloc.features.compartments import MIN_SCALE
from protloc.segmentation.whole_image import NUCLEUS_UM

CHANNELS: tuple[Role, ...] = ("nucleus", "protein")
SIDE, PIXEL_UM = 640, 0.0800885
#: A typical nucleus's diameter in the network's pixels.
SCALE = NUCLEUS_UM / PIXEL_UM
#: The mask is grown by a square of this side, which spares the cell's edge.
DILATION = 7


def prepare(crop: Crop) -> Image:
    """DNA and protein in `SIDE` x `SIDE` pixels around the middle of the cell, black outside it.

    A larger cell is cut off. One factor brings both channels between 0 and 1, so a protein that
    is much dimmer than the DNA stays dim.
    """
    left, top, width, height = cv2.boundingRect(crop.mask.astype(np.uint8))
    side = round(SIDE * max(crop.scale, MIN_SCALE) / SCALE)
    corner = top + (height - side) // 2, left + (width - side) // 2
    cover, *planes = (
        resize(_window(plane, corner, side), (SIDE, SIDE))
        for plane in (crop.mask, *(crop.channels[role] for role in CHANNELS))
    )
    mask = cv2.dilate((cover >= 0.5).astype(np.uint8), np.ones((DILATION, DILATION), np.uint8))
    # Noise below the background would otherwise turn the black around the cell grey.
    image = np.maximum(planes, 0) * mask
    image -= image.min()
    return image / (image.max() or 1)


def _window(plane: np.ndarray, corner: tuple[int, int], side: int) -> Image:
    """A square of the plane, with zeros where it reaches beyond it."""
    top, left = corner
    part = plane[max(top, 0) : top + side, max(left, 0) : left + side]
    window = np.zeros((side, side), np.float32)
    window[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return window
