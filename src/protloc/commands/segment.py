"""`protloc segment`: masks alone."""

from pathlib import Path
from typing import Unpack

from protloc.commands.viewing import run_for_report
from protloc.io.inputs import open_input
from protloc.io.sheets.sheet import Sheet
from protloc.pipeline.planning import plan_for
from protloc.pipeline.rows import Plan
from protloc.pipeline.settings import Options, Settings
from protloc.report.outlines import write_outline_report
from protloc.report.wording import cells_found
from protloc.runs.folder import ResultFolder
from protloc.runs.result import Result
from protloc.runs.screening import screen


def segment(input: Path | str, out: Path | str, **options: Unpack[Options]) -> Result:
    """Find nuclei and cells, and write their label images to `out`."""
    settings = Settings.of(options)
    sheet = open_input(input, settings.read)
    unit = plan_for(None, sheet, settings).unit
    folder = ResultFolder(out, "segment", sheet, settings)
    return run_without_model(sheet, Plan(settings.read, unit, with_masks=True), settings, folder)


def run_without_model(sheet: Sheet, plan: Plan, settings: Settings, folder: ResultFolder) -> Result:
    """Carry out the plan, and write the tables and a report of the outlines."""
    found = screen(sheet, plan, settings, folder.path)
    images, cells = (table.assign(predicted="") for table in (found.images, found.cells))
    folder.write_tables(images=images, cells=cells)
    run = run_for_report(folder, sheet, plan, found.notes)
    write_outline_report(run, images, cells)
    folder.finish(notes=[*run.alarms, *run.notes])
    return Result(
        folder.path,
        images,
        cells,
        summary=(cells_found(images, run.unit),),
        warnings=tuple(run.alarms),
    )
