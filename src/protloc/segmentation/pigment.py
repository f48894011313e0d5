"""Black and grey pigment in stained tissue (carbon, ink, dust), which unmixes into DAB."""

import cv2
import numpy as np

from protloc.core.field import Field, Image, Mask
from protloc.core.filters import dilate, distance_inside, fill_holes, gaussian, quantile
from protloc.core.labels import boxes, components, object_means, pad_box
from protloc.core.resampling import rescale, resize

#: How much more DAB than its surroundings a spot shows, at least, in optical density.
CONTRAST = 0.08
#: The density of both stains together from which a grey spot is black.
BLACK = 1.2


def find_pigment(field: Field, scale: float) -> Mask:
    """Spots that read as DAB, but are grey and not shaped like nuclei; with their blurred fringe.

    Colour alone cannot tell: DAB on haematoxylin is grey too, and the densest DAB is black.
    """
    found = np.zeros(field.shape, bool)
    if field.hues is None:
        return found
    dab, haematoxylin = (gaussian(field.channels[role], 0.7) for role in ("protein", "nucleus"))
    total = dab + haematoxylin
    rise, blue_rise = (
        each - _surroundings(each, field.hues.grey, scale) for each in (dab, haematoxylin)
    )
    # The stain's own unevenness is judged by its dips, to which pigment adds nothing.
    level = max(CONTRAST, -1.5 * quantile(rise[total >= min(0.05, total.max())], 0.05))
    # In stained tissue, the grain of dense nuclei makes faint grey spots of its own.
    clear = rise > 1.75 * level + 0.75 * (dab - rise)
    # Pigment raises both channels. Where it lies on DAB, its fringe is brown but does so too.
    grey = field.hues.grey & (blue_rise > 0.35 * rise)
    brown = field.hues.brown & (blue_rise < 0.5 * rise)

    spots = components(rise > level)
    ids, count = spots[clear], spots.max() + 1
    grey_share, brown_share = (object_means(ids, x[clear], count) for x in (grey, brown))
    is_grey = grey_share > 0.25
    spots *= ((np.bincount(ids, minlength=count) > 0) & (brown_share < 0.05))[spots]

    # A stain that makes some nuclei black makes others brown.
    has_brown = np.count_nonzero(brown & clear) > 0.5 * scale**2
    doubtful = np.zeros_like(found)
    for i, box in boxes(spots):
        if has_brown and not is_grey[i]:
            continue
        box = pad_box(box, 2, field.shape)
        spot = spots[box] == i
        may_be_dab = has_brown or quantile(total[box][spot], 0.75) < BLACK
        core = spot & (rise[box] > 0.4 * quantile(rise[box][spot], 0.75))
        is_nucleus = may_be_dab and _could_be_nuclei(core, scale)
        if is_grey[i] and not is_nucleus:
            found[box] |= spot
        elif is_grey[i] or not is_nucleus:
            doubtful[box] |= spot
    # Of much pigment, some is round by chance, and some takes the colour of a nucleus under it.
    if not has_brown and np.count_nonzero(found) > np.count_nonzero(doubtful):
        found |= doubtful
    return dilate(found, max(2, 0.12 * scale))


def _surroundings(stain: Image, grey: Mask, scale: float) -> Image:
    """The usual density within a few nuclei of each pixel, even in the middle of a large blot."""
    small = cv2.medianBlur(rescale(stain, min(1.25 / scale, 1)), 5)
    most = 0 if grey.all() else quantile(stain[~grey], 0.9)
    return resize(np.minimum(small, most), stain.shape)


def _could_be_nuclei(spot: Mask, scale: float) -> bool:
    """Whether it is one oval that is not too small, or as thick as a nucleus all over."""
    spot = fill_holes(spot, 0.1 * scale**2)
    depth = distance_inside(spot)
    if not 0.2 * scale < depth.max() < 1.2 * scale:
        return False
    hull = np.zeros(spot.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(spot.view(np.uint8))), (1,))
    thick = dilate(depth > 0.33 * scale, 0.33 * scale + 1)
    return bool(spot.sum() > 0.88 * hull.sum() or thick[spot].mean() > 0.95)
