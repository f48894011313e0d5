"""What a finished command prints, and its exit status."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from protloc.workflows.results import Result

SOME_ROWS_FAILED = 3
MAX_FAILURES = 5


def finish(result: "Result") -> None:
    for sentence in result.summary:
        typer.echo(sentence)
    for warning in result.warnings:
        typer.secho(f"Mind: {warning}", fg="yellow", err=True)
    report = result.path / "report.html"
    typer.echo(f"Open {report}" if report.is_file() else f"Wrote {result.path}")
    failed = result.failed
    if len(failed):
        for row, status in failed[["row", "status"]].head(MAX_FAILURES).itertuples(index=False):
            typer.secho(f"Row {row} {status}", fg="red", err=True)
        typer.secho(f"{len(failed)} of {len(result.images)} rows failed.", fg="red", err=True)
        raise typer.Exit(SOME_ROWS_FAILED)
