"""Operations on label images."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from protloc.core.field import LARGE_PIXELS, Image, Labels, Mask
from protloc.core.filters import frame_of, gaussian, weighted_median
from protloc.core.kernels import kernel

Box = tuple[slice, slice]
#: Each pixel but the first, and the one before it: down the columns and along the rows.
NEIGHBOURS: tuple[tuple[Any, Any], ...] = (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])


def boxes(labels: Labels) -> Iterator[tuple[int, Box]]:
    """Each id, in ascending order, with its bounding box."""
    if (highest := labels.max()) <= labels.size:
        ids: np.ndarray = np.arange(highest + 1)
    else:  # Ids such as 2,000,000,001 would each cost a line for every id below them.
        ids = np.union1d(labels, [0])
        labels = ids.searchsorted(labels).astype(np.int32)
    bounds = np.zeros((len(ids), 4), np.uint64)
    _find_bounds(
        np.ascontiguousarray(labels, labels.dtype if labels.size > LARGE_PIXELS else np.int32),
        bounds,
    )
    found = bounds[:, 1] > 0
    for i, (top, bottom, left, right) in zip(
        ids[found].tolist(), bounds[found].tolist(), strict=True
    ):
        yield i, (slice(top, bottom), slice(left, right))


@kernel(nogil=True)
def _find_bounds(labels: Labels, bounds: np.ndarray) -> None:
    """Fill in each id's top, bottom, left and right, a run of equal pixels at a time."""
    # Unsigned, since Numba tests every signed index for being negative.
    one, width = np.uint64(1), np.uint64(labels.shape[1])
    for y in range(len(labels)):
        line, end = labels[y], np.uint64(0)
        while end < width:
            start, i = end, line[end]
            while end < width and line[end] == i:
                end += one
            if i > 0:
                if bounds[i, 1] == 0:
                    bounds[i, 0], bounds[i, 2] = y, start
                bounds[i, 1] = y + 1
                bounds[i, 2], bounds[i, 3] = min(bounds[i, 2], start), max(bounds[i, 3], end)


def compact(labels: np.ndarray) -> Labels:
    """As 32-bit labels or, where that halves the memory of a large field, as 16-bit ones."""
    if labels.size > LARGE_PIXELS and labels.max() < 2**16 - 2:
        return labels.astype(np.uint16, copy=False)
    return (
        labels.view(np.int32) if labels.dtype == np.uint32 else labels.astype(np.int32, copy=False)
    )


def pad_box(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    rows, columns = box
    return (
        slice(max(rows.start - margin, 0), min(rows.stop + margin, shape[0])),
        slice(max(columns.start - margin, 0), min(columns.stop + margin, shape[1])),
    )


def components(mask: Mask) -> Labels:
    return cv2.connectedComponents(mask.astype(np.uint8), connectivity=8)[1]


def diameter_of(area: float | np.integer) -> float:
    return 2 * math.sqrt(area / math.pi)


def typical_diameter(labels: Labels) -> float | None:
    """The median diameter, with little weight on specks and on objects cut by the frame."""
    sizes, weights = [], []
    for i, box in boxes(labels):
        sizes.append(diameter_of(np.count_nonzero(labels[box] == i)))
        weights.append(sizes[-1] * (0.1 if touches_frame(box, labels.shape) else 1))
    return weighted_median(np.array(sizes), np.array(weights)) if sizes else None


def touches_frame(box: Box, shape: tuple[int, ...]) -> bool:
    rows, columns = box
    return 0 in (rows.start, columns.start, rows.stop - shape[0], columns.stop - shape[1])


def on_frame(labels: Labels) -> np.ndarray:
    """For each id from 0, whether the frame cuts its object."""
    cut = np.zeros(labels.max() + 1, bool)
    cut[frame_of(labels)] = True
    return cut


def outlines(labels: np.ndarray) -> Mask:
    """The pixels that have another label above, below or beside them."""
    found = np.zeros(labels.shape, bool)
    for one, other in NEIGHBOURS:
        differs = labels[one] != labels[other]
        found[one] |= differs
        found[other] |= differs
    return found


def pixels_in(mask: Mask, *images: np.ndarray) -> list[np.ndarray]:
    """`image[mask]` of each, in a third of the time."""
    chosen = np.flatnonzero(mask)
    return [image.take(chosen) for image in images]


def object_means(
    labels: np.ndarray, image: np.ndarray, count: int, where: Mask | None = None
) -> np.ndarray:
    """The image's mean under each of the ids 0 to `count` - 1; 0 for those that are absent."""
    if where is not None:
        labels, image = pixels_in(where, labels, image)
    ids = labels.ravel().astype(np.intp, copy=False)
    return np.bincount(ids, image.ravel(), count) / np.maximum(np.bincount(ids, None, count), 1)


def keep_objects(labels: Labels, keep: np.ndarray) -> Labels:
    """The objects for whose ids `keep` is true, numbered from 1."""
    keep = keep & (np.arange(len(keep)) > 0)
    return (np.cumsum(keep) * keep).astype(np.int32).take(labels)


def local_maxima(image: Image, radius: int, where: Mask) -> Labels:
    highest = cv2.dilate(image, np.ones((2 * radius + 1,) * 2, np.uint8))
    return components((image >= highest) & where)


def nearest_objects(labels: Labels) -> tuple[Labels, Image]:
    """For each pixel, the nearest object and the distance to it."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.append(np.int32(0), labels.take(np.flatnonzero(labels > 0))).take(nearest), distance


def resize_labels(labels: Labels, shape: tuple[int, ...]) -> Labels:
    """Labels at another size, with smooth outlines where they are enlarged."""
    if shape[0] <= labels.shape[0]:
        return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    result = np.zeros(shape, np.int32)
    zoom_y, zoom_x = np.divide(shape, labels.shape)
    for i, box in boxes(labels):
        rows, columns = box = pad_box(box, 1, labels.shape)
        top, bottom = round(rows.start * zoom_y), round(rows.stop * zoom_y)
        left, right = round(columns.start * zoom_x), round(columns.stop * zoom_x)
        back = [
            [1 / zoom_x, 0, (left + 0.5) / zoom_x - 0.5 - columns.start],
            [0, 1 / zoom_y, (top + 0.5) / zoom_y - 0.5 - rows.start],
        ]
        cover = cv2.warpAffine(
            gaussian(labels[box] == i, 0.7),
            np.array(back),
            (right - left, bottom - top),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        result[top:bottom, left:right][cover > 0.48 * cover.max()] = i
    return result


def object_quantiles(ids: np.ndarray, values: np.ndarray, count: int, share: float) -> np.ndarray:
    """The lower quantile of the values of each id below `count`; NaN for an id with none."""
    # Whole numbers that sort by id and then by value take a tenth of `np.lexsort`'s time.
    keys = (ids.astype(np.int64) << 32) + _ordinals(np.asarray(values, np.float32).view(np.int32))
    keys.sort()
    ends = keys.searchsorted((np.arange(count + 1) << 32) - 2**31)
    sizes, found = np.diff(ends), np.full(count, np.nan, np.float32)
    chosen = (ends[:-1] + (share * (sizes - 1)).astype(int))[sizes > 0]
    found[sizes > 0] = _ordinals(keys[chosen].astype(np.int32)).view(np.float32)
    return found


def _ordinals(bits: np.ndarray) -> np.ndarray:
    """From the bits of floats to integers in the same order, and back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def object_medians(ids: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The lower median of the values of each id below `count`; 0 for an id with none."""
    return np.nan_to_num(object_quantiles(ids, values, count, 0.5)).astype(values.dtype)
