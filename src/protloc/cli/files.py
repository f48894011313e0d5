"""The commands that list, describe, fetch or convert files, and measure nothing."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import protloc
from protloc.cli.messages import end_with_failures
from protloc.cli.options import READING, ResultFolder, with_options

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


@with_options({name: READING[name] for name in ("channels", "pattern", "plate_map")})
def scan(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The images, in any subfolders.")],
    out: Annotated[
        Path, Option("--out", "-o", metavar="SHEET", help="The CSV, TSV or XLSX file to write.")
    ],
    **options: Any,
) -> None:
    """Write a sheet from a folder's file names, to check and extend."""
    sheet = protloc.scan(folder, out, **options)
    for note in sheet.notes:
        echo(note)
    if sheet.unplaced:
        echo("These files are in no row:\n  " + "\n  ".join(sheet.unplaced))
    rows = len(sheet.table)
    echo(f"Wrote {rows:,} row{'s' * (rows != 1)} to {out}, with {', '.join(sheet.table.columns)}.")


def inspect(
    file: Annotated[Path, Argument(help="An image or model file.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what an image or model file holds."""
    found = protloc.inspect(file)
    if as_json:
        echo(json.dumps(found, indent=1))
    elif "model" in found:
        about = found["model"].pop("about")
        _list("Model", found["model"])
        for paragraph in about:
            echo(f"\n{textwrap.fill(paragraph, 96)}")
    else:
        for number, series in enumerate(found["series"], 1):
            _list(f"Series {number}", series)


def _plain(value: Any) -> str:
    is_nested = isinstance(value, dict)
    return " ".join(str(each) for each in value.values() if each) if is_nested else str(value)


def _list(title: str, facts: dict[str, Any]) -> None:
    echo(title)
    for name, value in facts.items():
        if isinstance(value, dict):
            value = [f"{key} {_plain(each)}" for key, each in value.items()]
        if isinstance(value, list | tuple):
            value = ", ".join("unnamed" if each is None else str(each) for each in value)
        echo(f"  {name.replace('_', ' ')}: {'not stated' if value in (None, '') else value}")


def export(
    folder: ResultFolder,
    to: Annotated[str, Option(metavar="FORMATS", help="anndata, geojson, or anndata,geojson.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export.")] = False,
) -> None:
    """Write a result as AnnData for scanpy, or as GeoJSON for QuPath."""
    for path in protloc.export(folder, to=to, overwrite=overwrite).values():
        echo(f"Wrote {path}")


def hpa(
    genes: Genes,
    out: Folder,
    tissue: Tissue = None,
    limit: Limit = None,
    site: Site = None,
    overwrite: Overwrite = False,
) -> None:
    """Download Human Protein Atlas images and write their sheet."""
    from protloc.io.atlas.download import CREDIT, SHEET

    sheet = protloc.hpa(genes, out, tissue=tissue, limit=limit, site=site, overwrite=overwrite)
    echo(CREDIT)
    echo(f"Wrote {out / SHEET}. Rows: {len(sheet)}.")
    if missing := sheet.attrs["missing"]:
        end_with_failures(missing, f"Genes and images that are missing: {len(missing)}.")
