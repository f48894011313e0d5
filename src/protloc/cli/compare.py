"""The command that finds the proteins that moved."""

from typing import Annotated, Any

from typer import Option

import protloc
from protloc.cli.messages import finish
from protloc.cli.options import Input, ModelFile, OutFolder, common_options

Control = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The control condition. With one condition: its dose 0, or its first time point.",
    ),
]


@common_options
def compare(
    input: Input, out: OutFolder, control: Control = None, model: ModelFile = None, **options: Any
) -> None:
    """Find the proteins that moved, against a control."""
    finish(protloc.compare(input, out, control=control, model=model, **options))
