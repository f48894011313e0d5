"""Cells in fluorescence images that show no nuclei."""

import numpy as np

from protloc.core.field import Field, Labels
from protloc.core.filters import distance_inside, gaussian, weighted_median
from protloc.core.labels import boxes, components, keep_objects, resize_labels
from protloc.core.resampling import rescale, rescale_shape, resize
from protloc.segmentation.bodies import STAINS
from protloc.segmentation.clumps import split_clumps
from protloc.segmentation.foreground import relief
from protloc.segmentation.whole_image import find_matter, image_scale

#: Images are reduced so that a typical cell is at most this many pixels wide.
WIDTH = 24


def find_stained_cells(field: Field) -> Labels:
    """All that is stained, parted at its necks and dark seams."""
    matter = find_matter(field, image_scale(field))
    factor = min(1, 2048 / max(field.shape))
    width = _typical_width(rescale(matter, factor) > 0.5) / factor
    if not width:
        return np.zeros(field.shape, np.int32)
    shape, width = rescale_shape(field.shape, min(1, WIDTH / width)), min(width, WIDTH)
    mask = resize(matter, shape) > 0.5
    role = next(role for role in STAINS if role in field.channels)
    height = relief(resize(field.channels[role], shape), width / 12, ~mask).height
    # The root keeps bright organelles from parting a cell.
    light = np.sqrt(np.maximum(height, 0))
    relative = light / (1.3 * gaussian(light, width / 2) + 1e-20)
    labels = split_clumps(mask, light, relative.astype(np.float32), 1.4 * width)
    return resize_labels(
        keep_objects(labels, np.bincount(labels.ravel()) > width**2 / 5), field.shape
    )


def _typical_width(matter: np.ndarray) -> float:
    pieces, inside = components(matter), distance_inside(matter)
    widths = np.array([2 * inside[box][pieces[box] == i].max() for i, box in boxes(pieces)])
    return weighted_median(widths, widths) if widths.size else 0.0
