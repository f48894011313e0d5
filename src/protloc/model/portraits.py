"""Portraits: the labelled thumbnails of training cells that a model of prototypes stores."""

from dataclasses import dataclass

import cv2

from protloc.core.cells import Cells
from protloc.core.field import Field
from protloc.io.rendering import jpeg, render_cell

SIDE = 112


@dataclass(frozen=True)
class Portrait:
    label: str
    #: The image and the cell, in words.
    origin: str
    #: Empty if the image could not be read.
    jpeg: bytes
    #: Which of the classifier's training examples this is, if it is one.
    line: int | None = None


def cell_thumbnail(field: Field, cells: Cells, cell: int) -> bytes:
    thumbnail = render_cell(field, cells, cell)
    factor = SIDE / max(thumbnail.shape)
    size = [max(1, round(length * factor)) for length in thumbnail.shape[1::-1]]
    return jpeg(cv2.resize(thumbnail, size, interpolation=cv2.INTER_AREA))
