"""The whole image as one object."""

import cv2
import numpy as np

from protloc.core.field import Field, Image, Mask
from protloc.core.filters import close_gaps, fill_holes, gaussian, noise_level, quantile
from protloc.core.labels import Box, components
from protloc.core.resampling import rescale_shape, resize
from protloc.core.tiles import stitch
from protloc.segmentation.blanks import fluorescence, is_cut_out, recorded_area
from protloc.segmentation.foreground import relief

#: Images are reduced so that a typical nucleus is at most this many pixels across.
DIAMETER = 20
NUCLEUS_UM = 14.0


def find_matter(field: Field, scale: float) -> Mask:
    """All that is not background in any fluorescence channel, faint cytoplasm included."""
    real = recorded_area(field)
    if real is not None and is_cut_out(real, scale):
        return real
    diameter = min(DIAMETER, scale)

    def matter(tile: Box) -> Mask:
        full = tile[0].stop - tile[0].start, tile[1].stop - tile[1].start
        shape = rescale_shape(full, diameter / scale)
        usable = np.ones(shape, bool) if real is None else resize(real[tile], shape) > 0.99
        mask = np.zeros(shape, bool)
        for image in fluorescence(field):
            mask |= _stained(resize(_without_hot_pixels(image[tile]), shape), usable, diameter)
        mask = fill_holes(close_gaps(mask, diameter / 6), 1.5 * diameter**2)
        return resize(gaussian(mask, 0.7), full) > 0.5

    return stitch(field.shape, scale, matter)


def _without_hot_pixels(image: Image) -> Image:
    image = np.asarray(image, np.float32)
    return np.minimum(image, cv2.medianBlur(image, 3) + np.float32(8 * noise_level(image)))


def _stained(image: Image, usable: Mask, diameter: float) -> Mask:
    """Faint areas count where they are joined to something clear (hysteresis)."""
    # Cameras and deconvolution leave bright and dark bands along the frame.
    margin = min(round(diameter / 3), min(image.shape) // 16)
    inner = np.s_[margin : image.shape[0] - margin, margin : image.shape[1] - margin]
    stain = relief(image[inner], max(diameter / 16, 0.7), usable[inner], dips=True)
    height = stain.height * usable[inner]
    clear = height > 7 * stain.scatter
    if min(image.shape) < 4 or not clear.any():
        return np.zeros_like(usable)
    typical, bright = quantile(height[clear], 0.5, 0.95)
    threshold = max(3 * stain.scatter, 0.25 * typical, 0.03 * bright)
    pieces = components(height > threshold)
    joined = np.zeros(pieces.max() + 1, bool)
    joined[pieces[clear & (height > max(2 * threshold, 0.15 * bright))]] = True
    return np.pad(joined[pieces], margin, mode="edge")


def image_scale(field: Field) -> float:
    """A stand-in for the nuclear diameter where neither nuclei nor cells are outlined.

    Any size measured on the protein would follow its pattern, so without a pixel size the image
    is taken to be ten nuclei wide.
    """
    if field.pixel_size_um:
        return NUCLEUS_UM / field.pixel_size_um
    return float(np.clip(max(field.shape) / 10, 16, 200))
