"""The commands with which an expert teaches a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import protloc
from protloc.cli.messages import finish
from protloc.cli.options import OutModel, ResultFolder, common_options

MovedImages = Annotated[
    Path | None, Option(metavar="INPUT", help="The run's sheet or folder, if it has moved.")
]


def review(
    folder: ResultFolder,
    port: Annotated[
        int, Option(metavar="N", help="Default: any free port.", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    images: MovedImages = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The run's model, if it has moved.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="CSV", help="Write the labels as a table, and open no page.")
    ] = None,
) -> None:
    """Label a result's cells in a local web page, and retrain."""
    protloc.review(
        folder, port=port, browser=not no_browser, images=images, model=model, export=export
    )


@common_options
def learn(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A model file, `starter`, or `none` for a first model.")
    ],
    labels: Annotated[
        Path,
        Argument(
            metavar="LABELS", help="A reviewed folder, a sheet, or a folder of class folders."
        ),
    ],
    out: OutModel,
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="The recipe of a first model. Default: default.")
    ] = None,
    images: MovedImages = None,
    **options: Any,
) -> None:
    """Add labelled cells, and new classes, to a model."""
    finish(protloc.learn(model, labels, out, recipe=recipe, images=images, **options))
