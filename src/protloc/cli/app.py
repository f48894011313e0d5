"""The commands, and how their errors end."""

import errno
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import protloc
from protloc.cli import analysis, files, teaching
from protloc.core.errors import NO_MEMORY, InputError

BAD_INPUT = 2
INTERRUPTED = 130
GO_ON = "The same command goes on from what is already measured."
#: In the order of the help page.
COMMANDS: tuple[Callable[..., None], ...] = (
    analysis.locate,
    analysis.train,
    analysis.evaluate,
    analysis.compare,
    teaching.review,
    teaching.learn,
    analysis.segment,
    analysis.measure,
    files.export,
    files.scan,
    files.inspect,
    files.hpa,
    analysis.demo,
)


class _Command(TyperCommand):
    """Says what usually causes extra arguments, and loads the command's function quickly."""

    allow_extra_args = True

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            ctx.fail(
                f"Got unexpected extra arguments: {' '.join(ctx.args)}. "
                'Put quotes around a name or value that has spaces, as in "my images".'
            )
        # Imports make many lasting objects, which the collector would search again and again.
        gc.disable()
        getattr(protloc, str(self.name))
        gc.freeze()
        gc.enable()
        return super().invoke(ctx)


# Plain help, because Rich takes longer to import than the rest of the start.
app = typer.Typer(
    help="Where each protein is in the cell, which patterns are new, and which proteins moved.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command(cls=_Command)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"protloc {protloc.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Arrow's own allocator reserves a gigabyte, which counts against a cluster job's limit.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        app(prog_name="protloc")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail(NO_MEMORY)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        _fail(f"The disk is full. Make room. {GO_ON}" if full else str(error))
    except SystemExit as end:
        if end.code == INTERRUPTED:
            typer.echo(f"Stopped. {GO_ON}", err=True)
        raise


def _fail(message: str) -> None:
    typer.secho(f"Error: {message}", fg="red", err=True)
    sys.exit(BAD_INPUT)
