"""`protloc locate`: where each protein is."""

from dataclasses import replace
from typing import Any

from protloc.commands.reporting import (
    film_warnings,
    label_warnings,
    model_agreement,
    reading_notes,
    run_for_report,
    unplaced_warning,
    write_paper_files,
)
from protloc.core.caching import caching
from protloc.core.cells import Unit
from protloc.core.files import PathLike
from protloc.io.inputs import Input, open_input
from protloc.io.open_files import keeping_files_open
from protloc.io.options import Projection, Unmixing
from protloc.io.sheets.sheet import Sheet
from protloc.model.model import Model
from protloc.pipeline.attention import attention_maps
from protloc.pipeline.backgrounds import with_backgrounds
from protloc.pipeline.channel_checks import channel_warnings
from protloc.pipeline.planning import model_and_plan
from protloc.pipeline.proteins import protein_numbers, proteins_table
from protloc.pipeline.selection import where_summary, with_where
from protloc.pipeline.settings import Channels, Settings
from protloc.report.galleries import attention_gallery
from protloc.report.locate import write_locate_report
from protloc.report.locate_figures import locate_figures
from protloc.report.similarities import prototype_similarities
from protloc.report.wording import locate_summary, locate_warnings, measuring_warnings
from protloc.runs.finished import FinishedRun, check_files_exist
from protloc.runs.labels.history import StoredLabels
from protloc.runs.lock import lock_folder
from protloc.runs.output import Output, model_identity
from protloc.runs.patterns import cluster_column
from protloc.runs.result import Result
from protloc.runs.screening import screen


