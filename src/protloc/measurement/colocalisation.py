"""Pearson's and Manders' coefficients of the protein with another stain, and what chance gives.

Manders, Verbeek and Aten (1993); thresholds after Otsu (1979).
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.optimize import isotonic_regression

from protloc.core.field import Image, Mask
from protloc.core.filters import gaussian, noise_level
from protloc.measurement.patches import Patch, share
from protloc.measurement.puncta import SIGMA, despeckle

COEFFICIENTS = (
    "pearson",
    "pearson_chance",
    "manders",
    "manders_chance",
    "manders_reverse",
    "manders_thresholded",
)
#: Grey levels in each cell's histogram.
BINS = 64
#: Bands from the cell's outline to its nucleus.
BANDS = 8
#: The blurred rim of a cell, in nuclear diameters.
RIM = 0.07
#: A stain's pixels stand this many standard deviations of the noise above its background.
STAINED = 1.5
#: In a cell whose values span fewer of them, a threshold would split the noise.
DIM = 20


@dataclass(frozen=True)
class Signal:
    """One channel within a patch."""

    patch: Patch
    #: As it was read, and without its background.
    raw: Image
    clean: Image

    @cached_property
    def sharp(self) -> Image:
        return despeckle(self.raw)

    @cached_property
    def smooth(self) -> Image:
        return gaussian(self.sharp, SIGMA)

    @cached_property
    def noise(self) -> float:
        return noise_level(self.raw[:: 1 + self.raw.size // 20_000])

    @cached_property
    def total(self) -> np.ndarray:
        return self.patch.sum(self.clean)

    @cached_property
    def centred(self) -> Image:
        return self.raw - self.patch.paint(self.patch.mean(self.raw))

    @cached_property
    def norm(self) -> np.ndarray:
        return np.sqrt(self.patch.sum(self.centred, self.centred))

    @cached_property
    def stained(self) -> Mask:
        """The pixels above their cell's threshold. Smoothing would widen a bright cell's."""
        image = self.sharp
        if (is_dim := np.ptp(self.patch.limits(image), axis=0) < DIM * self.noise).any():
            dim = self.patch.pixels_of(is_dim)
            image = cv2.copyTo(self.smooth, dim.view(np.uint8), image.copy())
        return image > self.patch.paint(otsu_thresholds(self.patch, image))

    def share_in(self, pixels: Mask) -> np.ndarray:
        # Pixels below the background count too: without them, noise would pass for protein.
        return share(self.patch.sum(self.clean, pixels), self.total).clip(0, 1)


def colocalisation(protein: Signal, other: Signal, is_dna: bool = False) -> dict[str, np.ndarray]:
    """Each cell's `COEFFICIENTS`; NaN where the other stain does not stand out from its noise."""
    patch = protein.patch
    norms = protein.norm * other.norm
    # A coefficient is linear in the protein. So its mean over all shuffles of the protein's pixels
    # within zones follows from the zones' means, and nothing need be drawn at random.
    zones, count = (_rim(patch), 2) if is_dna else (_bands(patch), BANDS + 1)
    areas = patch.zone_sums(zones, count, None)
    means = patch.zone_sums(zones, count, protein.clean) / np.maximum(areas, 1)
    if not is_dna:
        # A cell thickens inwards, so a bright rim is no part of its shape: such bands are merged.
        for profile, weights in zip(means[:, :BANDS], areas[:, :BANDS], strict=True):
            profile[:] = isotonic_regression(profile, weights=weights + 1e-9).x

    def shuffled_sum(image: np.ndarray) -> np.ndarray:
        return (means * patch.zone_sums(zones, count, image)).sum(axis=1)

    in_both = patch.sum(protein.clean, protein.stained & other.stained)
    values = (
        share(patch.sum(protein.centred, other.centred), norms).clip(-1, 1),
        share(shuffled_sum(other.centred), norms).clip(-1, 1),
        protein.share_in(other.stained),
        share(shuffled_sum(other.stained), protein.total).clip(0, 1),
        other.share_in(protein.stained),
        share(in_both, patch.sum(protein.clean, protein.stained)).clip(0, 1),
    )
    is_stained = patch.mean(other.clean, other.stained) > STAINED * other.noise
    return dict(zip(COEFFICIENTS, np.where(is_stained, values, np.nan), strict=True))


def otsu_thresholds(patch: Patch, image: Image) -> np.ndarray:
    """Otsu's threshold of each cell."""
    low, high = patch.limits(image)
    width = np.maximum(high - low, np.float32(1e-30)) / np.float32(BINS - 0.01)
    bins = image - patch.paint(low)
    bins *= patch.paint(1 / width)
    counts = patch.zone_sums(bins, BINS, None)
    below, sums = counts.cumsum(axis=1), (counts * np.arange(BINS)).cumsum(axis=1)
    area, total = below[:, -1:], sums[:, -1:]
    between = (total * below - sums * area) ** 2 / np.maximum(below * (area - below), 1)
    return low + (between.argmax(axis=1) + 1) * width


def _rim(patch: Patch) -> np.ndarray:
    """1 in the cells' rims, where any two stains end together."""
    rim = (patch.reduced.depth <= max(RIM * patch.reduced.scale, 1)).view(np.uint8)
    return cv2.resize(rim, patch.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _bands(patch: Patch) -> np.ndarray:
    """From 0 at a cell's outline to `BANDS` in its nucleus."""
    inwards = patch.from_nucleus if patch.nuclear.any() else np.float32(patch.scale / 2)
    return (BANDS * (patch.depth / (patch.depth + inwards))).astype(np.uint8)
