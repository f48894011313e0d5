"""`protloc locate`: where each protein is."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from protloc.io.inputs import open_input
from protloc.report.locate import write_locate_report
from protloc.report.wording import locate_summary
from protloc.workflows.attention import attention_gallery
from protloc.workflows.model_use import choose_model, plan_for
from protloc.workflows.patterns import cluster_column
from protloc.workflows.proteins import proteins_table
from protloc.workflows.results import Result, ResultFolder
from protloc.workflows.screening import screen
from protloc.workflows.settings import Options, Settings
from protloc.workflows.viewing import run_for_report


def locate(
    input: Path | str,
    out: Path | str,
    *,
    model: Path | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Call every cell, image and protein of a sheet, folder or file, and write them to `out`.

    Without `model`, fluorescence is called by the starter model, and tissue by compartment only.
    """
    settings = Settings.of(options)
    sheet = open_input(input, settings.read)
    chosen = choose_model(model, sheet, settings)
    plan = plan_for(chosen, sheet, settings)
    folder = ResultFolder(out, "locate", sheet, settings, model=chosen and chosen.sha256)
    classifier = chosen.classifier if chosen else None
    found = screen(sheet, replace(plan, mask_folder=folder.path), settings, folder.path, classifier)
    if plan.features:
        found.cells["cluster"] = cluster_column(
            found.cells, folder.path / "features.parquet", settings.seed
        )
    proteins = proteins_table(sheet, found.images, found.cells, found.pooled, classifier)
    folder.write_tables(images=found.images, cells=found.cells, proteins=proteins)
    run = run_for_report(folder, sheet, plan, found.notes, chosen)
    prototypes = chosen.prototypes() if chosen else {}
    attention = attention_gallery(classifier, sheet, plan, found.cells)
    write_locate_report(run, found.images, found.cells, proteins, prototypes, attention)
    folder.finish(
        model=run.model, model_file=model and str(Path(model).absolute()), notes=run.notes
    )
    return Result(
        folder.path, found.images, found.cells, proteins, summary=locate_summary(proteins)
    )
