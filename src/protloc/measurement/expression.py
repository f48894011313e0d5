"""How clearly each cell shows the protein, against noise and background."""

import cv2
import numpy as np

from protloc.core.cells import Cells, Crop
from protloc.core.field import Field, Image, Labels, Mask
from protloc.core.filters import (
    TRIMMED,
    TRIMMED_MEAN,
    dilate,
    gaussian,
    noise_left,
    pixel_noise,
    quantile,
    subsample,
)
from protloc.core.labels import NEIGHBOURS
from protloc.core.resampling import rescale, resize
from protloc.measurement.patches import Patch, share
from protloc.segmentation.blanks import is_cut_out, recorded_area

#: Smoothing, in the pixels of a reduced patch.
SIGMA = 1.0
#: Signal stands this many standard deviations above the background. Noise alone peaks near 4.
DEVIATIONS = 6
#: Below this share of the field's bright cells, a weak signal is taken for autofluorescence.
AUTOFLUORESCENCE = 0.06
#: Bright cells scatter this share of their light, which shows where there is little noise.
STRAY = 0.005
#: In a cut-out cell, signal spans at least this many of the file's distinct grey levels.
LEVELS = 25
#: The largest speck, as a share of the squared nuclear diameter.
SPECK = 0.05


def clarity(
    field: Field, clean: Field, cells: Cells, strength: np.ndarray, noise: np.ndarray, zoom: float
) -> np.ndarray:
    """Each cell's signal over the least that counts, so that below 1 there is none.

    `strength` and `noise` are those of the cells of `clean`, reduced by `zoom`.
    """
    raw, real = field.channels["protein"], recorded_area(field)
    if real is not None and is_cut_out(real, cells.scale):
        # The background was cut away with the surroundings, so its level is unknown.
        floor = LEVELS * _grey_step(raw[real])
    else:
        scatter = _scatter(clean.channels["protein"], cells.labels, zoom)
        top = max(float(raw.max()), -float(raw.min()))
        # A dark 8-bit image has no noise to see, only steps of one grey level.
        floor = max(DEVIATIONS * scatter, min(2 * _grey_step(raw), top / 50), 1e-5 * top, 1e-30)
    least = np.maximum(DEVIATIONS * noise, max(floor, STRAY * np.quantile(strength, 0.97)))
    return strength / np.clip(AUTOFLUORESCENCE * np.quantile(strength, 0.9), least, 4 * least)


def is_speck(crop: Crop) -> bool:
    """Whether all that is bright in a cell is as small as dirt or a hot pixel."""
    inside = gaussian(crop.channels["protein"] * crop.mask, SIGMA)
    values = inside[crop.mask] / gaussian(crop.mask, SIGMA)[crop.mask]
    return bool(np.count_nonzero(values > 0.3 * values.max()) < SPECK * crop.scale**2)


def peak_and_noise(patch: Patch, protein: Image) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's highest smoothed value, and the noise that this smoothing leaves."""
    smooth = gaussian(protein, SIGMA)
    # The peak avoids the edge, where neighbours shine in.
    core = (patch.depth > 0.15 * patch.scale) | patch.nuclear
    if (is_thin := patch.sum(core) == 0).any():
        core |= patch.pixels_of(is_thin)
    peak = patch.limits(cv2.copyTo(smooth, core.view(np.uint8), np.full_like(smooth, -3e38)))[1]
    inside = patch.labels > 0
    dark = inside & (smooth <= patch.paint(patch.quantile(smooth, inside, 0.5, step=5)))
    return peak, noise_left(SIGMA) * _pixel_noise(patch, protein, dark)


def _pixel_noise(patch: Patch, image: Image, where: Mask) -> np.ndarray:
    """`pixel_noise` of each cell."""
    steps, pairs = np.zeros((2, *image.shape), np.float32), np.zeros((2, *image.shape), bool)
    inner = where & (patch.depth > 1)
    for n, (one, other) in enumerate(NEIGHBOURS):
        np.subtract(image[one], image[other], out=steps[n][one])
        np.logical_and(inner[one], where[other], out=pairs[n][one])
    np.abs(steps, out=steps)
    highest = patch.paint(patch.quantile(steps[0], pairs[0], TRIMMED, step=3))
    total = sum(map(patch.sum, np.fmin(steps, highest, out=steps), pairs))
    count = patch.sum(pairs[0]) + patch.sum(pairs[1])
    return np.nan_to_num(share(total, count)) / TRIMMED_MEAN


def _scatter(protein: Image, labels: Labels, factor: float) -> float:
    """The spread of the smoothed background, from its dark side: stray signal is on the other."""
    reach = round(1000 / factor)
    centre = tuple(slice(max(n // 2 - reach, 0), n // 2 + reach) for n in labels.shape)
    protein = rescale(protein[centre], factor)
    between = ~dilate(resize(labels[centre] > 0, protein.shape) > 0, 2)
    if np.count_nonzero(between) < max(100, between.size / 4):  # Or it would be faint cytoplasm.
        return 0.0
    low, middle = quantile(gaussian(protein, SIGMA), 0.16, 0.5, where=between)
    if low > 0:  # Nearly all above the background, so it is cytoplasm.
        return 0.0
    # Variation far above the grain is stained matter that no outline took in.
    return min(middle - low, 6 * noise_left(SIGMA) * pixel_noise(protein, between))


def _grey_step(values: np.ndarray) -> float:
    levels = np.unique(subsample(values)).astype(float)
    return float(np.diff(levels).min() if len(levels) > 2 else 1e-5 * levels[-1])
