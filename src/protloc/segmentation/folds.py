"""Folds in a section: bands where it lies double, so that every density is multiplied."""

import cv2
import numpy as np

from protloc.core.field import Field, Image, Mask
from protloc.core.filters import close_gaps, dilate, disc, gaussian, quantile
from protloc.core.labels import components
from protloc.core.resampling import rescale, resize

#: Folds are sought at this nuclear diameter, in pixels.
WORKING_DIAMETER = 2
#: The widths that are tried, in those pixels.
WIDTHS = 1, 3, 5, 9, 15
DIRECTIONS = 12
#: How many times denser than both of its sides a fold is, all along: 2, less the tissue's grain.
DENSER = 1.5
#: Between nuclei, only a fold has this optical density of haematoxylin.
DENSE_BLUE = 0.6
#: With this optical density of haematoxylin, too little light is left to unmix.
OPAQUE = 1.3
#: Below this optical density there is no tissue.
FAINT = 0.04
#: A fold does harm if some of it reads as this much DAB.
STAINED = 0.08


def find_folds(field: Field, scale: float) -> Mask:
    """Long bands that are dense even between their nuclei, and no browner than their sides."""
    if field.hues is None:
        return np.zeros(field.shape, bool)
    dab, blue = (_between_nuclei(field.channels[role], scale) for role in ("protein", "nucleus"))
    shares = [resize(x, dab.shape) for x in (field.channels["protein"] > STAINED, field.hues.brown)]
    stains, total = (dab, blue, *shares), dab + blue
    tissue = total > FAINT
    if not tissue.any():
        return np.zeros(field.shape, bool)
    # A strip of tissue on glass is denser than its sides, but not than other tissue.
    usual = quantile(total[tissue], 0.5)
    height, width = total.shape
    side = int(np.hypot(height, width)) + 1
    found = _opaque(dab, blue)
    for angle in np.arange(DIRECTIONS) * 180 / DIRECTIONS:
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
        turn[:, 2] += (side - width) / 2, (side - height) / 2
        turned = [
            cv2.warpAffine(each, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
            for each in stains
        ]
        seen = cv2.warpAffine(np.ones_like(total), turn, (side, side)) > 0.5
        bands = np.any([_level_bands(turned, seen, each, usual) for each in WIDTHS], axis=0)
        back = cv2.invertAffineTransform(turn)
        found |= cv2.warpAffine(bands.astype(np.float32), back, (width, height)) > 0.5
    if not found.any():
        return np.zeros(field.shape, bool)
    found = dilate(close_gaps(found, 2 * WORKING_DIAMETER), 0.75 * WORKING_DIAMETER)
    return resize(found, field.shape) > 0.5


def _opaque(dab: Image, blue: Image) -> Mask:
    """Patches of several nuclei's size that are nearly opaque: a fold at the frame has no sides."""
    dense = (blue > 0.7 * OPAQUE) & (blue > 1.5 * dab)
    patches = components(dense)
    cores = np.bincount(patches[dense & (blue > OPAQUE)], minlength=patches.max() + 1)
    return (cores > 3 * WORKING_DIAMETER**2)[patches]


def _between_nuclei(stain: Image, scale: float) -> Image:
    small = rescale(stain, min(6 / scale, 1))
    diameter = min(6, scale)
    floor = cv2.morphologyEx(gaussian(small, diameter / 6), cv2.MORPH_OPEN, disc(0.6 * diameter))
    return rescale(floor, WORKING_DIAMETER / diameter)


def _level_bands(stains: list[Image], seen: Mask, width: int, usual: float) -> Mask:
    """The folds of at least this width, and less than twice it, that run from left to right."""
    part = max(3 * WORKING_DIAMETER + 1, width)
    along = [cv2.blur(each, (part, 1)) for each in stains[:2]]
    total = cv2.erode(along[0] + along[1], np.ones((width, 1), np.uint8))
    dab, blue = (cv2.blur(each, (1, width)) for each in along)
    reach = 3 * width // 2 + 2 * WORKING_DIAMETER
    above, below = _sides(dab + blue, reach)
    side = np.maximum(np.maximum(above, below), usual)
    denser, run = seen & (total > DENSER * side), np.ones((1, 2 * part + 1), np.uint8)
    if not cv2.erode(denser.view(np.uint8), run).any():  # As in most widths and directions.
        return np.zeros_like(seen)
    stained, brown = (cv2.blur(cv2.blur(each, (part, 1)), (1, width)) for each in stains[2:])
    side_dab, side_blue = (np.maximum(*_sides(each, reach)) for each in (dab, blue))
    denser &= (blue > 1.3 * side_blue) & (stained > 0.02)
    # Stained epithelium is a dense band too, but is browner than its sides, or has a lumen on one.
    same_colour = dab * side_blue < 1.5 * side_dab * blue
    within_tissue = np.minimum(above, below) > 0.6 * side
    is_blue = (blue > 3 * dab) & (brown < 0.05 * stained) | (blue > np.maximum(DENSE_BLUE, 2 * dab))
    is_fold = is_blue | (same_colour & within_tissue & (dab > FAINT))
    centres = cv2.erode((denser & is_fold).view(np.uint8), run)
    level = cv2.dilate(
        centres * np.maximum(DENSER * side, 0.7 * total),
        np.ones((2 * width + 1, 6 * part + 1), np.uint8),
    )
    return (level > 0) & (stains[0] + stains[1] > level)


def _sides(image: Image, reach: int) -> tuple[Image, Image]:
    """The values this far above each pixel, and this far below."""
    padded = np.pad(image, ((reach, reach), (0, 0)), mode="edge")
    return padded[: -2 * reach], padded[2 * reach :]
