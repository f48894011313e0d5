"""The cells of a field, and one cell cut out for measuring."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from protloc.core.field import Field, Image, Labels, Mask, Role
from protloc.core.resampling import rescale_shape, resize

Unit = Literal["cell", "image"]
#: The columns of `cells.csv` that say which field a cell is in.
FIELD = ["row", "series", "frame"]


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
    #: How far down and right the protein channel lies from the nuclei, in whole pixels.
    shift: tuple[int, int] = (0, 0)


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
        shape = rescale_shape(self.mask.shape, factor)
        if shape == self.mask.shape:
            return self
        cover = resize(self.mask, shape)
        mask = cover >= min(0.5, cover.max())
        return replace(
            self,
            channels={role: resize(image, shape) for role, image in self.channels.items()},
            mask=mask,
            nucleus=None if self.nucleus is None else (resize(self.nucleus, shape) >= 0.5) & mask,
            scale=self.scale * factor,
        )


def default_unit(field: Field) -> Unit:
    """The cell if something shows where cells are, and otherwise the whole image."""
    if field.stain.is_tissue:
        return "image"
    masked = field.mask is not None or field.nucleus_mask is not None
    return "cell" if masked or {"nucleus", "brightfield"} & set(field.channels) else "image"
