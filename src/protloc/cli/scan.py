"""The command that writes a sheet from file names."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import protloc
from protloc.cli.options import READING, with_options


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
