"""Texture by compartment: band-pass detail, Hessian shapes, and their agreement with references."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.features.colocalisation import correlations
from protloc.features.compartments import View, as_weights, blur, positive, ramp

#: Added to intensities, in units of the cell's mean, so that empty regions show no texture.
FLOOR = 0.1
#: Squared detail well below this counts as none.
QUIET = 1e-5
#: Regions that the protein draws itself: where most of it is, and its faint surroundings.
BY_BRIGHTNESS = ("peaks", "haze")

Statistics = dict[str, np.ndarray]


def textures(views: Sequence[View]) -> tuple[Statistics, Statistics]:
    """Statistics of the detail about two pixels wide; those that need a large region come second.

    Each has a row for each view, with a value for each of `BY_BRIGHTNESS` and of its regions.
    """
    means = np.stack([_mean_responses(view) for view in views], axis=1).astype(float)
    level, cube, size, blobs, ridges, holes, bend, slope, aligned, unaligned = means[:10]
    count = len(views[0].channels)
    covariances = np.moveaxis(means[10:], 0, -1)[..., _pair_numbers(count)]
    # Positive definite, even for equal channels whose sums were rounded differently.
    covariances += (QUIET + 1e-5 * covariances) * np.eye(count)
    power, bend = covariances[..., 0, 0], bend + QUIET
    steady = {
        "contrast": np.log(power / level**2) / 2,
        "skew": np.arcsinh(cube / power**1.5),
        "blobs": np.sqrt(blobs / bend),
        "ridges": np.sqrt(ridges / bend),
    }
    return steady | correlations(covariances, views[0].references), {
        "evenness": size / np.sqrt(power),
        "holes": np.sqrt(holes / bend),
        "smoothness": np.log((slope + QUIET) / bend) / 2,
        "coherence": aligned / (unaligned + QUIET),
    }


@cache
def _pair_numbers(count: int) -> np.ndarray:
    """The place of each pair of channels among the products in `_mean_responses`."""
    numbers = np.zeros((count, count), int)
    numbers[np.tril_indices(count)] = range(count * (count + 1) // 2)
    return np.maximum(numbers, numbers.T)


def _mean_responses(view: View) -> np.ndarray:
    """The responses that `textures` names (rows), in each region (columns)."""
    near, far = _roots(view, 0.8), _roots(view, 1.6)
    level, details = view.inside(near[0]), view.inside(near - far)
    detail, cover = details[0], view.weights[0]
    sharp, soft = level**2 - FLOOR, (level - detail) ** 2 - FLOOR
    peaks, haze = cover * sharp * sharp, cover * ramp(soft, 0.15, 0.4) * ramp(soft, 1, 0.6)
    weights = np.concatenate([as_weights(np.array([cover, peaks, haze]))[1:], view.weights])
    responses = [
        np.array([level, detail * detail * detail, np.abs(detail)]),
        _curvatures(view, near[0]),
        _slopes(view, near[0]),
        *(details[: i + 1] * details[i] for i in range(len(details))),
    ]
    return np.concatenate([rows @ weights.T for rows in responses])


def _derivative(image: Image, x: int, y: int) -> Image:
    return cv2.Sobel(image, -1, x, y, scale=2.0 ** (x + y - 4), borderType=cv2.BORDER_REPLICATE)


def _curvatures(view: View, smooth: Image) -> Image:
    """The energies of blobs, ridges, holes and all curvature, from the Hessian's eigenvalues."""
    xx, yy, xy = (view.inside(_derivative(smooth, *order)) for order in ((2, 0), (0, 2), (1, 1)))
    mean = (xx + yy) * 0.5
    anisotropy = _length(mean - yy, xy)
    low, high = mean - anisotropy, mean + anisotropy
    strengths = np.array([-high, -low - np.abs(high), low, _length(low, high)])
    return np.square(positive(strengths), strengths)


def _slopes(view: View, smooth: Image) -> Image:
    """The squared gradient; the gap between the structure tensor's eigenvalues, and their sum."""
    # Beyond the cover, `smooth` is extrapolated and then drops to the floor.
    dx, dy = (_derivative(smooth, *order) * view.cover for order in ((1, 0), (0, 1)))
    xx, yy = dx * dx, dy * dy
    steepness = xx + yy
    across, diagonal, total = (view.inside(blur(x, 2.5)) for x in (xx - yy, 2 * dx * dy, steepness))
    return np.array([view.inside(steepness), _length(across, diagonal), total])


def _length(x: Image, y: Image) -> Image:
    # cv2.magnitude rounds differently with memory alignment, so reruns would differ.
    return np.sqrt(x * x + y * y)


def _roots(view: View, sigma: float) -> Image:
    """Square roots even out photon noise, and keep a few bright spots from deciding everything."""
    smooth = view.smooth(sigma)
    smooth += FLOOR
    return np.sqrt(smooth, smooth)


def alignments(view: View) -> Statistics:
    """Whether the protein rises where each reference does, and has edges along the same lines."""
    roots = _roots(view, 0.8)
    dx, dy = (
        view.inside(np.array([_derivative(root, *order) for root in roots]))
        for order in ((1, 0), (0, 1))
    )
    dots, steepness = dx[0] * dx[1:] + dy[0] * dy[1:], _length(dx, dy)
    found = {}
    for role, dot, other in zip(view.references, dots, steepness[1:], strict=True):
        signed, unsigned, most = np.array([dot, np.abs(dot), steepness[0] * other]) @ view.weights.T
        found[f"rises_with_{role}"] = signed / (most + QUIET)
        found[f"parallel_to_{role}"] = (unsigned + QUIET * 2 / np.pi) / (most + QUIET)
    return found
