"""The object and skeleton features of Boland and Murphy (2001) and Murphy et al. (2003).

An object is a patch of pixels above a threshold that touch at a side or a corner. Counts, sizes
and distances span orders of magnitude, so those named `log_` are log(1 + x).
"""

import cv2
import numpy as np

from protloc.core.field import Mask

OBJECTS = (
    *("log_count", "log_holes", "log_mean_size", "log_size_variance", "log_size_ratio"),
    *("log_mean_distance", "log_distance_variance", "log_distance_ratio", "signal_share"),
)
SKELETON = ("log_length", "hull_share", "area_share", "signal_share", "branch_share")


def object_features(grey: np.ndarray, objects: Mask) -> np.ndarray:
    """`OBJECTS`. Distances run from each object's centre of fluorescence to the whole image's."""
    if not objects.any():
        return np.zeros(len(OBJECTS))
    owner, (y, x), signal = _owners(objects), np.nonzero(objects), grey[objects].astype(float)
    sizes, amounts = np.bincount(owner), np.bincount(owner, signal)
    whole = cv2.moments(grey)
    distances = np.hypot(
        np.bincount(owner, signal * y) / amounts - whole["m01"] / whole["m00"],
        np.bincount(owner, signal * x) / amounts - whole["m10"] / whole["m00"],
    )
    # One label is the objects' own, and one the surroundings'.
    holes = cv2.connectedComponents((~np.pad(objects, 1)).view(np.uint8), connectivity=4)[0] - 2
    unbounded = (
        *(len(sizes), holes, sizes.mean(), sizes.var(), sizes.max() / sizes.min()),
        *(distances.mean(), distances.var(), distances.max() / max(distances.min(), 1)),
    )
    return np.array([*np.log1p(unbounded), signal.sum() / whole["m00"]])


def skeleton_features(grey: np.ndarray, objects: Mask) -> np.ndarray:
    """`SKELETON`, each averaged over the objects but the last, which is of all skeletons."""
    from skimage.morphology import skeletonize

    if not objects.any():
        return np.zeros(len(SKELETON))
    skeleton, owner = skeletonize(objects), _owners(objects)
    on_skeleton, signal = skeleton[objects], grey[objects].astype(float)
    lengths = np.bincount(owner, on_skeleton)
    in_order = np.argwhere(skeleton)[np.argsort(owner[on_skeleton])].astype(np.int32)
    hulls = [_hull_area(each) for each in np.split(in_order, np.cumsum(lengths[:-1], dtype=int))]
    around = cv2.boxFilter(
        skeleton.view(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    return np.array(
        [
            np.log1p(lengths.mean()),
            np.mean(lengths / hulls),
            np.mean(lengths / np.bincount(owner)),
            np.mean(np.bincount(owner, signal * on_skeleton) / np.bincount(owner, signal)),
            np.mean(around[skeleton] > 3),
        ]
    )


def _owners(objects: Mask) -> np.ndarray:
    """The number, from 0, of each object pixel's object."""
    return cv2.connectedComponents(objects.view(np.uint8), connectivity=8)[1][objects] - 1


def _hull_area(pixels: np.ndarray) -> float:
    """How many pixels their convex hull holds, by Pick's theorem."""
    if len(pixels) < 3:
        return max(len(pixels), 1)
    hull = cv2.convexHull(pixels).reshape(-1, 2)
    on_outline = np.gcd.reduce(hull - np.roll(hull, 1, axis=0), axis=1).sum()
    return cv2.contourArea(hull) + on_outline / 2 + 1
