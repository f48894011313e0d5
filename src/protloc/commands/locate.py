"""`protloc locate`: where each protein is."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from protloc.commands.viewing import run_for_report, unplaced_warning
from protloc.evaluation.agreement import agreement
from protloc.io.inputs import open_input
from protloc.model.file import is_starter
from protloc.pipeline.attention import attention_maps
from protloc.pipeline.planning import model_and_plan
from protloc.pipeline.proteins import proteins_table
from protloc.pipeline.settings import Options, Settings
from protloc.report.galleries import attention_gallery
from protloc.report.locate import write_locate_report
from protloc.report.wording import locate_summary, locate_warnings
from protloc.runs.feature_file import FEATURE_FILE
from protloc.runs.folder import ResultFolder
from protloc.runs.patterns import cluster_column
from protloc.runs.result import Result
from protloc.runs.screening import screen


def locate(
    input: Path | str,
    out: Path | str,
    *,
    model: Path | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Call every cell, image and protein of a sheet, folder or file, and write them to `out`.

    Without `model`, fluorescence is called by the starter model. Tissue, and images that the
    starter model does not suit, get only the results that need no model.
    """
    settings = Settings.of(options)
    sheet = open_input(input, settings.read)
    chosen, plan, cautions = model_and_plan(model, sheet, settings)
    folder = ResultFolder(out, "locate", sheet, settings, model=chosen and chosen.sha256)
    classifier = chosen.classifier if chosen else None
    found = screen(sheet, replace(plan, with_masks=True), settings, folder.path, classifier)
    if plan.features:
        found.cells["cluster"] = cluster_column(
            found.cells, folder.path / FEATURE_FILE, settings.seed
        )
    proteins = proteins_table(sheet, found.images, found.cells, found.pooled, classifier)
    folder.write_tables(images=found.images, cells=found.cells, proteins=proteins)
    run = replace(run_for_report(folder, sheet, plan, found.notes, chosen), cautions=cautions)
    prototypes = chosen.prototypes() if chosen else {}
    attention = attention_gallery(attention_maps(classifier, sheet, plan, found.cells))
    score = (
        agreement(sheet.texts("location"), found.images, classifier.named_classes)
        if classifier
        else ()
    )
    write_locate_report(
        run, found.images, found.cells, proteins, found.frames, score, prototypes, attention
    )
    model_file = None if model is None or is_starter(model) else str(Path(model).absolute())
    folder.finish(
        model=run.model, model_file=model_file, notes=[*run.alarms, *cautions, *run.notes]
    )
    return Result(
        folder.path,
        found.images,
        found.cells,
        proteins,
        summary=(*locate_summary(proteins), *score),
        warnings=(*run.alarms, *cautions, *locate_warnings(proteins), *unplaced_warning(sheet)),
    )
