"""A watershed on a bucket queue, several times faster than scikit-image's heap."""

import cv2
import numpy as np

from protloc.core.field import Labels, Mask
from protloc.core.kernels import kernel

LEVELS = 2048


def watershed(height: np.ndarray, seeds: Labels, mask: Mask) -> Labels:
    """Grow the seeds downhill through the mask (Meyer 1994). What they cannot reach stays 0."""
    if not mask.any():
        return np.zeros_like(seeds)
    height = np.ascontiguousarray(height, np.float32)
    bottom, top, *_ = cv2.minMaxLoc(height, mask.view(np.uint8))
    levels = (top - height) * ((LEVELS - 1) / max(top - bottom, 1e-20))
    levels = _framed(levels.clip(0, LEVELS - 1, out=levels).astype(np.int16), 0)
    labels = _framed((seeds.astype(np.int32, copy=False) + 1) * mask - 1, -1)
    links = np.empty(labels.size + LEVELS, np.int32)
    ends = np.arange(labels.size, len(links), dtype=np.int32)
    _flood(levels.ravel(), labels.ravel(), labels.shape[1], links, ends)
    return np.maximum(labels[1:-1, 1:-1], 0)


def _framed(image: np.ndarray, value: int) -> np.ndarray:
    return cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=value)


@kernel(nogil=True)
def _flood(
    levels: np.ndarray, labels: np.ndarray, width: int, links: np.ndarray, ends: np.ndarray
) -> None:
    """Each level's queue is a linked list that starts at a spare link and stops at its end."""
    for pixel in range(len(labels)):
        if labels[pixel] > 0 and not (
            labels[pixel - width]
            and labels[pixel - 1]
            and labels[pixel + 1]
            and labels[pixel + width]
        ):
            links[ends[0]] = pixel
            ends[0] = pixel
    for level in range(len(ends)):
        pixel = len(labels) + level
        while pixel != ends[level]:
            pixel = links[pixel]
            for beside in (pixel - width, pixel - 1, pixel + 1, pixel + width):
                if labels[beside] == 0:
                    labels[beside] = labels[pixel]
                    queue = levels[beside] if levels[beside] > level else level
                    links[ends[queue]] = beside
                    ends[queue] = beside
