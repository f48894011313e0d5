"""Texture by compartment: band-pass detail, Hessian shapes, and their agreement with references."""

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.features.colocalisation import correlations
from protloc.features.compartments import LARGE, View, blur

#: Added to intensities, in units of the cell's mean, so that empty regions show no texture.
FLOOR = 0.1
#: Squared detail well below this counts as none.
QUIET = 1e-5


def textures(view: View) -> dict[str, np.ndarray]:
    """Statistics of the detail about two pixels wide, each with a value for each region.

    The less stable ones are given for the large regions only.
    """
    # Square roots even out photon noise, and keep a few bright spots from deciding everything.
    smooth = [cv2.sqrt(plane + FLOOR) for plane in view.smoothed(0.8)]
    wide = [cv2.sqrt(plane + FLOOR) for plane in view.smoothed(1.6)]
    details = [near - far for near, far in zip(smooth, wide, strict=True)]
    covariances = view.products(details) + QUIET * np.eye(len(details))
    detail, power = details[0], covariances[:, 0, 0]
    level, cube, size = view.pool([smooth[0], detail * detail * detail, np.abs(detail)])
    found = {
        "contrast": np.log(power / level**2) / 2,
        "skew": np.arcsinh(cube / power**1.5),
        "evenness": (size / np.sqrt(power))[:LARGE],
    } | correlations(covariances, view.references)
    return found | _shapes(view, smooth[0])


def _derivative(image: Image, x: int, y: int) -> Image:
    return cv2.Sobel(image, -1, x, y, scale=2.0 ** (x + y - 4), borderType=cv2.BORDER_REPLICATE)


def _shapes(view: View, smooth: Image) -> dict[str, np.ndarray]:
    """How the curvature divides between blobs, ridges and holes, and how far ridges line up."""
    xx, yy, xy = (_derivative(smooth, *order) for order in ((2, 0), (0, 2), (1, 1)))
    mean, difference = (xx + yy) * 0.5, (xx - yy) * 0.5
    anisotropy = cv2.magnitude(difference, xy)
    low, high = mean - anisotropy, mean + anisotropy  # the Hessian's eigenvalues
    # Beyond the cover, `smooth` is extrapolated and then drops to the floor.
    dx, dy = _derivative(smooth, 1, 0) * view.cover, _derivative(smooth, 0, 1) * view.cover
    steepness = dx * dx + dy * dy
    blobs, ridges, holes, bend, slope, aligned, unaligned = view.pool(
        [
            np.minimum(high, 0) ** 2,
            np.minimum(low + np.abs(high), 0) ** 2,
            np.maximum(low, 0) ** 2,
            low * low + high * high,
            steepness,
            # The gap between the structure tensor's eigenvalues, and their sum.
            cv2.magnitude(blur(dx * dx - dy * dy, 2.5), blur(2 * dx * dy, 2.5)),
            blur(steepness, 2.5),
        ]
    )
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
    roots = [cv2.sqrt(plane + FLOOR) for plane in view.smoothed(0.8)]
    (dx, dy), *others = ((_derivative(root, 1, 0), _derivative(root, 0, 1)) for root in roots)
    steepness = cv2.magnitude(dx, dy)
    found = {}
    for role, (other_dx, other_dy) in zip(view.references, others, strict=True):
        dot, most = dx * other_dx + dy * other_dy, steepness * cv2.magnitude(other_dx, other_dy)
        signed, unsigned, possible = view.pool([dot, np.abs(dot), most])
        found[f"rises_with_{role}"] = signed / (possible + QUIET)
        found[f"parallel_to_{role}"] = (unsigned + QUIET * 2 / np.pi) / (possible + QUIET)
    return found
