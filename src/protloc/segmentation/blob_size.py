"""The size of the bright, round objects of an image, before any of them is outlined."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.core.filters import (
    disc,
    gaussian,
    gradient_magnitude,
    noise_left,
    noise_level,
    weighted_median,
)
from protloc.core.resampling import rescale
from protloc.core.tiles import busiest_window

#: The diameters that one level of the pyramid votes on, in its own pixels.
SMALLEST, LARGEST = 7, 28
#: Levels with more pixels are searched only while the votes keep coming.
CHEAP = 150_000
#: A larger image is judged by its busiest square of this side.
WINDOW = 2048
#: Patches are eroded by this to part them at their necks.
CORE = disc(4.45)


def blob_diameter(image: Image) -> float | None:
    """The typical diameter, or None if nothing is round.

    At each level of a pyramid, patches that are brighter than their surroundings vote for their own
    size. Large, elliptical, sharp-edged ones count most, which outvotes specks, texture, clumps
    and uneven light.
    """
    pyramid = [busiest_window(image, WINDOW)]
    while max(pyramid[-1].shape) > LARGEST and min(pyramid[-1].shape) >= 2 * SMALLEST:
        pyramid.append(rescale(pyramid[-1], 0.5))
    ballots: list[np.ndarray] = []
    for octave, level in reversed(list(enumerate(pyramid))):
        totals = [ballot[1].sum() for ballot in ballots]
        if level.size > CHEAP and totals and totals[-1] < 0.25 * max(totals):
            break
        ballot = _votes(level)
        ballot[0] *= 2**octave
        ballot[1] *= ballot[0] ** 1.5
        ballots.append(ballot)
    sizes, weights, contrasts, shapes = np.hstack(ballots)
    if not weights.any():
        return None
    winners = _near_mode(sizes, weights)
    size, contrast = (weighted_median(x, weights * winners) for x in (sizes, contrasts))
    # If smaller ellipses of like contrast cover as much ground, the winners are clumps of them.
    cover = sizes**2 * shapes
    smaller = (sizes < 0.6 * size) & (contrasts > 0.6 * contrast)
    if smaller.any():
        members = smaller * _near_mode(sizes, cover * smaller)
        if cover @ members > 0.9 * np.maximum(cover, sizes**2 / 3) @ winners:
            winners = members
    return weighted_median(sizes, weights * winners)


def _near_mode(sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each size, from 1 to 0, how near it is to the one with the most weight around it."""
    near = np.exp(-2 * (np.log2(sizes)[:, None] - np.arange(2, 12, 0.25)) ** 2)
    return near[:, np.argmax(weights @ near)]


def _votes(level: Image) -> np.ndarray:
    """The diameter, weight, contrast and roundness of each patch."""
    smooth = gaussian(level, 1)
    window = np.ones((LARGEST // 2 + 1,) * 2, np.uint8)
    low = cv2.erode(smooth, window)
    relief = cv2.dilate(smooth, window) - low
    steepness = gradient_magnitude(smooth)
    votes = []
    low[relief <= 7 * noise_left(1) * noise_level(level)] = np.inf  # Nothing but noise there.
    bright = smooth > low + 0.4 * relief
    # Objects that touch come apart at a higher cut if a seam shows, and by erosion if a neck does.
    # Both run some pixels inside the true edge.
    core = cv2.erode(bright.view(np.uint8), CORE)
    for patches, inset in (bright, 0), (smooth > low + 0.8 * relief, 1.25), (core, 4):
        found = list(_outlines(patches, inset))
        if not found:
            continue
        steepest = cv2.dilate(steepness, np.ones((2 * int(inset) + 1,) * 2, np.uint8))
        say = 0.4 if inset else 1
        for contour, size in found:
            shape = max(roundness(cv2.moments(contour)), 0.005)
            pixels = contour[:, 0, 1] * level.shape[1] + contour[:, 0, 0]
            edge = sorted(steepest.take(pixels).tolist())[len(pixels) // 3]
            contrast = sum(relief.take(pixels).tolist()) / len(pixels)
            votes.append((size, say * shape * edge * (edge / contrast) ** 2, contrast, shape))
    return np.reshape(votes, (-1, 4)).T


def _outlines(patches: np.ndarray, inset: float) -> Iterator[tuple[np.ndarray, float]]:
    """The outer contours of the patches that may vote, with their objects' diameters."""
    contours, _ = cv2.findContours(patches.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for contour in contours:
        if 12 < len(contour) < 5 * LARGEST and (area := -cv2.contourArea(contour, True)) > 0:
            size = 2 * math.sqrt(area / math.pi) + 1 + 2 * inset
            if SMALLEST + 2 * inset <= size <= LARGEST:
                yield contour, size


def roundness(moments: dict[str, float]) -> float:
    """Near 1 for a plump ellipse and near 0 for a bar or a lobed shape."""
    xx, yy, xy = moments["nu20"], moments["nu02"], moments["nu11"]
    root = math.sqrt(max(xx * yy - xy**2, 1e-12))
    return float(min(1 / (4 * np.pi * root), 1) ** 20 * (2 * root / (xx + yy)) ** 2)
