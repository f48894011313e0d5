"""`protloc compare`: which proteins moved."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from protloc.core.errors import InputError
from protloc.core.locations import ARTEFACT, NO_SIGNAL, label_key
from protloc.io.inputs import open_input
from protloc.io.sheet import Sheet
from protloc.learning.classifier import Classifier
from protloc.report.compare import write_compare_report
from protloc.report.compare_findings import Findings
from protloc.report.compare_wording import compare_summary, design_warnings
from protloc.stats.changes import (
    CANDIDATE,
    RATIO,
    SCORE_PREFIX,
    find_changes,
    pool_experiment,
)
from protloc.stats.effects import PROFILE
from protloc.stats.replicates import WHOLE_COURSE
from protloc.stats.series import dose_curves, replicate_values, time_courses
from protloc.workflows.advice import how_to_add_columns
from protloc.workflows.calls import call_row, cells_table, images_table
from protloc.workflows.comparing.design import (
    START,
    Design,
    place_cells,
    read_design,
    repeated_pictures,
)
from protloc.workflows.comparing.moves import (
    CHANGE_COLUMNS,
    moves_table,
    tissue_correlations,
    with_directions,
    with_untested,
)
from protloc.workflows.comparing.probe import ImagingProbe
from protloc.workflows.comparing.subfolders import with_folder_conditions
from protloc.workflows.comparing.unseen import seen_warnings, unseen_classifiers
from protloc.workflows.imaging import survey
from protloc.workflows.measuring import Plan, measure_rows
from protloc.workflows.model import Model
from protloc.workflows.model_use import model_and_plan
from protloc.workflows.proteins import protein_names
from protloc.workflows.recipe import load_recipe
from protloc.workflows.results import Result, ResultFolder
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
    sheet, reading = with_folder_conditions(open_input(input, settings.read), control)
    design = read_design(sheet, control)
    chosen, plan, cautions = model_and_plan(model, sheet, settings)
    if chosen is None:
        default = load_recipe().features
        imaging = survey(sheet, settings, default)
        plan = Plan(settings.read, imaging.unit, default, imaging)
    folder = ResultFolder(
        out, "compare", sheet, settings, control=design.control, model=chosen and chosen.sha256
    )
    proteins = protein_names(sheet).tolist()
    classifiers, needed = (
        unseen_classifiers(chosen, proteins, settings.seed) if chosen else ([], [])
    )
    images, cells, features, notes = measure_cells(sheet, plan, settings, classifiers)
    shown = _learned_pictures(chosen, cells, proteins)
    if chosen and any(
        not name or label_key(name) != label_key(chosen.proteins.get(picture, ""))
        for picture, name in shown.items()
    ):
        # The model knew these pictures by another name or by none, which shows only now.
        classifiers, needed = unseen_classifiers(chosen, proteins, settings.seed, shown)
        images, cells, features, notes = measure_cells(sheet, plan, settings, classifiers)
    folder.write_tables(images=images, cells=cells)
    if not cells["row"].isin(design.rows.index).any():
        raise InputError(
            "No cell was found", "images.csv says what became of each row.", folder.path
        )

    learned = {picture: name for picture, name in shown.items() if name in needed}
    findings = _analyse(sheet, design, plan, classifiers, cells, features, learned, settings.seed)
    warnings = (
        *design_warnings(findings, how_to_add_columns(sheet)),
        *design.warnings,
        *cautions,
        *seen_warnings(needed, set(learned.values())),
    )
    tables = _tables(findings, design)
    folder.write_tables(**tables)
    run = run_for_report(folder, sheet, plan, notes, chosen)
    write_compare_report(run, images, cells, findings, warnings)
    folder.finish(model=run.model, notes=run.notes, warnings=warnings, time=findings.time_label)
    return Result(
        folder.path,
        images,
        cells,
        changes=tables["changes"],
        summary=(*reading, *compare_summary(findings)),
        warnings=(*run.alarms, *warnings),
    )


def measure_cells(
    sheet: Sheet, plan: Plan, settings: Settings, classifiers: list[Classifier]
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray, list[str]]:
    """The tables of images and cells, each cell's features, and the notes from reading."""
    calls, features = [], []
    notes: dict[str, None] = {}
    for row in measure_rows(sheet, plan, settings):
        calls.append(call_row(row, classifiers[row.row - 1] if classifiers else None))
        notes |= dict.fromkeys(row.notes)
        if row.features:
            features.append(row.features.values)
    images = images_table(sheet, [call.image for call in calls])
    cells = cells_table([call.cells for call in calls])
    if len(cells):
        # A protein that gathers in one place saturates first: these may be the cells that moved.
        real = (cells["compartment"] != NO_SIGNAL) & (cells["predicted"] != ARTEFACT)
        cells["counted"] |= real & (cells["flags"] == "saturated")
    return images, cells, np.concatenate(features or [np.empty((0, 0), np.float32)]), list(notes)


