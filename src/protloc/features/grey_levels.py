"""Grey levels that do not depend on gain or bit depth, and their statistics."""

import numpy as np

from protloc.core.cells import Crop

STATISTICS = ("mean", "variance", "skewness", "uniformity", "smoothness", "entropy", "median")
HISTOGRAM_BINS = 32


def unit_levels(crop: Crop) -> np.ndarray:
    """The protein from 0 (background) to 1 (the cell's brightest part, hot pixels aside)."""
    protein = np.asarray(crop.channels["protein"], float)
    inside = protein[crop.mask]
    top = np.quantile(inside, 0.999)
    top = top if top > 0 else inside.max()
    return np.clip(protein / top, 0, 1) if top > 0 else np.zeros_like(protein)


def quantise(levels: np.ndarray, steps: int) -> np.ndarray:
    """Which of `steps` equal intervals of 0 to 1 each level lies in."""
    # Integer images put many pixels exactly on a border, where rounding would pick the side.
    return np.clip(levels * steps + 1e-4, 0, steps - 1).astype(np.uint8)


def grey_statistics(levels: np.ndarray) -> np.ndarray:
    """`STATISTICS` of some levels (Gonzalez and Woods); all 0 if there are none."""
    if not len(levels):
        return np.zeros(len(STATISTICS))
    mean = levels.mean()
    deviation = levels - mean
    variance = np.mean(deviation**2)
    skewness = np.mean(deviation**2 * deviation) / variance**1.5 if variance > 1e-10 else 0.0
    shares = np.bincount(quantise(levels, HISTOGRAM_BINS)) / len(levels)
    shares = shares[shares > 0]
    uniformity, entropy = shares @ shares, -shares @ np.log2(shares)
    smoothness = 1 - 1 / (1 + variance)
    return np.array([mean, variance, skewness, uniformity, smoothness, entropy, np.median(levels)])
