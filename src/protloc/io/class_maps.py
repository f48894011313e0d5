"""Telling a map of classes, such as cytoplasm and nucleus, from a label image of objects."""

import cv2
import numpy as np

#: Large masks are judged on evenly spaced lines, at most this many in each direction.
MOST_LINES = 1000
#: No map of classes has more values than this, besides its background.
MOST_CLASSES = 6
#: The share of a class's outline along which it meets the class around it.
ENCLOSED = 0.7
#: Values that cover this many separate patches each, on average, are not ids.
MANY_PATCHES = 3


def spacing(mask: np.ndarray) -> int:
    return -(-max(mask.shape) // MOST_LINES)


def has_nested_values(mask: np.ndarray) -> bool:
    """Whether one of a few values lies inside another, as nuclei in cytoplasm or cells in borders.

    Neighbouring cells share only a part of their outlines.
    """
    step = spacing(mask)
    # Whole lines, so that a border one pixel wide is not stepped over.
    lines = [np.pad(each[::step], ((0, 0), (1, 1))).ravel() for each in (mask, mask.T)]
    line = np.concatenate(lines)
    changes = np.flatnonzero(line[1:] != line[:-1])
    own, other = np.r_[line[changes], line[changes + 1]], np.r_[line[changes + 1], line[changes]]
    values = np.unique(own[own > 0])
    if len(values) > MOST_CLASSES:
        return False
    outlines = [other[own == value] for value in values]
    # A stray pixel that the brush left inside a cell is no class.
    least = 0.05 * max(map(len, outlines), default=0)
    return any(
        np.mean(outline == value) >= ENCLOSED
        for outline in outlines
        if len(outline) >= least
        for value in values
    )


def has_repeated_values(mask: np.ndarray) -> bool:
    """Whether most of the mask is a few values in many patches. A split id is not enough."""
    step = spacing(mask)
    sample = mask[::step, ::step]
    values, areas = np.unique(sample[sample > 0], return_counts=True)
    common = areas >= 0.1 * areas.sum()
    if len(values) < 2 or areas[common].sum() < 0.5 * areas.sum():
        return False
    patches = [_patches(sample == value) for value in values[common]]
    return bool(np.median(patches) >= MANY_PATCHES)


def _patches(mask: np.ndarray) -> int:
    """How many there are, without the crumbs beside a far larger one."""
    areas = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return int(np.count_nonzero(areas >= 0.1 * areas.max()))
