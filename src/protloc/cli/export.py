"""The command that hands a result on to other tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import protloc


def export(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The result of locate, segment or measure.")
    ],
    to: Annotated[str, Option(metavar="FORMATS", help="anndata, geojson, or anndata,geojson.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export.")] = False,
) -> None:
    """Write a result as AnnData for scanpy, or as GeoJSON for QuPath."""
    for path in protloc.export(folder, to=to, overwrite=overwrite).values():
        echo(f"Wrote {path}")
