"""Nuclei in a DNA stain, with their size found from the image."""

import cv2
import numpy as np

from protloc.core.field import Image, Labels
from protloc.core.filters import (
    disc,
    fill_holes,
    gaussian,
    gradient_magnitude,
    noise_left,
    noise_level,
    quantile,
    weighted_median,
)
from protloc.core.labels import (
    Box,
    keep_objects,
    local_maxima,
    object_means,
    on_frame,
    resize_labels,
)
from protloc.core.resampling import rescale
from protloc.core.tiles import stitch_objects
from protloc.segmentation.blob_size import typical_blob
from protloc.segmentation.clumps import split_clumps
from protloc.segmentation.watershed import watershed

#: Images are resized so that a typical nucleus is between this many pixels across.
NARROWEST, WIDEST = 14, 28


def find_nuclei(image: Image) -> Labels:
    """Label the nuclei from 1."""
    blob = typical_blob(image)
    if blob is None or min(image.shape) < 6:
        return np.zeros(image.shape, np.int32)
    size, contrast = blob
    diameter = float(np.clip(size, NARROWEST, WIDEST))

    def outline(tile: Box) -> Labels:
        labels = _outline(rescale(image[tile], diameter / size) / np.float32(contrast), diameter)
        return resize_labels(labels, image[tile].shape)

    return stitch_objects(image.shape, size, outline)


def _outline(image: Image, diameter: float) -> Labels:
    """The nuclei of an image in which a typical one stands 1 above its surroundings."""
    sigma = float(np.clip(4 * noise_level(image), 0.8, diameter / 12))
    smooth = gaussian(image, sigma)
    window = np.ones((2 * round(1.1 * diameter) + 1,) * 2, np.uint8)
    floor = cv2.morphologyEx(gaussian(image, diameter / 16), cv2.MORPH_OPEN, window)
    flat = smooth - np.maximum(floor, gaussian(floor, diameter / 8))
    plateau = gaussian(cv2.morphologyEx(flat, cv2.MORPH_OPEN, disc(diameter / 9)), diameter / 14)
    seeds = local_maxima(plateau, round(diameter / 5), plateau > 0.15)
    level = object_means(seeds, plateau, seeds.max() + 1).astype(np.float32)
    level[0] = np.inf
    relative = flat / level[watershed(plateau, seeds, flat > 0.05)]
    solid = relative > 0.47
    mask = fill_holes(solid, diameter**2 / 3)
    relative[mask & ~solid] = 1
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(diameter / 10)) > 0
    labels = split_clumps(mask, flat, relative, diameter)
    if labels.all() or not labels.any():
        return np.zeros_like(labels)
    # Sparse photons have no dark side to their noise, but make grainy objects.
    speckle = noise_left(sigma) * float((image - smooth)[labels > 0].std())
    return _without_debris(labels, smooth, flat, diameter, speckle)


def _without_debris(
    labels: Labels, smooth: Image, flat: Image, diameter: float, speckle: float
) -> Labels:
    """Drop specks, haze and, if nothing stands clear of the noise, everything."""
    count = labels.max() + 1
    area = np.bincount(labels.ravel()) / (np.pi / 4 * diameter**2)
    area[0] = 0
    cut = on_frame(labels)
    rim = labels * (cv2.erode((labels > 0).view(np.uint8), disc(1)) == 0)
    edge = object_means(rim, np.sqrt(gradient_magnitude(smooth)), count) ** 2
    level = np.maximum(object_means(labels, flat, count), 1e-6)
    sharpness = edge / level * diameter
    usual_edge, usual_sharpness, usual_level = (
        weighted_median(values, area * level.clip(0, 1)) for values in (edge, sharpness, level)
    )
    low, middle = quantile(flat[labels == 0], 0.16, 0.5)
    noise = max(middle - low, speckle)
    if usual_level - middle < (3.5 if usual_sharpness > 2.8 else 6) * noise:
        return np.zeros_like(labels)
    strength = edge / usual_edge
    keep = area * np.minimum(1.5 * strength, 1) > np.where(cut, 0.07, 0.25)
    keep &= (strength > np.where(cut, 0.25, 0.17)) & (sharpness > 0.5 * usual_sharpness)
    return keep_objects(labels, keep & (level - middle > min(4 * noise, usual_level / 2)))
