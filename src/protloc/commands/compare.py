"""`protloc compare`: which proteins moved."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from protloc.commands.reporting import (
    film_warnings,
    reading_notes,
    run_for_report,
    write_paper_files,
)
from protloc.comparison.analysis import analyse, result_tables
from protloc.comparison.cells import call_cells, learned_images
from protloc.comparison.design import Design, read_design
from protloc.comparison.selection import selection_warnings
from protloc.comparison.subfolders import with_folder_conditions
from protloc.comparison.unseen import seen_warnings, unseen_classifiers
from protloc.comparison.unused import check_confounding, check_splits
from protloc.core.caching import caching
from protloc.core.cells import Unit
from protloc.core.errors import InputError
from protloc.core.files import PathLike
from protloc.core.locations import label_key
from protloc.core.text import split_names
from protloc.io.inputs import Input, open_input
from protloc.io.open_files import keeping_files_open
from protloc.io.options import Projection, Unmixing
from protloc.io.sheets.sheet import Sheet, how_to_add_columns
from protloc.model.model import Model
from protloc.model.recipe import load_recipe
from protloc.pipeline.backgrounds import with_backgrounds
from protloc.pipeline.calls import with_design
from protloc.pipeline.channel_checks import channel_warnings
from protloc.pipeline.planning import model_and_plan, survey
from protloc.pipeline.proteins import protein_names
from protloc.pipeline.rows import NONE_KEPT, Plan
from protloc.pipeline.selection import where_summary, with_where
from protloc.pipeline.settings import Channels, Settings
from protloc.report.compare import write_compare_report
from protloc.report.compare_wording import compare_summary, design_warnings
from protloc.report.wording import measuring_warnings
from protloc.runs.feature_file import FeatureLayout
from protloc.runs.lock import lock_folder
from protloc.runs.output import Output, model_identity
from protloc.runs.result import Result


class UnclearDesign(InputError):
    """A stop after measuring. Its `result` holds the images, cells and masks."""

    def __init__(
        self, cause: str, fix: str, file: PathLike | None, result: Result | None = None
    ) -> None:
        super().__init__(cause, fix, file)
        self.result = result


def compare(
    input: Input,
    out: PathLike | None = None,
    *,
    control: str | float | None = None,
    baseline: int | None = None,
    by: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    model: Model | PathLike | None = None,
    channels: Channels | None = None,
    axes: str | None = None,
    z: Projection = "max",
    pattern: str | None = None,
    plate_map: PathLike | None = None,
    pixel_size_um: float | None = None,
    frame_interval: float | str | None = None,
    background: float | PathLike | None = None,
    unmixing: Unmixing = "density",
    unit: Unit | None = None,
    where: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Result:
    """Test each protein in each condition against the control.

    Parameters
    ----------
    input : path or DataFrame
        As for `locate`, with a `condition` and a `replicate` or `well` for each row.
    out : path, optional
        The folder for the tables, masks and report. Without it, nothing is written.
    control : str or number, optional
        The control condition. An experiment with one condition needs none: it is compared with
        its dose 0, or else with its first time point.
    baseline : int, optional
        For a film or time series with no control: compare with the mean of this many first time
        points. By default, with the first alone.
    by : str or list of str, optional
        Columns within each of whose values a condition is compared with the control. A cell line's
        column needs no mention.
    ignore : str or list of str, optional
        Columns to leave out of the design, and not to ask about.
    model : Model or path, optional
        As for `locate`.
    channels, axes, z, pattern, plate_map, pixel_size_um, frame_interval, background, unmixing
        As for `locate`.
    unit, where, jobs, scheduler, seed
        As for `locate`.
    overwrite : bool
        Replace what another run has written to `out`.

    Returns
    -------
    Result
        With `changes`, `images`, `cells`, `features` and `masks`.

    Examples
    --------
    >>> import protloc
    >>> changes = protloc.compare(protloc.example_sheet().head(12), control="control").changes
    >>> changes.loc[changes["moved"], "protein"].unique().tolist()
    ['SIM1']
    """
    settings = Settings.of(locals())
    with lock_folder(out), caching(out is not None), keeping_files_open():
        sheet = open_input(input, settings.read)
        name = _control_name(control, sheet)
        sheet, reading = with_folder_conditions(sheet, name)
        design = read_design(sheet, name, baseline, _headers(by, sheet), _headers(ignore, sheet))
        return _compare(sheet, out, design, reading, model, settings)


def _headers(names: str | Sequence[str] | None, sheet: Sheet) -> list[str]:
    """Commas separate them, except in a header that has one."""
    given = split_names([names] if isinstance(names, str) else names or ())
    return [
        part for name in given for part in ([name] if name in sheet.table else split_names(name))
    ]


def _control_name(control: str | float | None, sheet: Sheet) -> str | None:
    """The number 0 names the condition `0.0` too."""
    if control is None or isinstance(control, str):
        return control
    names = sheet.texts("condition")
    same = names[pd.to_numeric(names, errors="coerce") == control].unique()
    return same[0] if len(same) == 1 else str(control)


def _compare(
    sheet: Sheet,
    out: PathLike | None,
    design: Design,
    reading: list[str],
    given: Model | PathLike | None,
    settings: Settings,
) -> Result:
    described = check_confounding(sheet, design)
    model, plan, cautions = model_and_plan(given, sheet, settings)
    if model is None:
        default = load_recipe().features
        imaging = survey(sheet, settings, default)
        plan = Plan(settings.read, imaging.unit, default, imaging)
    plan = with_where(plan, sheet, settings)
    output = Output(
        out, "compare", sheet, settings, control=design.control, model=model_identity(model)
    )
    plan = with_backgrounds(plan, sheet, settings)
    call = partial(call_cells, sheet, replace(plan, with_masks=True), settings, masks=output.masks)
    proteins = protein_names(sheet).tolist()
    classifiers, needed = unseen_classifiers(model, proteins, settings.seed) if model else ([], [])
    images, cells, features, notes = call(classifiers)
    shown = learned_images(model, cells, proteins)
    if model and any(
        not name or label_key(name) != label_key(model.proteins.get(image, ""))
        for image, name in shown.items()
    ):
        # The fingerprints show that the model learned these images under another name, or none.
        classifiers, needed = unseen_classifiers(model, proteins, settings.seed, shown)
        images, cells, features, notes = call(classifiers)
    listed = with_design(cells, sheet)
    if folder := output.folder:
        folder.write_tables(images=images, cells=listed)
    kept = where_summary(images, plan, settings)
    if not cells["row"].isin(design.rows.index).any():
        if (images["status"] == NONE_KEPT).any():
            raise InputError("No cell is left to compare", kept[0], output.path)
        fix = "images.csv says what became of each row." if folder else "Check the channels."
        raise InputError("No cell was found", fix, output.path)

    learned = {image: name for image, name in shown.items() if name in needed}
    findings = analyse(sheet, design, plan, classifiers, cells, features, learned, settings.seed)
    try:
        check_splits(sheet, design, findings)
    except InputError as error:
        kept_work = " The measurements are kept, so the next run is quick." if folder else ""
        result = Result(output.path, images, cells, masks=output.result_masks())
        raise UnclearDesign(error.cause, error.fix + kept_work, error.file, result) from None
    warnings = (
        *design_warnings(findings, how_to_add_columns(sheet)),
        *design.warnings,
        *described,
        *selection_warnings(plan.where, images, design, findings.place_measures()),
        *cautions,
        *film_warnings(cells, plan),
        *measuring_warnings(images),
        *seen_warnings(needed, set(learned.values())),
    )
    tables, alarms = result_tables(findings, design), channel_warnings(sheet, plan.read)
    if folder:
        folder.write_tables(**tables)
        run = run_for_report(folder, sheet, plan, notes, alarms, model, design)
        figures = write_compare_report(run, images, cells, findings, (*kept, *warnings))
        write_paper_files(folder, run, figures, images, cells, findings)
        folder.finish(
            model=run.model,
            notes=run.notes,
            warnings=warnings,
            time=findings.time_label,
            design=run.design,
        )
    return Result(
        output.path,
        images,
        listed,
        changes=tables["changes"],
        summary=(*reading, *kept, *compare_summary(findings)),
        warnings=(*alarms, *warnings),
        notes=reading_notes(sheet, notes),
        masks=output.result_masks(),
        _load_features=partial(FeatureLayout(sheet, plan).table, cells.copy(), features),
    )
