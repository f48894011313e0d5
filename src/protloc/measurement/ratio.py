"""The nuclear ratio, and the compartment that it stands for."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from protloc.core.cells import Cells
from protloc.core.field import Image
from protloc.core.filters import disc
from protloc.core.labels import outlines
from protloc.measurement.patches import Columns, Patch, by_patches

#: The nuclear ratios between which the protein is in both compartments. Cells are thickest at the
#: nucleus, so a protein that is everywhere alike has a ratio above 0.
CYTOPLASMIC, NUCLEAR = -0.2, 0.5
#: The ratio when one compartment is empty.
RATIO_LIMIT = 6


def compartment_of(nuclear_ratio: float) -> str:
    if np.isnan(nuclear_ratio):
        return ""
    if nuclear_ratio > NUCLEAR:
        return "nuclear"
    return "cytoplasmic" if nuclear_ratio < CYTOPLASMIC else "both"


class Compartments:
    """Each cell's nucleus, its cytoplasm, and the cytoplasm's ring around the nucleus.

    The blurred boundary between them is left out.
    """

    def __init__(self, patch: Patch) -> None:
        self.patch, (nearest, outside) = patch, patch.nearest_nucleus
        gap = max(0.07 * patch.scale, 1)
        # A nucleus ends where it touches another. The frame is no boundary.
        apart = patch.nuclear & (~patch.nuclear_rim | outlines(patch.nuclear))
        self.nucleus = cv2.erode(apart.view(np.uint8), disc(1.5 * gap)).view(bool)
        areas = patch.sum(patch.nuclear)
        if (is_thin := (patch.sum(self.nucleus) == 0) & (areas > 0)).any():
            self.nucleus |= patch.nuclear & patch.pixels_of(is_thin)
        beyond = outside > gap
        near = beyond & (outside <= gap + max(0.25 * patch.scale, 2))
        self.cytoplasm, self.ring = beyond, near & (nearest == patch.labels)
        self._has_nucleus = areas > 0
        # Where the outline is the nucleus's own, what lies around it stands in.
        self._is_bare = patch.sum(beyond) < 0.05 * areas
        self._around = replace(patch, labels=nearest * near) if self._is_bare.any() else None

    def means(self, image: Image) -> np.ndarray:
        """Rows for the nucleus, the cytoplasm and the ring. NaN for a cell that lacks the two."""
        parts = self.nucleus, self.cytoplasm, self.ring
        means = np.array([self.patch.mean(image, part) for part in parts])
        if self._around:
            means[1:, self._is_bare] = self._around.mean(image)[self._is_bare]
        return np.where(self._has_nucleus & ~np.isnan(means[1]), means, np.nan)

    def levels(self, protein: Image) -> tuple[np.ndarray, np.ndarray]:
        """The protein's level in the nucleus and in the cytoplasm.

        The cytoplasm's is that of the ring, where the cell is about as thick as at the nucleus,
        unless the whole cytoplasm's is higher.
        """
        nucleus, cytoplasm, ring = self.means(protein)
        return nucleus, np.fmax(cytoplasm, ring)


def compartment_means(cells: Cells, image: Image) -> np.ndarray:
    """`Compartments.means` of all of a field's cells."""
    names = "nucleus", "cytoplasm", "ring"

    def measure(patch: Patch) -> Columns:
        means = Compartments(patch.reduced).means(patch.reduced.cut(image))
        return dict(zip(names, means, strict=True))

    found = by_patches(cells, measure)
    return np.array([found[name] for name in names])


def nuclear_ratio(nuclear: ArrayLike, cytoplasmic: ArrayLike) -> np.ndarray:
    """log2 of the first mean over the second. NaN where neither is above 0."""
    least = np.maximum(nuclear, cytoplasmic) / 2**RATIO_LIMIT
    least = np.where(least > 0, least, np.nan)
    return np.log2(np.maximum(nuclear, least) / np.maximum(cytoplasmic, least))
