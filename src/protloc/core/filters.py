"""Filters and statistics on grey images, shared by the cell finders."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from protloc.core.field import Image, Labels, Mask
from protloc.core.pixel_runs import row_runs
from protloc.core.resampling import rescale

MAD_TO_SIGMA = 1.4826
#: Steps between pixels are capped at this quantile. Their mean is then this many deviations.
TRIMMED, TRIMMED_MEAN = 0.9, 1.07


def gaussian(image: np.ndarray, sigma: float) -> Image:
    image = np.asarray(image, np.float32)
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def noise_left(sigma: float) -> float:
    """The share of white noise's standard deviation that `gaussian` leaves."""
    return float(1 / (2 * np.sqrt(np.pi) * sigma))


def length(x: Image, y: Image) -> np.ndarray:
    """Of each vector. OpenCV's own differs in the last bit from one run to the next."""
    return np.sqrt(x * x + y * y)


def soft_root(values: np.ndarray) -> np.ndarray:
    """Linear near 0, and like the square root far from it."""
    divisor = np.abs(values)
    divisor += 1
    return np.divide(values, np.sqrt(divisor, out=divisor), out=divisor)


def gradient_magnitude(image: Image) -> Image:
    """The gradient's magnitude, in grey values a pixel."""
    return length(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)) / 8


def disc(radius: float) -> np.ndarray:
    """A structuring element that, unlike OpenCV's ellipse, is the same when turned."""
    steps = np.arange(-int(radius), int(radius) + 1)
    return (steps[:, None] ** 2 + steps**2 <= radius**2 + 0.5).astype(np.uint8)


def distance_inside(mask: Mask) -> Image:
    """Each pixel's distance to the nearest one outside the mask; the frame is not outside."""
    distance = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(distance, sum(mask.shape), out=distance)


def dilate(mask: Mask, radius: float) -> Mask:
    if 0 <= radius < 6 and mask.size:  # The same pixels, in a fraction of the time.
        return cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), _reach(radius)).view(bool)
    return distance_inside(~mask) <= radius if mask.any() else mask


@lru_cache(maxsize=64)
def _reach(radius: float) -> np.ndarray:
    around = np.pad([[False]], int(radius), constant_values=True)
    return (distance_inside(around) <= radius).view(np.uint8)


def erode(mask: Mask, radius: float) -> Mask:
    return ~dilate(~mask, radius)


def close_gaps(mask: Mask, radius: float) -> Mask:
    """The mask with narrow gaps bridged, but not those between it and the frame."""
    pad = int(radius) + 1
    padded = np.pad(mask, pad).view(np.uint8)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, disc(radius))[pad:-pad, pad:-pad] > 0


def frame_of(image: np.ndarray) -> np.ndarray:
    """Its outermost pixels."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def gaps_in(mask: Mask) -> tuple[Labels, np.ndarray]:
    """The spaces that the mask leaves, and for each id its area: infinite if it meets the frame."""
    spaces = cv2.connectedComponents((~mask).view(np.uint8), connectivity=4)[1]
    _, lengths, owners = row_runs(spaces)
    areas = np.bincount(owners, lengths)
    areas[frame_of(spaces)] = np.inf
    return spaces, areas


def fill_holes(mask: Mask, largest: float) -> Mask:
    """The mask with its holes of up to `largest` pixels closed."""
    holes, areas = gaps_in(mask)
    return mask | ((areas <= largest) & np.isfinite(areas)).take(holes)


def coverage(mask: Mask, within: Mask | None = None) -> float:
    """The share of all pixels, or of those `within`, that the mask has. NaN if there are none."""
    if within is None:
        return np.count_nonzero(mask) / mask.size
    return np.count_nonzero(mask & within) / (np.count_nonzero(within) or np.nan)


def subsample(values: np.ndarray, most: int = 20_000) -> np.ndarray:
    """An even sample of the values, large enough for their quantiles."""
    return values.ravel()[:: (values.size // most) | 1]


def quantile(values: np.ndarray, *shares: float, where: Mask | None = None) -> Any:
    """One quantile or a list of several, from a sample, in a tenth of NumPy's time."""
    sample = subsample(values) if where is None else values.take(subsample(np.flatnonzero(where)))
    ordered = np.sort(sample)
    found = [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
    return found if len(found) > 1 else found[0]


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort()
    below = weights[order].cumsum()
    return float(values[order[below.searchsorted(below[-1] / 2)]])


def noise_level(image: Image) -> float:
    """The noise's standard deviation in the quieter blocks, be it Gaussian or sparse photons."""
    if image.shape[1] < 2:
        return 0.0
    power = rescale(np.square(image[:, 1:] - image[:, :-1]), 1 / 16)
    return float(np.sqrt(quantile(power, 0.25) / 2))


def pixel_noise(image: Image, where: Mask) -> float:
    """The noise's standard deviation, from steps between neighbours that both lie in `where`."""
    # Whole rows are sampled, and a wide image needs several too.
    step = max(np.count_nonzero(where) // max(5000, 4 * image.shape[1]), 1)
    pairs = (np.s_[::step, 1:], np.s_[::step, :-1]), (np.s_[1::step], np.s_[:-1:step])
    steps = (
        np.subtract(image[a], image[b], dtype=np.float32).compress((where[a] & where[b]).ravel())
        for a, b in pairs
    )
    sizes = np.abs(np.concatenate(list(steps)))
    if not sizes.size:
        return 0.0
    # A trimmed mean, because the median step of coarse grey levels is often exactly 0 or 1.
    return float(np.minimum(sizes, quantile(sizes, TRIMMED)).mean() / TRIMMED_MEAN)
