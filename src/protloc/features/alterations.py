"""Altered copies of a cell, as further training samples."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image, Mask
from protloc.core.filters import distance_inside, gaussian, quantile
from protloc.core.labels import diameter_of

#: The farthest that a contour moves, as a share of its object's diameter.
LIMIT = 0.1
#: The noise's standard deviation as a share of a channel's brightest values, and the blur's in
#: pixels. Both grow for nuclei wider than `FINEST` pixels, whose pixels features average.
NOISE, BLUR, FINEST = (0.005, 0.06), (0.4, 1.5), 64


def add_noise(crop: Crop, rng: np.random.Generator) -> Crop:
    share = rng.uniform(*NOISE) * max(crop.scale / FINEST, 1)

    def with_noise(image: Image) -> Image:
        spread = share * quantile(np.abs(image[crop.mask]), 0.999)
        return image + spread * rng.standard_normal(image.shape, np.float32)

    return replace(
        crop, channels={role: with_noise(image) for role, image in crop.channels.items()}
    )


def defocus(crop: Crop, rng: np.random.Generator) -> Crop:
    sigma = rng.uniform(*BLUR) * max(crop.scale / FINEST, 1)
    channels = {role: gaussian(image, sigma) for role, image in crop.channels.items()}
    return replace(crop, channels=channels)


def perturb_masks(crop: Crop, rng: np.random.Generator) -> Crop:
    """The crop with the contours of its cell and nucleus moved smoothly, in and out.

    Tscherepanow, Jensen and Kummert (2008) accept automatic outlines within 10% of the diameter of
    a drawn one. Here such outlines are drawn at random. The pixels stay as they are.
    """
    diameter = diameter_of(np.count_nonzero(crop.mask))
    nuclear_diameter = 0.0 if crop.nucleus is None else diameter_of(np.count_nonzero(crop.nucleus))
    if crop.unit == "image":  # The masks hold many cells, and the limit is that of one.
        diameter, nuclear_diameter = (
            min(diameter, 2 * crop.scale),
            min(nuclear_diameter, crop.scale),
        )
    mask = _move_contour(crop.mask, diameter, rng)
    if crop.nucleus is None:
        return replace(crop, mask=mask)
    nucleus = _move_contour(crop.nucleus, nuclear_diameter, rng)
    mask = mask | crop.nucleus
    return replace(crop, mask=mask, nucleus=nucleus & mask)


def _move_contour(mask: Mask, diameter: float, rng: np.random.Generator) -> Mask:
    if not mask.any():
        return mask
    knots = rng.uniform(-1, 1, [round(2.5 * side / diameter) + 2 for side in mask.shape])
    wave = cv2.resize(knots.astype(np.float32), mask.shape[::-1], interpolation=cv2.INTER_CUBIC)
    shift = np.clip(wave, -1, 1) * (LIMIT * diameter * rng.uniform(0.4, 1))
    inside = distance_inside(mask)
    # A thin process would vanish, which moves the contour much farther than the limit.
    thickness = cv2.dilate(inside, np.ones((2 * int(LIMIT * diameter) + 1,) * 2, np.uint8))
    return np.where(
        mask, inside >= np.minimum(-shift, thickness / 2), distance_inside(~mask) <= shift
    )


#: By their names in a recipe's `copies`.
ALTERATIONS: dict[str, Callable[[Crop, np.random.Generator], Crop]] = {
    "noise": add_noise,
    "blur": defocus,
    "outline": perturb_masks,
}
