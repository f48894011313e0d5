"""Cutting cells out of a field."""

from collections.abc import Iterator

import numpy as np

from protloc.core.cells import Cells, Crop
from protloc.core.field import Field
from protloc.core.labels import Box, boxes, diameter_of, pad_box

#: Share of a cell's diameter left around it: room for filters and for perturbed outlines.
MARGIN = 0.12


def crop_cells(clean: Field, cells: Cells) -> list[Crop]:
    return list(iter_crops(clean, cells))


def iter_crops(clean: Field, cells: Cells) -> Iterator[Crop]:
    """A crop for each id, in ascending order."""
    return (crop_cell(clean, cells, i, box) for i, box in boxes(cells.labels))


def crop_cell(clean: Field, cells: Cells, cell: int, box: Box) -> Crop:
    """The cell with this id and bounding box. Its channels may be views of the field's."""
    diameter = diameter_of(np.count_nonzero(cells.labels[box] == cell))
    box = pad_box(box, round(MARGIN * diameter) + 2, clean.shape)
    return Crop(
        channels={role: image[box] for role, image in clean.channels.items()},
        mask=cells.labels[box] == cell,
        nucleus=None if cells.nuclei is None else cells.nuclei[box] == cell,
        scale=cells.scale,
        unit=cells.unit,
    )
