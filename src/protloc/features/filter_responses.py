"""Texture by compartment: band-pass detail, Hessian shapes, and their agreement with references."""

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.features.compartments import View, blur

#: Added to intensities, in units of the cell's mean, so that empty regions show no texture.
FLOOR = 0.1
#: Squared detail well below this counts as none.
QUIET = 1e-5


def textures(view: View) -> dict[str, np.ndarray]:
    """Statistics of the detail about two pixels wide, each with a value for every region."""
    # Square roots even out photon noise, and keep a few bright spots from deciding everything.
    smooth = [cv2.sqrt(plane + FLOOR) for plane in view.smoothed(0.8)]
    wide = [cv2.sqrt(plane + FLOOR) for plane in view.smoothed(1.6)]
    detail, *others = (near - far for near, far in zip(smooth, wide, strict=True))
    square = detail * detail
    level, power, cube, size = view.pool([smooth[0], square, square * detail, np.abs(detail)])
    power += QUIET
    found = {
        "contrast": np.log(power / level**2) / 2,
        "skew": np.arcsinh(cube / power**1.5),
        "evenness": size / np.sqrt(power),
    }
    for role, other in zip(view.references, others, strict=True):
        other_power, product = view.pool([other * other, other * detail])
        found[f"detail_with_{role}"] = product / np.sqrt(power * (other_power + QUIET))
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
    inside = anisotropy * view.cover
    dx, dy = _derivative(smooth, 1, 0), _derivative(smooth, 0, 1)
    blobs, ridges, holes, bend, slope, aligned, unaligned = view.pool(
        [
            np.minimum(high, 0) ** 2,
            np.minimum(low + np.abs(high), 0) ** 2,
            np.maximum(low, 0) ** 2,
            low * low + high * high,
            dx * dx + dy * dy,
            cv2.magnitude(blur(difference * inside, 2), blur(xy * inside, 2)),
            blur(anisotropy * inside, 2),
        ]
    )
    bend += QUIET
    return {
        "blobs": np.sqrt(blobs / bend),
        "ridges": np.sqrt(ridges / bend),
        "holes": np.sqrt(holes / bend),
        "smoothness": np.log((slope + QUIET) / bend) / 2,
        "coherence": aligned / (unaligned + QUIET),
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
