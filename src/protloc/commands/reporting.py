"""What the commands say of a run besides its results."""

from collections.abc import Iterable
from functools import lru_cache, partial

from protloc.core.text import some_of
from protloc.io.sheets.sheet import Sheet
from protloc.model.model import Model
from protloc.pipeline.rows import Plan
from protloc.report.page import Run
from protloc.runs.folder import ResultFolder
from protloc.runs.masks import MaskStore
from protloc.runs.output import outlined_field

MAX_NOTES = 30


def reading_notes(sheet: Sheet, of_rows: Iterable[str]) -> tuple[str, ...]:
    """What was decided while reading, each sentence once."""
    notes = tuple(dict.fromkeys([*sheet.notes, *of_rows]))
    rest = [f"There are {len(notes) - MAX_NOTES} more such notes."] if notes[MAX_NOTES:] else []
    return (*notes[:MAX_NOTES], *rest)


def unplaced_warning(sheet: Sheet) -> tuple[str, ...]:
    return (f"Not used: {some_of(sheet.unplaced)}.",) if sheet.unplaced else ()


def run_for_report(
    folder: ResultFolder,
    sheet: Sheet,
    plan: Plan,
    notes: Iterable[str],
    alarms: tuple[str, ...],
    model: Model | None = None,
) -> Run:
    """`notes` are the rows' own, with repeats."""
    unit = plan.unit or "cell"
    load_field = partial(outlined_field, sheet, plan.read, MaskStore(folder.path), unit)
    return Run(
        path=folder.path / "report.html",
        source=sheet.source.name.strip("<>"),
        record=folder.record,
        names=sheet.row_names().tolist(),
        load_field=lru_cache(maxsize=1)(load_field),
        unit=unit,
        notes=reading_notes(sheet, notes),
        alarms=alarms,
        unplaced=sheet.unplaced,
        model=model.summary() if model else None,
        tissue=any(stain.is_tissue for stain in sheet.stains()),
        simulated=bool((sheet.texts("simulated") == "yes").any()),
    )
