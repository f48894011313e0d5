"""From a network's maps to labelled nuclei."""

import cv2
import numpy as np

from protloc.core.field import Labels, Mask
from protloc.core.filters import gaussian, weighted_median
from protloc.core.labels import components, keep_objects, object_means, on_frame, pixels_in
from protloc.segmentation.network import Maps
from protloc.segmentation.watershed import watershed

#: The inner pixels of a nucleus vote for its centre, which needs this many votes a pixel.
VOTES = 1.5
#: An object under this share of the typical area is a speck, unless its mean cover is this high.
SPECK, CERTAIN = 0.28, 0.9


def label_nuclei(maps: Maps, least_cover: float, shape: tuple[int, ...]) -> Labels:
    """The objects of higher mean cover, from 1, at the size of the image that the maps are of."""
    mask = maps.cover > 0.5
    labels = watershed(maps.depth, _seeds(maps, mask), mask)
    (ids, covers), count = pixels_in(labels > 0, labels, maps.cover), labels.max() + 1
    cover, area = object_means(ids, covers, count), np.bincount(ids, minlength=count)
    keep = cover > least_cover
    speck = (area < SPECK * weighted_median(area, area * keep)) & ~on_frame(labels)
    return _resize(keep_objects(labels, keep & (~speck | (cover > CERTAIN))), maps, shape)


def _seeds(maps: Maps, mask: Mask) -> Labels:
    """Pixels that point to the same centre share a label."""
    height, width = mask.shape
    y, x = np.divmod(np.flatnonzero(mask & (maps.depth > 0)), width)
    down, right = (cv2.resize(plane, None, fx=2, fy=2)[y, x] for plane in maps.way)
    rows, columns = np.rint(y + down).clip(0, height - 1), np.rint(x + right).clip(0, width - 1)
    centres = (rows * width + columns).astype(int)
    votes = np.zeros(mask.shape, np.float32)
    np.add.at(votes.ravel(), centres, np.float32(1))
    votes = gaussian(votes, 1)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[y, x] = components(votes > VOTES).ravel()[centres]
    return seeds if seeds.any() else components(mask)


def _resize(labels: Labels, maps: Maps, shape: tuple[int, ...]) -> Labels:
    """The interpolated cover places outlines between the network's pixels."""
    if labels.shape == shape:
        return labels
    beside = cv2.dilate(labels.astype(np.float32), None).astype(np.int32)
    wider = np.where(labels > 0, labels, beside)
    cover = maps.cover * ((labels > 0) | (maps.cover <= 0.5))
    result = cv2.resize(wider, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    result *= cv2.resize(cover, shape[::-1]) > 0.5
    return result
