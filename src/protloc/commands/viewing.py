"""What a report needs to know of a run, and a way back to its pictures."""

from collections.abc import Iterable
from functools import lru_cache

from protloc.core.cells import Cells
from protloc.core.errors import InputError
from protloc.core.field import Field
from protloc.core.text import some_of
from protloc.io.sheets.sheet import Sheet
from protloc.model.model import Model
from protloc.pipeline.rows import Plan, segment_row
from protloc.pipeline.swaps import swap_warning
from protloc.report.page import Run
from protloc.runs.folder import ResultFolder

MAX_NOTES = 30


def reading_notes(sheet: Sheet, of_rows: Iterable[str]) -> tuple[str, ...]:
    """What was decided while reading, each sentence once."""
    notes = tuple(dict.fromkeys([*sheet.notes, *of_rows]))
    rest = [f"There are {len(notes) - MAX_NOTES} more such notes."] if notes[MAX_NOTES:] else []
    return (*notes[:MAX_NOTES], *rest)


def unplaced_warning(sheet: Sheet) -> tuple[str, ...]:
    return (f"Not used: {some_of(sheet.unplaced)}.",) if sheet.unplaced else ()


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
        names=sheet.row_names().tolist(),
        look=look,
        unit=plan.unit or "cell",
        notes=reading_notes(sheet, notes),
        alarms=swap_warning(sheet, plan.read),
        unplaced=sheet.unplaced,
        model=model.summary() if model else None,
        tissue=any(stain.is_tissue for stain in sheet.stains()),
        simulated=bool((sheet.texts("simulated") == "yes").any()),
    )
