"""What a report needs to know of a run, and a way back to its pictures."""

from collections.abc import Iterable
from functools import lru_cache

from protloc.core.cells import Cells
from protloc.core.errors import InputError
from protloc.core.field import Field
from protloc.io.sheet import Sheet
from protloc.report.page import Run
from protloc.workflows.measuring import Plan, segment_row
from protloc.workflows.model import Model
from protloc.workflows.proteins import row_names, text_column
from protloc.workflows.results import ResultFolder

MAX_NOTES = 12


def run_for_report(
    folder: ResultFolder, sheet: Sheet, plan: Plan, notes: Iterable[str], model: Model | None = None
) -> Run:
    """`notes` are the rows' own, with repeats."""

    @lru_cache(maxsize=1)
    def look(row: int, series: int, frame: int) -> tuple[Field, Cells] | None:
        try:
            for segmented in segment_row(sheet.row(row), plan):
                if (segmented.field.series + 1, segmented.field.frame + 1) == (series, frame):
                    return segmented.field, segmented.cells
        except InputError:
            pass  # The file has gone since it was measured: its results stand, without a picture.
        return None

    return Run(
        path=folder.path / "report.html",
        source=sheet.source.name,
        record=folder.record,
        names=row_names(sheet).tolist(),
        look=look,
        unit=plan.unit or "cell",
        notes=tuple(dict.fromkeys([*sheet.notes, *notes]))[:MAX_NOTES],
        unplaced=sheet.unplaced,
        model=model.summary() if model else None,
        simulated=bool((text_column(sheet, "simulated") == "yes").any()),
    )
