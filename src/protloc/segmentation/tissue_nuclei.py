"""Nuclei in DAB-stained tissue: the blue ones, and those whose haematoxylin the DAB hides."""

from itertools import product

import cv2
import numpy as np

from protloc.core.field import Image, Labels
from protloc.core.filters import (
    disc,
    distance_inside,
    fill_holes,
    gaussian,
    length,
    weighted_median,
)
from protloc.core.labels import keep_objects, local_maxima, nearest_objects, object_means
from protloc.core.resampling import rescale, resize
from protloc.segmentation.watershed import watershed

#: Nuclei are outlined at no more than this diameter, in pixels.
WORKING_DIAMETER = 14
TYPICAL_DIAMETER_UM = 8
#: The size of nuclei is judged in a square of this side.
WINDOW = 1500
#: How much denser than its surroundings a nucleus is, at least, in optical density.
BLUE_CONTRAST, BROWN_CONTRAST = 0.04, 0.08
#: The least `_ovality` of a typical nucleus.
OVAL = 0.93


def nuclear_diameter(dab: Image, haematoxylin: Image, pixel_size_um: float | None) -> float:
    """The typical diameter in pixels, from the blue nuclei unless there are next to none."""
    window = _bluest_window(haematoxylin)
    dab, haematoxylin = dab[window], haematoxylin[window]
    blue, brown = np.clip(haematoxylin - 0.5 * dab, 0, 0.5), np.minimum(dab, 1)
    diameters = 7 * 2 ** (np.arange(14) / 3)
    if pixel_size_um:
        diameters = np.maximum(TYPICAL_DIAMETER_UM / pixel_size_um * 2 ** np.linspace(-1, 1, 7), 4)
    energy = _blob_energies(blue, diameters) + 0.02 * _blob_energies(brown, diameters)
    # Folds, ducts and islands of tissue make peaks of their own, but at larger sizes.
    peak = np.argmax((energy >= np.r_[energy[1:], 0]) & (energy >= 0.5 * energy.max()))
    near = slice(max(peak - 1, 0), peak + 2)
    weights = energy[near] - 0.999 * energy[near].min() + 1e-30
    return float(np.average(diameters[near], weights=weights))


def find_tissue_nuclei(dab: Image, haematoxylin: Image, diameter: float) -> Labels:
    """A label image of the nuclei, which are about `diameter` pixels across."""
    shape, zoom = dab.shape, min(WORKING_DIAMETER / diameter, 1)
    dab, haematoxylin, diameter = rescale(dab, zoom), rescale(haematoxylin, zoom), diameter * zoom
    nuclei = _blue_nuclei(dab, haematoxylin, diameter)
    brown = _brown_nuclei(dab, nuclei, diameter)
    if brown.any():
        nuclei = _overlaid(nuclei, brown)
    elif np.count_nonzero(nuclei) < 0.03 * np.count_nonzero(dab > 0.3):
        nuclei = _overlaid(_pale_nuclei(dab, diameter), nuclei)
    return _enlarged(nuclei, shape)


def _blue_nuclei(dab: Image, haematoxylin: Image, diameter: float) -> Labels:
    # Dense DAB is nearly black, and so unmixes into some haematoxylin as well.
    blue = np.maximum(haematoxylin - 0.25 * dab, 0)
    without_membranes = cv2.morphologyEx(gaussian(blue, 0.5), cv2.MORPH_OPEN, disc(0.15 * diameter))
    blobs = _blobs(without_membranes, diameter, BLUE_CONTRAST)
    count = blobs.max() + 1
    level = object_means(blobs, haematoxylin, count)
    # A gap between brown patches also stands out in `blue`, but has no more haematoxylin than they.
    ring, around = _rings(blobs, haematoxylin, diameter)
    stands_out = object_means(ring, around < level[ring] - BLUE_CONTRAST / 2, count) > 0.5
    return keep_objects(blobs, stands_out & (level > 0.35 * object_means(blobs, dab, count)))


def _brown_nuclei(dab: Image, blue: Labels, diameter: float) -> Labels:
    """Nuclei in clear cytoplasm, or else, held to a stricter shape, in cytoplasm a little paler."""
    dab = np.minimum(dab, 1.5)
    blobs = _blobs(dab, diameter, BROWN_CONTRAST)
    if _are_nuclei(blobs, blue, dab, diameter, paler=0.55, oval=OVAL):
        return blobs
    without_gaps = cv2.morphologyEx(dab, cv2.MORPH_CLOSE, disc(0.3 * diameter))
    blobs = _blobs(without_gaps, diameter, BROWN_CONTRAST)
    return blobs * _are_nuclei(blobs, blue, dab, diameter, paler=0.8, oval=0.98)


def _pale_nuclei(dab: Image, diameter: float) -> Labels:
    """Where the counterstain is lost under the DAB, unstained nuclei are still its pale ovals."""
    blobs = _blobs(-dab, diameter, BROWN_CONTRAST)
    is_gap = object_means(blobs, dab < 0.1, blobs.max() + 1) > 0.05
    blobs = keep_objects(blobs, _encircled(blobs, dab, diameter) & ~is_gap)
    return blobs * (np.count_nonzero(blobs) > 0.05 * np.count_nonzero(dab > 0.3))


