"""The training set of a measured sheet."""

from collections.abc import Iterator

import numpy as np

from protloc.core.errors import InputError
from protloc.core.field import fingerprint
from protloc.core.locations import format_label_set, go_ids, label_key
from protloc.core.progress import progress
from protloc.core.text import some_of
from protloc.io.sheets.sheet import Sheet
from protloc.learning.examples import Examples
from protloc.model.portraits import Portrait, cell_thumbnail
from protloc.model.training import TrainingSet
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.rows import segment_row


def check_locations(sheet: Sheet) -> None:
    """Raise if the locations only repeat the conditions, as with a folder for each treatment."""
    locations = sheet.texts("location")
    locations = locations[locations != ""]
    conditions = sheet.texts("condition")[locations.index]
    names = list(locations.unique())
    is_copy = list(map(label_key, locations)) == list(map(label_key, conditions))
    if names and is_copy and not all(map(go_ids, names)):
        raise InputError(
            f"The `location` column only repeats `condition`: {some_of(names)}. "
            "A model would learn these treatments as places in the cell",
            "Write in `location` where the protein is, or label cells with `protloc review`. "
            "If these are locations, remove the `condition` column.",
            sheet.source,
        )


def sheet_training_set(dataset: Dataset, with_portraits: bool) -> tuple[TrainingSet, np.ndarray]:
    """The training set, and each sample's row of the sheet."""
    examples, rows = dataset.examples()
    named = zip(examples.images.tolist(), dataset.sheet.texts("protein")[rows], strict=True)
    portraits = tuple(_portraits(dataset, examples, rows)) if with_portraits else ()
    return TrainingSet(examples, dict(named), portraits), rows


def _portraits(dataset: Dataset, examples: Examples, rows: np.ndarray) -> Iterator[Portrait]:
    names, used = dataset.sheet.row_names(), set(rows.tolist())
    drawn = {}
    for row in progress(dataset.sheet.rows(), len(names), "Drawing prototypes"):
        for segmented in segment_row(row, dataset.plan) if row.number - 1 in used else ():
            image = fingerprint(segmented.field)
            for cell, x, y in segmented.table[["cell", "x", "y"]].itertuples(index=False):
                thumbnail = cell_thumbnail(segmented.field, segmented.cells, cell)
                drawn[image, x, y] = f"{names[row.number - 1]}, cell {cell}", thumbnail
    for labels, image, (x, y) in zip(
        examples.labels, examples.images, examples.positions, strict=True
    ):
        yield Portrait(format_label_set(labels), *drawn[image, x, y])
