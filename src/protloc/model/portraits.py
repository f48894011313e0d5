"""The small pictures of training cells that a model of prototypes carries."""

from dataclasses import dataclass

import cv2

from protloc.core.cells import Cells
from protloc.core.field import Field
from protloc.io.rendering import jpeg, render_cell

SIDE = 112


@dataclass(frozen=True)
class Portrait:
    label: str
    #: The picture and the cell, in words.
    origin: str
    #: Empty if the picture could not be read.
    jpeg: bytes
    #: Which of the classifier's training examples this is, if it is one.
    line: int | None = None


def small_portrait(field: Field, cells: Cells, cell: int) -> bytes:
    picture = render_cell(field, cells, cell)
    factor = SIDE / max(picture.shape)
    size = [max(1, round(length * factor)) for length in picture.shape[1::-1]]
    return jpeg(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