def _overlaid(under: Labels, over: Labels) -> Labels:
    """The objects of both, without those of `under` that `over` has found too."""
    under = keep_objects(under, object_means(under, over > 0, under.max() + 1) < 0.3)
    return np.where(over > 0, over + under.max(), under)


def _blob_energies(stain: Image, diameters: np.ndarray) -> np.ndarray:
    """How strongly the stain curves down both ways at each rising size (Lindeberg 1998)."""
    energies, reduction = [], 1
    for diameter in diameters:
        while diameter / reduction > 12:
            stain, reduction = rescale(stain, 0.5), reduction * 2
        size = diameter / reduction
        smooth = gaussian(stain, size / 3.1)
        xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
        weaker = np.maximum(-(xx + yy) / 2 - length((xx - yy) / 2, xy), 0)
        energies.append(np.mean(weaker**2) * size**4)
    return np.array(energies)


def _are_nuclei(
    brown: Labels, blue: Labels, dab: Image, diameter: float, paler: float, oval: float
) -> bool:
    """Whether the field's brown ovals are nuclei.

    Stained cytoplasm, membranes and organelles have knots of DAB too. But those are ragged or of
    the wrong size, or hang together with more DAB, or that DAB runs round the blue nuclei.
    """
    if not brown.any():
        return False
    count = brown.max() + 1
    level, area = object_means(brown, dab, count), np.bincount(brown.ravel())
    ring, around = _rings(brown, dab, diameter)
    detached = object_means(ring, around > paler * level[ring], count) < 0.1
    amount = level * area + 1e-9
    amount[0] = detached[0] = 0
    return bool(
        0.35 < weighted_median(area, amount) / (np.pi / 4 * diameter**2) < 2.5
        and weighted_median(_ovality(brown), amount) > oval
        and np.average(detached, weights=amount) > 0.7
        and _encircled(blue, dab, diameter).sum() < 0.3 * detached.sum()
    )


def _encircled(blobs: Labels, dab: Image, diameter: float) -> np.ndarray:
    """Which ids are ovals with denser DAB nearly all the way round."""
    count = blobs.max() + 1
    ring, around = _rings(blobs, dab, diameter)
    denser = object_means(ring, around > 1.2 * object_means(blobs, dab, count)[ring] + 0.04, count)
    return (denser > 0.8) & (_ovality(blobs) > OVAL)


def _ovality(blobs: Labels) -> np.ndarray:
    """Each id's area over that of the ellipse with its moments: 1 for an ellipse, else less."""
    y, x = np.nonzero(blobs)
    ids, count = blobs[y, x], blobs.max() + 1
    y, x = y - object_means(ids, y, count)[ids], x - object_means(ids, x, count)[ids]
    xx, yy, xy = (
        object_means(ids, term, count) for term in (x * x + 1 / 12, y * y + 1 / 12, x * y)
    )
    return np.bincount(ids, minlength=count) / (4 * np.pi * np.sqrt(xx * yy - xy**2) + 1e-9)


def _rings(blobs: Labels, image: Image, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """For the pixels just outside the blobs: whose they are, and their values."""
    nearest, distance = nearest_objects(blobs)
    ring = (distance > max(0.12 * diameter, 1)) & (distance < 0.45 * diameter)
    return nearest[ring], image[ring]


def _blobs(stain: Image, diameter: float, contrast: float) -> Labels:
    """Plump objects of about this diameter, outlined at half of their height."""
    smooth = gaussian(stain, 0.08 * diameter)
    relief = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _square(1.7 * diameter))
    mask = (relief > contrast) & (relief > 0.5 * cv2.dilate(relief, _square(0.8 * diameter)))
    mask = fill_holes(mask, 0.1 * diameter**2)
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(0.16 * diameter)) > 0
    inset = distance_inside(mask)
    height = gaussian(inset, 0.1 * diameter)
    blobs = watershed(height, local_maxima(height, round(0.4 * diameter), mask), mask)
    area = np.bincount(blobs.ravel())
    radius = np.zeros(len(area), np.float32)
    np.maximum.at(radius, blobs[mask], inset[mask])
    size = area / (np.pi / 4 * diameter**2)
    return keep_objects(blobs, (size > 0.15) & (size < 6) & (area < 3.5 * np.pi * radius**2))


def _enlarged(labels: Labels, shape: tuple[int, ...]) -> Labels:
    """With smooth outlines, and in one step, since a section has tens of thousands of nuclei."""
    nearest = cv2.resize(
        nearest_objects(labels)[0], shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    return nearest * (resize(labels > 0, shape) > 0.5)


def _bluest_window(haematoxylin: Image) -> tuple[slice, slice]:
    starts = (range(0, max(side - WINDOW // 2, 1), WINDOW // 2) for side in haematoxylin.shape)
    windows = (np.s_[y : y + WINDOW, x : x + WINDOW] for y, x in product(*starts))
    return max(windows, key=lambda window: haematoxylin[window][::8, ::8].sum())


def _square(side: float) -> np.ndarray:
    return np.ones((2 * round(side / 2) + 1,) * 2, np.uint8)
