"""One pass over a sheet that keeps each row's calls, and lets go of its pixels and features."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from protloc.io.sheet import Sheet
from protloc.learning.classifier import Classifier
from protloc.learning.predictions import Predictions
from protloc.workflows.calls import call_row, cells_table, images_table
from protloc.workflows.feature_file import feature_file
from protloc.workflows.measuring import Plan, measure_rows
from protloc.workflows.settings import Settings


@dataclass(frozen=True)
class Screen:
    images: pd.DataFrame
    cells: pd.DataFrame
    #: Each row's pooled call, if it has one.
    pooled: list[Predictions | None]
    notes: list[str]


def screen(
    sheet: Sheet, plan: Plan, settings: Settings, folder: Path, classifier: Classifier | None = None
) -> Screen:
    """Measure and call every row. Any features go to `features.parquet` in `folder`."""
    images, cells, pooled = [], [], []
    notes: dict[str, None] = {}
    with ExitStack() as stack:
        if plan.features:
            keep = stack.enter_context(feature_file(folder / "features.parquet", sheet, plan))
        for row in measure_rows(sheet, plan, settings):
            if plan.features:
                keep(row)
            call = call_row(row, classifier)
            images.append(call.image)
            cells.append(call.cells)
            pooled.append(call.pooled)
            notes |= dict.fromkeys(row.notes)
    return Screen(images_table(sheet, images), cells_table(cells), pooled, list(notes))
