"""`protloc compare`: which proteins moved."""

from pathlib import Path
from typing import Unpack

from protloc.commands.viewing import run_for_report
from protloc.comparison.analysis import analyse, result_tables
from protloc.comparison.cells import call_cells, learned_images
from protloc.comparison.design import read_design
from protloc.comparison.subfolders import with_folder_conditions
from protloc.comparison.unseen import seen_warnings, unseen_classifiers
from protloc.core.errors import InputError
from protloc.core.locations import label_key
from protloc.io.inputs import open_input
from protloc.io.sheets.sheet import how_to_add_columns
from protloc.model.recipe import load_recipe
from protloc.pipeline.planning import model_and_plan, survey
from protloc.pipeline.proteins import protein_names
from protloc.pipeline.rows import Plan
from protloc.pipeline.settings import Options, Settings
from protloc.report.compare import write_compare_report
from protloc.report.compare_wording import compare_summary, design_warnings
from protloc.runs.folder import ResultFolder
from protloc.runs.result import Result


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
    images, cells, features, notes = call_cells(sheet, plan, settings, classifiers)
    shown = learned_images(chosen, cells, proteins)
    if chosen and any(
        not name or label_key(name) != label_key(chosen.proteins.get(picture, ""))
        for picture, name in shown.items()
    ):
        # The model knew these pictures by another name or by none, which shows only now.
        classifiers, needed = unseen_classifiers(chosen, proteins, settings.seed, shown)
        images, cells, features, notes = call_cells(sheet, plan, settings, classifiers)
    folder.write_tables(images=images, cells=cells)
    if not cells["row"].isin(design.rows.index).any():
        raise InputError(
            "No cell was found", "images.csv says what became of each row.", folder.path
        )

    learned = {picture: name for picture, name in shown.items() if name in needed}
    findings = analyse(sheet, design, plan, classifiers, cells, features, learned, settings.seed)
    warnings = (
        *design_warnings(findings, how_to_add_columns(sheet)),
        *design.warnings,
        *cautions,
        *seen_warnings(needed, set(learned.values())),
    )
    tables = result_tables(findings, design)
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