def locate(
    input: Input,
    out: PathLike | None = None,
    *,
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
    """Say where the protein is in every cell and image, and for every protein.

    Parameters
    ----------
    input : path, DataFrame, dict or array
        A sample sheet, a folder or an image file; a sheet as a DataFrame, whose image columns hold
        arrays or paths; one field as `{"protein": a, "nucleus": b}`; or one array with `axes`.
    out : path, optional
        The folder for the tables, masks and report. Without it, nothing is written. Cells that
        were labelled there with `review` keep their labels.
    model : Model or path, optional
        By default the starter model calls fluorescence. Tissue, and images that it does not suit,
        get only the results that need no model.
    channels : dict or str, optional
        Each role's channel, by number from 1, name or colour: `{"protein": 2, "nucleus": 1}`.
        `"ihc"` reads colour images as stained tissue.
    axes : str, optional
        The axes of arrays, such as `"CYX"`, and of files that do not name theirs.
    z : {"max", "mean", "focus"}
        How a z-stack becomes one plane.
    pattern : str, optional
        How a folder's files are named, such as `"{well}_{channel}"`.
    plate_map : path, optional
        A table of wells to join to the sheet.
    pixel_size_um : float, optional
        A pixel's width, where the sheet does not give it. It overrules the files' own.
    frame_interval : float or str, optional
        The time from one frame of a film to the next: seconds, or text such as `"4.5min"`. It
        overrules the files' own.
    background : float or path, optional
        The protein channel's level where there is no cell, or an image with no cells. By default
        it is taken from the bare glass of the field, or else of its plate.
    unmixing : {"density", "linear"}
        How tissue stains are separated.
    unit : {"cell", "image"}, optional
        What one measurement is of. By default cells, if they can be found.
    where : str, optional
        Keep only the cells that meet a condition on the measured columns, such as
        `"area > 500 and 'border' not in flags"`. In a film, whole tracks are kept or dropped.
    jobs : int, optional
        Worker processes. By default all cores, for all but small runs.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then measure.
    seed : int
        For all that is random.
    overwrite : bool
        Replace what another run has written to `out`.

    Returns
    -------
    Result
        With `proteins`, `images`, `cells`, `features` and `masks`.

    Examples
    --------
    >>> import protloc
    >>> field = protloc.example_sheet().iloc[3]
    >>> result = protloc.locate({"protein": field.protein_image, "nucleus": field.nucleus_image})
    >>> result.images[["n_cells", "compartment", "predicted"]]
       n_cells compartment    predicted
    0        9     nuclear  Nucleoplasm
    >>> int(result.masks[0]["cell"].max())
    9
    """
    settings = Settings.of(locals())
    with lock_folder(out), caching(out is not None), keeping_files_open():
        return _locate(open_input(input, settings.read), out, model, settings)


def update_run(
    run: FinishedRun, model: Model | None, is_retrained: bool, cautions: tuple[str, ...] = ()
) -> Result:
    """Write a `locate` run's tables and report again, with its labels and this model's calls.

    The outlines and features come from the cache. `cautions` about the model head the report.
    """
    identity = run.record["identity"]
    settings = replace(run.settings, unit=identity["unit"], where=identity.get("where"))
    facts = {"first_finished": run.begun} | ({"taught_from": run.base} if is_retrained else {})
    with lock_folder(run.path), caching(True), keeping_files_open():
        run.check_unchanged()
        # Otherwise a row whose image has gone would lose its results.
        for number in run.cells["row"].unique():
            check_files_exist(run.row(number))
        return _locate(
            open_input(run.input, settings.read),
            run.path,
            model,
            settings,
            identity,
            cautions,
            **facts,
        )


def _locate(
    sheet: Sheet,
    out: PathLike | None,
    given: Model | PathLike | None,
    settings: Settings,
    updated: dict[str, Any] | None = None,
    of_model: tuple[str, ...] = (),
    **facts: Any,
) -> Result:
    """`updated` is the identity of the run that this one updates. `facts` go to `run.json`."""
    model, plan, cautions = model_and_plan(given, sheet, settings)
    plan = with_where(plan, sheet, settings)
    output = Output(out, "locate", sheet, settings, updated=updated, model=model_identity(model))
    model = output.keep_model(model)
    plan = with_backgrounds(plan, sheet, settings)
    classifier = model.classifier if model else None
    labels = StoredLabels(output.path, classifier.named_classes if classifier else ())
    found = screen(
        sheet, replace(plan, with_masks=True), settings, output.masks, classifier, labels
    )
    if found.features is not None:
        found.cells["cluster"] = cluster_column(found.cells, found.features, settings.seed)
    proteins = proteins_table(sheet, found.images, found.cells, found.pooled, classifier)
    if folder := output.folder:
        folder.write_tables(images=found.images, cells=found.cells, proteins=proteins)
    alarms, cautions = (
        channel_warnings(sheet, plan.read),
        (*cautions, *measuring_warnings(found.images), *film_warnings(found.cells, plan)),
    )
    cautions += (*of_model, *label_warnings(labels, output.path, model))
    kept = where_summary(found.images, plan, settings)
    score = model_agreement(sheet, found, classifier.named_classes) if classifier else ()
    if folder:
        run = replace(
            run_for_report(folder, sheet, plan, found.notes, alarms, model),
            cautions=(*kept, *cautions),
        )
        prototypes = model.prototypes() if model else {}
        attention = attention_gallery(attention_maps(classifier, sheet, plan, found.cells))
        tables = found.images, found.cells, proteins, protein_numbers(sheet)
        figures = locate_figures(run, *tables) if len(found.cells) else []
        alike = prototype_similarities(model)
        write_locate_report(
            run, *tables, found.frames, figures, score, prototypes, attention, alike
        )
        write_paper_files(folder, run, figures, found.images, found.cells)
        model_file = output.model_file(model)
        folder.finish(
            model=run.model,
            model_file=model_file,
            notes=[*alarms, *kept, *cautions, *run.notes],
            last_decision=labels.last_decision,
            **facts,
        )
    return Result(
        output.path,
        found.images,
        found.cells,
        proteins,
        summary=(*kept, *locate_summary(proteins), *score),
        warnings=(*alarms, *cautions, *locate_warnings(proteins), *unplaced_warning(sheet)),
        notes=reading_notes(sheet, found.notes),
        masks=output.result_masks(),
        _load_features=output.feature_loader(found.features),
    )
