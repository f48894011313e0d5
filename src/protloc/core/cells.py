"""The cells of a field, and one cell cut out for measuring."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from protloc.core.field import Image, Labels, Mask, Role

Unit = Literal["cell", "image"]


@dataclass(frozen=True)
class Cells:
    """Label images of a field, 0 outside. Ids may have gaps.

    A nucleus carries its cell's id and lies inside that cell. When the unit is the image, all
    that is not background is the one "cell" 1.
    """

    labels: Labels
    nuclei: Labels | None
    unit: Unit
    #: The nuclear diameter, in pixels, typical of this field: measured where there are nuclei and
    #: otherwise estimated. Lengths taken as shares of it do not depend on magnification.
    scale: float


@dataclass(frozen=True)
class Crop:
    """One cell with a margin around it. Only `mask`, never a zero pixel, means "outside"."""

    #: Background removed, so noise can be negative; neighbours are still visible.
    channels: Mapping[Role, Image]
    #: Never empty, but it may be a single pixel.
    mask: Mask
    #: None without a nucleus stain or mask; empty for a cell whose nucleus was not found.
    nucleus: Mask | None
    #: `Cells.scale`, in this crop's pixels.
    scale: float
    unit: Unit = "cell"

    def zoom(self, factor: float) -> "Crop":
        """The same cell at `factor` times the magnification."""
        height, width = self.mask.shape
        size = max(round(width * factor), 1), max(round(height * factor), 1)
        if size == (width, height):
            return self
        method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR

        def resized(image: np.ndarray) -> Image:
            return cv2.resize(np.asarray(image, np.float32), size, interpolation=method)

        cover = resized(self.mask)
        mask = cover >= min(0.5, cover.max())
        return replace(
            self,
            channels={role: resized(image) for role, image in self.channels.items()},
            mask=mask,
            nucleus=None if self.nucleus is None else (resized(self.nucleus) >= 0.5) & mask,
            scale=self.scale * factor,
        )
