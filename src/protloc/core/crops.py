"""Cutting cells out of a field."""

import numpy as np

from protloc.core.cells import Cells, Crop
from protloc.core.field import Field
from protloc.core.labels import boxes, diameter_of, pad_box

#: Share of a cell's diameter left around it: room for filters and for perturbed outlines.
MARGIN = 0.12


def crop_cells(clean: Field, cells: Cells) -> list[Crop]:
    """A crop for each id, in ascending order. Their channels are views of the field's."""
    crops = []
    for i, box in boxes(cells.labels):
        diameter = diameter_of(np.count_nonzero(cells.labels[box] == i))
        box = pad_box(box, round(MARGIN * diameter) + 2, clean.shape)
        crops.append(
            Crop(
                channels={role: image[box] for role, image in clean.channels.items()},
                mask=cells.labels[box] == i,
                nucleus=None if cells.nuclei is None else cells.nuclei[box] == i,
                scale=cells.scale,
                unit=cells.unit,
            )
        )
    return crops
