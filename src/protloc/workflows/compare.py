"""`protloc compare`: which proteins moved."""

from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from protloc.core.errors import InputError, SetupError
from protloc.io.inputs import open_input
from protloc.io.sheet import Sheet
from protloc.report.compare import write_compare_report
from protloc.report.compare_wording import Findings, compare_summary, design_warnings
from protloc.report.wording import counted
from protloc.stats.changes import (
    CANDIDATE,
    RATIO,
    Experiment,
    find_changes,
    pool_experiment,
)
from protloc.stats.effects import PROFILE
from protloc.stats.replicates import WHOLE_COURSE
from protloc.stats.series import dose_curves, replicate_values, time_courses
from protloc.workflows.compare_brightness import BrightnessProbe
from protloc.workflows.compare_design import (
    START,
    Design,
    place_cells,
    read_design,
    repeated_pictures,
)
from protloc.workflows.compare_moves import (
    CHANGE_COLUMNS,
    SCORE_PREFIX,
    moves_table,
    with_directions,
    with_untested,
)
from protloc.workflows.feature_file import feature_names
from protloc.workflows.imaging import survey
from protloc.workflows.measuring import Plan
from protloc.workflows.model import Model
from protloc.workflows.model_use import choose_model, plan_for
from protloc.workflows.recipe import load_recipe
from protloc.workflows.results import Result, ResultFolder
from protloc.workflows.screening import screen
from protloc.workflows.settings import Options, Settings
from protloc.workflows.viewing import run_for_report

LEVEL_COLUMNS = [name for name in CHANGE_COLUMNS if name not in ("q", "moved", "from", "to")]


def compare(
    input: Path | str,
    out: Path | str,
    *,
    control: str | None = None,
    model: Path | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Test each protein in each condition against the `control` condition, and write to `out`.

    An experiment with one condition needs no `control`: it is compared with its dose 0, or else
    with its first time point.
    """
    settings = Settings.of(options)
    sheet = open_input(input, settings.read)
    design = read_design(sheet, control)
    chosen, plan, notes = _model_and_plan(model, sheet, settings)
    classifier = chosen.classifier if chosen else None
    folder = ResultFolder(
        out, "compare", sheet, settings, control=design.control, model=chosen and chosen.sha256
    )
    found = screen(sheet, plan, settings, folder.path, classifier)
    folder.write_tables(images=found.images, cells=found.cells)
    if not found.cells["row"].isin(design.rows.index).any():
        raise InputError(
            "No cell was found", "images.csv says what became of each row.", folder.path
        )

    placed, time_label = place_cells(found.cells, design, sheet)
    repeated = repeated_pictures(placed)
    cells = placed[placed["counted"] & ~repeated]
    scores = [SCORE_PREFIX + name for name in classifier.named_classes] if classifier else []
    features = pd.read_parquet(folder.path / "features.parquet", columns=feature_names(plan))
    values = features.reindex(cells.index).to_numpy(np.float32)
    experiment = pool_experiment(cells, cells[scores], values, design.control)

    classifiers = dict.fromkeys(cells["protein"], classifier) if classifier else {}
    probe = BrightnessProbe(list(sheet.rows()), plan, classifiers, experiment, cells, settings.seed)
    levels = probe.level_effects()
    measures = [RATIO, *scores, PROFILE] if values.shape[1] else [RATIO, *scores]
    changes = with_directions(with_untested(find_changes(levels), design, placed, measures))
    findings = _findings(experiment, design, changes, cells, time_label)
    warnings = (
        *design_warnings(findings),
        *design.warnings,
        *_repeats_warning(placed.loc[repeated, "row"].nunique()),
    )

    tables = _tables(findings, levels, design)
    folder.write_tables(**tables)
    run = run_for_report(folder, sheet, plan, [*notes, *found.notes], chosen)
    write_compare_report(run, found.images, placed, findings, warnings)
    folder.finish(model=run.model, notes=run.notes, warnings=warnings, time=time_label)
    return Result(
        folder.path,
        found.images,
        found.cells,
        changes=tables["changes"],
        summary=compare_summary(findings),
        warnings=warnings,
    )


def _model_and_plan(
    path: Path | str | None, sheet: Sheet, settings: Settings
) -> tuple[Model | None, Plan, list[str]]:
    """A named model must suit the images. The starter model is left out where it does not."""
    notes = []
    if model := choose_model(path, sheet, settings):
        try:
            return model, plan_for(model, sheet, settings), notes
        except SetupError as error:
            if path is not None:
                raise
            notes.append(f"No location was scored. {error.cause}.")
    features = load_recipe().features
    imaging = survey(sheet, settings, features)
    return None, Plan(settings.read, imaging.unit, features, imaging), notes


def _repeats_warning(count: int) -> list[str]:
    text = (
        f"Left out {counted(count, 'row')} whose picture an earlier row of its condition has too."
    )
    return [text] if count else []


def _findings(
    experiment: Experiment,
    design: Design,
    changes: pd.DataFrame,
    cells: pd.DataFrame,
    time_label: str,
) -> Findings:
    values = replicate_values(experiment)
    course = values
    if design.control == START:
        course = values.assign(condition=design.rows["condition"].iloc[0])
    return Findings(
        control=design.control,
        time_label=time_label,
        cells=cells,
        changes=changes,
        moves=moves_table(changes, cells, design.control),
        replicates=values,
        courses=time_courses(course),
        doses=dose_curves(values, changes[changes["effect"].notna()], design.control),
    )


def _tables(findings: Findings, levels: pd.DataFrame, design: Design) -> dict[str, pd.DataFrame]:
    """The tables as users get them, with no dose or time where the experiment has none."""
    curves = findings.doses.drop(columns=["time", "note", "hill", "bottom", "top"])
    changes = findings.changes[CHANGE_COLUMNS]
    if len(curves):
        changes = changes.merge(curves, how="left", on=[*CANDIDATE, "measure"])
    tables = {
        "changes": changes,
        "moves": findings.moves,
        "levels": levels[LEVEL_COLUMNS],
        "replicates": findings.replicates[findings.replicates["time"] != WHOLE_COURSE].drop(
            columns="weight"
        ),
        "courses": findings.courses,
        "doses": findings.doses,
    }
    absent = {"dose": not design.rows["dose"].any(), "time": not findings.cells["time"].any()}
    blanks = {name: np.nan for name, is_absent in absent.items() if is_absent}
    return {
        name: table.replace({"time": WHOLE_COURSE}, np.nan).assign(
            **{column: blank for column, blank in blanks.items() if column in table}
        )
        for name, table in tables.items()
    }
