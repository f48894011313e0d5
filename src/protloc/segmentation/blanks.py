"""Parts of an image that the microscope did not record: blanked surroundings and scale bars."""

import cv2
import numpy as np

from protloc.core.field import Field, Image, Mask
from protloc.core.filters import disc, pixel_noise

ROW_STRIDE = 7


def fluorescence(field: Field) -> list[Image]:
    return [image for role, image in field.channels.items() if role != "brightfield"]


def recorded_area(field: Field) -> Mask | None:
    """The real pixels of an image that was masked or padded with zeros; None for any other.

    Blanking is told from a black background in that it is solid, is the same in all channels, and
    ends in a step that is higher than the noise beside it.
    """
    images = fluorescence(field)
    # A sample settles most images, whose channels are not black in the same places.
    sampled = [np.count_nonzero(image[::ROW_STRIDE] > 0) for image in images]
    if not images or min(sampled) < 0.9 * max(sampled) - images[0].shape[1]:
        return None
    if any(image.min() != 0 for image in images):
        return None
    lit = [image > 0 for image in images]
    real = np.logical_or.reduce(lit)
    count = np.count_nonzero(real)
    if not 0 < count < 0.99 * real.size or min(map(np.count_nonzero, lit)) < 0.98 * count:
        return None
    rim = real & (cv2.erode(real.view(np.uint8), disc(2)) == 0)
    if np.count_nonzero(rim) > 0.7 * count:
        return None
    outermost = real & (cv2.erode(real.view(np.uint8), disc(1)) == 0)
    stepped = (0 < 2 * pixel_noise(image, rim) < np.median(image[outermost]) for image in images)
    return real if any(stepped) else None


def is_cut_out(real: Mask, scale: float) -> bool:
    """Whether the recorded pieces are the size of cells, and so show no background."""
    stats = cv2.connectedComponentsWithStats(real.view(np.uint8))[2]
    return bool(stats[1:, cv2.CC_STAT_AREA].max() < 30 * scale**2)


def scale_bars(field: Field) -> list[tuple[slice, slice]]:
    """Boxes around long, solid rectangles that are white in every channel."""
    images = fluorescence(field)
    if len(images) < 2:
        return []
    white = np.ones(field.shape, bool)
    for image in images:
        white &= image > 0.8 * image.max()
        if not white.any():
            return []
    found = []
    for contour in cv2.findContours(white.view(np.uint8), cv2.RETR_EXTERNAL, 2)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        long = max(width, height) >= max(20, 5 * min(width, height))
        if long and white[y : y + height, x : x + width].mean() > 0.9:
            found.append(np.s_[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3])
    return found
