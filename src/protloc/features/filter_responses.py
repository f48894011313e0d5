"""Texture by compartment: band-pass detail, Hessian shapes, and their agreement with references."""

from collections.abc import Iterator

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.features.colocalisation import correlations
from protloc.features.compartments import LARGE, View, blur, positive

#: Added to intensities, in units of the cell's mean, so that empty regions show no texture.
FLOOR = 0.1
#: Squared detail well below this counts as none.
QUIET = 1e-5


def textures(view: View) -> dict[str, np.ndarray]:
    """Statistics of the detail about two pixels wide, each with a value for each region.

    The less stable ones are given for the large regions only.
    """
    smooth = _roots(view, 0.8)
    details = [
        np.subtract(near, far, far) for near, far in zip(smooth, _roots(view, 1.6), strict=True)
    ]
    covariances = view.products(details) + QUIET * np.eye(len(details))
    detail, power = details[0], covariances[:, 0, 0]
    level, cube, size = view.pool([smooth[0], detail * detail * detail, np.abs(detail)])
    found = {
        "contrast": np.log(power / level**2) / 2,
        "skew": np.arcsinh(cube / power**1.5),
        "evenness": (size / np.sqrt(power))[:LARGE],
    } | correlations(covariances, view.references)
    return found | _shapes(view, smooth[0])


def _roots(view: View, sigma: float) -> list[Image]:
    """Square roots even out photon noise, and keep a few bright spots from deciding everything."""
    return [cv2.sqrt(np.add(plane, FLOOR, plane), plane) for plane in view.smoothed(sigma)]


def _length(x: Image, y: Image) -> Image:
    # cv2.magnitude rounds differently with memory alignment, so reruns would differ.
    return np.sqrt(x * x + y * y)


def _derivative(image: Image, x: int, y: int) -> Image:
    return cv2.Sobel(image, -1, x, y, scale=2.0 ** (x + y - 4), borderType=cv2.BORDER_REPLICATE)


def _curvatures(smooth: Image) -> Iterator[Image]:
    """The energies of blobs, ridges, holes and all curvature, from the Hessian's eigenvalues."""
    xx, yy = _derivative(smooth, 2, 0), _derivative(smooth, 0, 2)
    mean = (xx + yy) * 0.5
    anisotropy = _length(mean - yy, _derivative(smooth, 1, 1))
    low, high = mean - anisotropy, mean + anisotropy
    bend = low * low + high * high
    yield positive(-high) ** 2
    yield positive(-low - np.abs(high)) ** 2
    yield positive(low) ** 2
    yield bend


def _slopes(smooth: Image, cover: Image) -> Iterator[Image]:
    """The squared gradient; the gap between the structure tensor's eigenvalues, and their sum."""
    # Beyond the cover, `smooth` is extrapolated and then drops to the floor.
    dx, dy = _derivative(smooth, 1, 0) * cover, _derivative(smooth, 0, 1) * cover
    xx, yy = dx * dx, dy * dy
    yield (steepness := xx + yy)
    yield _length(blur(xx - yy, 2.5), blur(2 * dx * dy, 2.5))
    yield blur(steepness, 2.5)


def _shapes(view: View, smooth: Image) -> dict[str, np.ndarray]:
    """How the curvature divides between blobs, ridges and holes, and how far ridges line up."""
    blobs, ridges, holes, bend = view.pool(_curvatures(smooth))
    slope, aligned, unaligned = view.pool(_slopes(smooth, view.cover))
    bend += QUIET
    return {
        "blobs": np.sqrt(blobs / bend),
        "ridges": np.sqrt(ridges / bend),
        "holes": np.sqrt(holes / bend)[:LARGE],
        "smoothness": np.log((slope + QUIET) / bend)[:LARGE] / 2,
        "coherence": (aligned / (unaligned + QUIET))[:LARGE],
    }


def alignments(view: View) -> dict[str, np.ndarray]:
    """Whether the protein rises where each reference does, and has edges along the same lines."""
    roots = _roots(view, 0.8)
    (dx, dy), *others = ((_derivative(root, 1, 0), _derivative(root, 0, 1)) for root in roots)
    steepness = _length(dx, dy)
    found = {}
    for role, (other_dx, other_dy) in zip(view.references, others, strict=True):
        dot, most = dx * other_dx + dy * other_dy, steepness * _length(other_dx, other_dy)
        signed, unsigned, possible = view.pool([dot, np.abs(dot), most])
        found[f"rises_with_{role}"] = signed / (possible + QUIET)
        found[f"parallel_to_{role}"] = (unsigned + QUIET * 2 / np.pi) / (possible + QUIET)
    return found