def _learned_pictures(
    model: Model | None, cells: pd.DataFrame, proteins: list[str]
) -> dict[str, str]:
    """The protein of each picture here that the model has learned from."""
    if model is None or cells.empty:
        return {}
    known = cells.loc[cells["fingerprint"].isin(model.pictures()), ["fingerprint", "row"]]
    return {picture: proteins[row - 1] for picture, row in known.drop_duplicates().to_numpy()}


def _analyse(
    sheet: Sheet,
    design: Design,
    plan: Plan,
    classifiers: list[Classifier],
    all_cells: pd.DataFrame,
    features: np.ndarray,
    learned: Collection[str],
    seed: int,
) -> Findings:
    """`classifiers` has one for each row, or none. `features` has a line for each cell.

    `learned` are the pictures that their own classifier was trained on.
    """
    placed, time_label = place_cells(all_cells, design, sheet)
    repeated = repeated_pictures(placed)
    cells = placed[placed["counted"] & ~repeated]
    values = features[cells.index]
    scores = [SCORE_PREFIX + name for name in classifiers[0].named_classes] if classifiers else []
    is_tissue = plan.imaging is not None and plan.imaging.stain == "ihc"
    experiment = replace(
        pool_experiment(cells, cells[scores], values, design.control),
        single_sources=design.single_sources(),
        is_tissue=is_tissue,
        learned=frozenset(placed[placed["fingerprint"].isin(learned)].groupby(CANDIDATE).groups),
    )

    by_protein = {
        name: classifiers[row - 1] for row, name in design.rows["protein"].items() if classifiers
    }
    probe = ImagingProbe(list(sheet.rows()), plan, by_protein, experiment, cells, seed)
    levels = probe.level_effects()
    measures = [RATIO, *scores, PROFILE] if values.shape[1] else [RATIO, *scores]
    changes = with_directions(with_untested(find_changes(levels), design, placed, measures))
    moves = moves_table(changes, cells, design.control)

    replicates = course = replicate_values(experiment)
    if design.control == START:
        course = replicates.assign(condition=design.rows["condition"].iloc[0])
    return Findings(
        control=design.control,
        time_label=time_label,
        cells=cells,
        repeated_rows=placed.loc[repeated, "row"].unique().tolist(),
        changes=changes,
        moves=moves,
        levels=levels,
        replicates=replicates,
        courses=time_courses(course),
        doses=dose_curves(replicates, changes.dropna(subset="effect"), design.control),
        tissue=tissue_correlations(moves, cells, values, design.control, seed)
        if is_tissue
        else None,
    )


def _tables(findings: Findings, design: Design) -> dict[str, pd.DataFrame]:
    """The tables as users get them, with no dose or time where the experiment has none."""
    curves = findings.doses.drop(columns=["time", "note", "hill", "bottom", "top"])
    changes = findings.changes[CHANGE_COLUMNS]
    if len(curves):
        changes = changes.merge(curves, how="left", on=[*CANDIDATE, "measure"])
    tables = {
        "changes": changes,
        "moves": findings.moves,
        "levels": findings.levels[LEVEL_COLUMNS],
        "replicates": findings.replicates[findings.replicates["time"] != WHOLE_COURSE].drop(
            columns="weight"
        ),
        "courses": findings.courses,
        "doses": findings.doses,
    }
    if findings.tissue is not None:
        tables["tissue"] = findings.tissue
    absent = {"dose": not design.rows["dose"].any(), "time": not findings.cells["time"].any()}
    blanks = {name: np.nan for name, is_absent in absent.items() if is_absent}
    return {
        name: table.replace({"time": WHOLE_COURSE}, np.nan).assign(
            **{column: blank for column, blank in blanks.items() if column in table}
        )
        for name, table in tables.items()
    }
