"""Texture by compartment: band-pass detail, Hessian shapes, and their agreement with references."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.core.filters import length
from protloc.features.colocalisation import correlations
from protloc.features.compartments import BORROWED, GAP, View, blur, flat
from protloc.features.response_sums import (
    N_DRAWN,
    gradient_products,
    response_sums,
    take_roots,
)

#: Squared detail well below this counts as none.
QUIET = 1e-5
#: Regions that the protein draws itself: where most of it is, and its faint surroundings.
BY_BRIGHTNESS = ("peaks", "haze")
#: Detail is the difference between these two blurs, in pixels.
NEAR, FAR = 0.8, 1.6

Statistics = dict[str, np.ndarray]


def textures(views: Sequence[View], nears: Sequence[Image]) -> tuple[Statistics, Statistics]:
    """Statistics of the detail about two pixels wide; those that need a large region come second.

    Each has a row for each view, with a value for each of `BY_BRIGHTNESS` and of its regions.
    `nears` are the views' `roots` at `NEAR`.
    """
    sums = np.array(list(map(_sums, views, nears))).swapaxes(0, 1)
    sums += BORROWED * sums[..., N_DRAWN, None]
    means = sums[1:] / sums[0]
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
    """The place of each pair of channels among the products in `response_sums`."""
    numbers = np.zeros((count, count), int)
    numbers[np.tril_indices(count)] = range(count * (count + 1) // 2)
    return np.maximum(numbers, numbers.T)


def _sums(view: View, near: Image) -> np.ndarray:
    level = cv2.copyMakeBorder(near[0, :-GAP], 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    # Beyond the cover, the level is extrapolated and then drops to the floor.
    products = np.zeros((3, *near.shape[1:]), np.float32)
    gradient_products(level, view.cover, products)
    tensor = blur(products, 2.5)
    return response_sums(level, near, roots(view, FAR), products[0], tensor, view.regions)


def roots(view: View, sigma: float) -> Image:
    """The roots of the smoothed channels, each with its `GAP`.

    They even out photon noise, and keep a few bright spots from deciding everything.
    """
    planes = blur(view.stack, sigma)
    take_roots(flat(planes))
    return planes[1:]


def _derivative(planes: Image, x: int, y: int) -> Image:
    tall = planes.reshape(-1, planes.shape[-1])
    tall = cv2.Sobel(tall, -1, x, y, scale=1 / 8, borderType=cv2.BORDER_REPLICATE)
    return tall.reshape(planes.shape)


def alignments(view: View, near: Image) -> Statistics:
    """Whether the protein rises where each reference does, and has edges along the same lines."""
    if not view.references:
        return {}
    count, height, width = view.channels.shape
    framed = np.empty((count, height + 2, width), np.float32)
    framed[:, 1:-1] = near[:, :height]
    framed[:, 0], framed[:, -1] = near[:, 0], near[:, height - 1]
    dx, dy = (_derivative(framed, *order)[:, 1:-1] for order in ((1, 0), (0, 1)))
    dots, steepness = flat(dx[0] * dx[1:] + dy[0] * dy[1:]), flat(length(dx, dy))
    most = view.means(steepness[0] * steepness[1:]) + QUIET
    rises, parallel = view.means(dots) / most, (view.means(np.abs(dots)) + QUIET * 2 / np.pi) / most
    found: Statistics = {}
    for n, role in enumerate(view.references):
        found |= {f"rises_with_{role}": rises[n], f"parallel_to_{role}": parallel[n]}
    return found
