"""The command that downloads from the Human Protein Atlas."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from protloc.cli.messages import MAX_FAILURES, SOME_ROWS_FAILED

Genes = Annotated[list[str], Argument(metavar="GENE...", help="Gene symbols or ENSG ids.")]
Folder = Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the images and sheet.csv.")]
Tissue = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help="Normal and cancer sections of these organs, such as breast,colon or all. "
        "Default: fluorescence images of cell lines.",
    ),
]
Limit = Annotated[
    int | None,
    Option(metavar="N", help="The most images of a gene in one cell line, tissue or cancer."),
]
Site = Annotated[str | None, Option(metavar="URL", help="A mirror to ask in place of the Atlas.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace sheet.csv, not add to it.")]


def hpa(
    genes: Genes,
    out: Folder,
    tissue: Tissue = None,
    limit: Limit = None,
    site: Site = None,
    overwrite: Overwrite = False,
) -> None:
    """Download Human Protein Atlas images and write their sheet."""
    from protloc.workflows import hpa as workflow

    sheet = workflow.hpa(
        genes, out, tissue=tissue, limit=limit, site=site or workflow.SITE, overwrite=overwrite
    )
    typer.echo(workflow.CREDIT)
    typer.echo(f"Wrote {out / workflow.SHEET}. Rows: {len(sheet)}.")
    if missing := sheet.attrs["missing"]:
        for sentence in missing[:MAX_FAILURES]:
            typer.secho(sentence, fg="red", err=True)
        if len(missing) > MAX_FAILURES:
            typer.secho(f"{len(missing) - MAX_FAILURES} more are missing.", fg="red", err=True)
        raise typer.Exit(SOME_ROWS_FAILED)
