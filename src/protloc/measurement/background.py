"""Removing the camera's offset and uneven light."""

from dataclasses import replace

import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Image, Mask
from protloc.core.filters import dilate, gaussian, pixel_noise, quantile
from protloc.core.labels import Box
from protloc.core.resampling import rescale, rescale_shape, resize
from protloc.core.tiles import stitch
from protloc.segmentation.blanks import is_cut_out, recorded_area
from protloc.segmentation.foreground import lower_surface

#: The background is estimated where a typical nucleus is at most this many pixels across.
DIAMETER = 10


def remove_background(field: Field, cells: Cells) -> Field:
    """The field with each fluorescence channel's background, seen between the cells, subtracted.

    Cells that were cut out of their field show no background, and are left as they are.
    """
    real = recorded_area(field)
    if real is not None and is_cut_out(real, cells.scale):
        return field

    stained = {role: image for role, image in field.channels.items() if role != "brightfield"}

    def cleaned(tile: Box) -> Image:
        full = cells.labels[tile].shape
        shape = rescale_shape(full, min(1, DIAMETER / cells.scale))
        usable = np.ones(shape, bool) if real is None else resize(real[tile], shape) > 0.99
        if field.missing is not None:
            usable &= resize(field.missing[tile], shape) == 0
        between = usable & ~dilate(resize(cells.labels[tile] > 0, shape) > 0.1, 1)
        nuclear = np.zeros(shape, bool)
        if cells.nuclei is not None:
            nuclear = usable & (resize(cells.nuclei[tile] > 0, shape) > 0.99)
        planes = np.empty((len(stained), *full), np.float32)
        for plane, image in zip(planes, stained.values(), strict=True):
            small = resize(image[tile], shape)
            background = _background(small, usable, between)
            if _lies_below(small, background, nuclear):  # So what is between them is cytoplasm.
                background = _background(small, usable, np.zeros_like(between))
            np.subtract(image[tile], resize(background, full), out=plane)
        if real is not None:
            planes *= real[tile]
        if field.missing is not None:
            np.maximum(planes, 0, out=planes, where=field.missing[tile])
        return planes

    clean = dict(zip(stained, stitch(field.shape, cells.scale, cleaned), strict=True))
    return replace(field, channels={**field.channels, **clean})


def _lies_below(image: Image, background: Image, where: Mask) -> bool:
    if not where.any():
        return False
    low, high = quantile(image, 0.01, 0.99)
    margin = max(3 * pixel_noise(image, where), 0.05 * (high - low))
    return bool(quantile((background - image)[where], 0.5) > margin)


def _background(image: Image, usable: Mask, between: Mask) -> Image:
    share = float(between[usable].mean()) if usable.any() else 0.0
    # In a confluent field the darkest gaps are all that shows of the background, and what lies
    # between the outlines is largely faint cytoplasm.
    darkest = quantile(gaussian(image, 0.5)[usable] if usable.any() else image, 0.002)
    trust = float(np.clip((share - 0.02) / 0.08, 0, 1))
    if not trust:
        return np.full_like(image, darkest)
    surface = lower_surface(image, between)
    rest = image - surface
    low, middle = quantile(rest[between], 0.16, 0.5)
    sparse = float(np.clip((share - 0.15) / 0.2, 0, 1))
    if sparse and middle > low:
        # What the polynomial cannot follow is averaged over the empty pixels nearby.
        empty = between & (rest <= middle + 3 * (middle - low))
        offset = min(middle, float(rest[empty].mean()))
        weight, total = (
            gaussian(rescale(x, 1 / 4), DIAMETER / 4) for x in (empty, (rest - offset) * empty)
        )
        surface += sparse * (offset + resize(total / (weight + 0.05), image.shape))
    return trust * surface + (1 - trust) * darkest
