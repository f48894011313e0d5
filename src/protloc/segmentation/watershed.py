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
    height, mask = np.ascontiguousarray(height, np.float32), np.ascontiguousarray(mask)
    bottom, top, *_ = cv2.minMaxLoc(height, mask.view(np.uint8))
    step = np.float32((LEVELS - 1) / max(top - bottom, 1e-20))
    labels = np.multiply(seeds, mask, dtype=np.int32, casting="unsafe", order="C")
    waiting = np.full(np.add(labels.shape, 2), -1, np.int16)
    _find_levels(height, np.float32(top), step, mask & (labels == 0), waiting)
    labels = cv2.copyMakeBorder(labels, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    links = np.empty(labels.size + LEVELS, np.uint32)
    ends = np.arange(labels.size, len(links), dtype=np.uint32)
    _flood(waiting.ravel(), labels.ravel(), np.uint32(labels.shape[1]), links, ends)
    return labels[1:-1, 1:-1].copy()


@kernel(nogil=True)
def _find_levels(
    height: np.ndarray, top: float, step: float, free: Mask, waiting: np.ndarray
) -> None:
    """Each free pixel's level from the top, and -1 for the others. `waiting` has a frame."""
    for y in range(len(height)):
        for x in range(height.shape[1]):
            level = np.int16(np.int32((top - height[y, x]) * step))
            waiting[y + 1, x + 1] = level if free[y, x] else -1


@kernel(nogil=True)
def _flood(
    waiting: np.ndarray, labels: np.ndarray, width: int, links: np.ndarray, ends: np.ndarray
) -> None:
    """Each level's queue is a linked list that starts at a spare link and stops at its end."""
    # Unsigned, since Numba tests every signed index for being negative.
    one, size = np.uint64(1), np.uint64(len(labels))
    for seed in range(np.uint64(width), size - width):
        # The sign is set only if no neighbour waits.
        around = waiting[seed - width] & waiting[seed + width]
        if labels[seed] > 0 and around & waiting[seed - one] & waiting[seed + one] >= 0:
            links[ends[0]] = seed
            ends[0] = seed
    for level in range(len(ends)):
        pixel = size + np.uint64(level)
        while pixel != ends[level]:
            pixel = np.uint64(links[pixel])
            for beside in (pixel - width, pixel - one, pixel + one, pixel + width):
                if waiting[beside] >= 0:
                    queue = np.uint64(waiting[beside] if waiting[beside] > level else level)
                    labels[beside], waiting[beside] = labels[pixel], -1
                    links[ends[queue]] = beside
                    ends[queue] = beside
