"""Unstained cells in bright-field, phase-contrast and DIC images.

A cell shows either as a patch of texture on a smooth ground or, where cells are packed, as a round
space inside a bright or dark wall. Both readings are tried on every image.
"""

from collections.abc import Callable

import cv2
import numpy as np

from protloc.core.field import Image, Labels, Mask
from protloc.core.filters import (
    close_gaps,
    dilate,
    disc,
    distance_inside,
    erode,
    fill_holes,
    gaussian,
    gradient_magnitude,
    length,
    quantile,
)
from protloc.core.labels import (
    Box,
    boxes,
    components,
    keep_objects,
    nearest_objects,
    object_means,
    on_frame,
    resize_labels,
)
from protloc.core.resampling import rescale, resize
from protloc.core.tiles import busiest_window, stitch_objects
from protloc.segmentation.blob_size import blob_diameter, roundness
from protloc.segmentation.clumps import split_clumps

#: Patches are outlined where a typical one is at most this many pixels across.
PATCH = 50
#: Walls are sought where a typical cell is about this many pixels across.
WALLED = 18
#: Walled cells are preferred if they make up this share of the textured area.
WALLED_SHARE = 0.27


def find_unstained_cells(image: Image) -> Labels:
    """Label the cells from 1."""
    plan = _plan(image) if min(image.shape) >= 12 else None
    if plan is None:
        return np.zeros(image.shape, np.int32)
    size, factor, outline = plan

    def work(tile: Box) -> Labels:
        return resize_labels(outline(rescale(image[tile], factor)), image[tile].shape)

    return stitch_objects(image.shape, size, work)


def _plan(image: Image) -> tuple[float, float, Callable[[Image], Labels]] | None:
    """The cells' size, the zoom at which to outline them, and the function that does."""
    share, sign, factor = max(_wall_trials(busiest_window(image, 700)), default=(0, 1, 1))
    if share > WALLED_SHARE:
        return WALLED / factor, factor, lambda small: _walled_cells(sign * small, _texture(small))
    blob = blob_diameter(_texture(busiest_window(image, 2048)).astype(np.float32))
    if blob is None:
        return None
    diameter = min(blob, PATCH)
    return blob, diameter / blob, lambda small: _patches(small, diameter)


def _texture(image: Image, largest_hole: float = np.inf) -> Mask:
    """Where the image has fine detail well above its quietest part, with enclosed spaces filled."""
    fine = gaussian(image, 0.8)
    detail = gaussian(gradient_magnitude(fine - gaussian(fine, 3)), 1.5)
    quiet = max(
        quantile(detail, 0.15), 1e-5 * float(np.abs(image).max()), 0.01 * float(detail.max())
    )
    busy = detail[detail > 3 * quiet]
    if not busy.size:
        return np.zeros(image.shape, bool)
    mask = detail > max(2.3 * quiet, 0.25 * quantile(busy, 0.75))
    return fill_holes(close_gaps(mask, 2), min(largest_hole, image.size / 2))


def _patches(image: Image, diameter: float) -> Labels:
    mask = erode(_texture(image, 2 * diameter**2), 3)
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(diameter / 8)) > 0
    even = mask.astype(np.float32)
    # Patches include their fringes, so the cells in a clump are smaller than the lone ones.
    labels = split_clumps(mask, even, even, 0.7 * diameter)
    area = np.bincount(labels.ravel()) / (np.pi / 4 * diameter**2)
    return keep_objects(labels, area > np.where(on_frame(labels), 0.08, 0.25))


def _wall_trials(image: Image) -> list[tuple[float, int, float]]:
    """The share of the texture that walled cells explain, with their polarity, at each zoom."""
    trials = []
    texture = _texture(image)
    factor = 2**0.5 if image.size < 200_000 else 1.0
    if not texture.any():
        return []
    widest = min(2 * float(distance_inside(texture).max()), *image.shape)
    while widest * factor > 1.5 * WALLED:
        small = rescale(image, factor)
        within = resize(texture, small.shape) > 0.5
        bright, dark = (
            _packed_share(_walled_cells(sign * small, within), within) for sign in (1, -1)
        )
        # Mere texture encloses as many spaces with one polarity as with the other.
        if max(bright, dark) > 1.5 * min(bright, dark):
            trials.append((max(bright, dark), 1 if bright > dark else -1, factor))
        factor /= 2**0.5
    return trials


def _packed_share(labels: Labels, texture: Mask) -> float:
    """The share of the texture under round objects that are a small part of their patch."""
    patches = components(texture)
    around = object_means(labels, np.bincount(patches.ravel())[patches] * texture, labels.max() + 1)
    cover = 0.0
    for i, box in boxes(labels):
        moments = cv2.moments((labels[box] == i).view(np.uint8))
        if WALLED**2 / 4 < moments["m00"] < around[i] / 4:
            cover += moments["m00"] * roundness(moments)
    return cover / max(int(texture.sum()), 1)


def _walled_cells(image: Image, texture: Mask) -> Labels:
    """Spaces that thin bright ridges enclose, grown to the ridges' crests."""
    smooth = gaussian(image, 1)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    ridge = length((xx - yy) / 2, xy) - (xx + yy) / 2
    if not texture.any():
        return np.zeros(image.shape, np.int32)
    strong = quantile(ridge[texture], 0.9)
    # Both sides of any edge curve one way or the other, but a wall stands above its surroundings.
    walls = (ridge > 0.15 * strong) & (smooth > gaussian(smooth, WALLED / 4))
    spaces = (
        cv2.morphologyEx((dilate(texture, 3) & ~walls).view(np.uint8), cv2.MORPH_OPEN, disc(1.5))
        > 0
    )
    spaces = fill_holes(spaces, WALLED**2 / 6)
    even = spaces.astype(np.float32)
    labels = split_clumps(spaces, even, even, 0.8 * WALLED)
    count = labels.max() + 1
    if count == 1:
        return labels
    nearest, distance = nearest_objects(labels)
    around = nearest * ((distance > 0) & (distance < 1.5))
    enclosed = object_means(around, cv2.dilate(walls.view(np.uint8), disc(1)), count)
    area = np.bincount(labels.ravel())
    keep = (
        (enclosed > 0.7)
        & (object_means(labels, texture, count) > 0.8)
        & (area > 15)
        & (area < 4 * WALLED**2)
    )
    if keep.any():  # The gaps between packed cells are walled in too.
        keep &= area > 0.17 * np.median(area[keep])
    return keep_objects(nearest * (distance < 2.1), keep)
