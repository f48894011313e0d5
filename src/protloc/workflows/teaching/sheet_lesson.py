"""The lesson in a measured sheet."""

from collections.abc import Iterator

import numpy as np

from protloc.core.locations import format_label_set
from protloc.core.progress import progress
from protloc.learning.examples import Examples
from protloc.report.portraits import Portrait, small_portrait
from protloc.workflows.dataset import Dataset
from protloc.workflows.measuring import segment_row
from protloc.workflows.segmenting import fingerprint
from protloc.workflows.teaching.lessons import Lesson


def sheet_lesson(dataset: Dataset, with_portraits: bool) -> tuple[Lesson, np.ndarray]:
    """The lesson, and each line's row."""
    examples, rows = dataset.examples()
    named = zip(examples.images.tolist(), dataset.sheet.texts("protein")[rows], strict=True)
    portraits = tuple(_portraits(dataset, examples, rows)) if with_portraits else ()
    return Lesson(examples, dict(named), portraits), rows


def _portraits(dataset: Dataset, examples: Examples, rows: np.ndarray) -> Iterator[Portrait]:
    names, used = dataset.sheet.row_names(), set(rows.tolist())
    drawn = {}
    for row in progress(dataset.sheet.rows(), len(names), "Drawing prototypes"):
        for segmented in segment_row(row, dataset.plan) if row.number - 1 in used else ():
            image = fingerprint(segmented.field)
            for cell, x, y in segmented.table[["cell", "x", "y"]].itertuples(index=False):
                picture = small_portrait(segmented.field, segmented.cells, cell)
                drawn[image, x, y] = f"{names[row.number - 1]}, cell {cell}", picture
    for labels, image, (x, y) in zip(
        examples.labels, examples.images, examples.positions, strict=True
    ):
        yield Portrait(format_label_set(labels), *drawn[image, x, y])
