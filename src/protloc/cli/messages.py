"""What a finished command prints, and its exit status."""

from typing import TYPE_CHECKING, NoReturn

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
        causes = "Row " + failed["row"].astype(str) + " " + failed["status"]
        end_with_failures(causes.tolist(), f"{len(failed)} of {len(result.images)} rows failed.")


def end_with_failures(causes: list[str], total: str) -> NoReturn:
    for sentence in (*causes[:MAX_FAILURES], total):
        typer.secho(sentence, fg="red", err=True)
    raise typer.Exit(SOME_ROWS_FAILED)
