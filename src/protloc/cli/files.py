"""The commands that look at files without measuring them."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import protloc


def inspect(
    file: Annotated[Path, Argument(help="An image or model file.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what an image or model file holds."""
    found = protloc.inspect(file)
    if as_json:
        typer.echo(json.dumps(found, indent=1))
    elif "model" in found:
        _list("Model", found["model"])
    else:
        for number, series in enumerate(found["series"], 1):
            _list(f"Series {number}", series)


def _list(title: str, facts: dict[str, Any]) -> None:
    typer.echo(title)
    for name, value in facts.items():
        if isinstance(value, dict):
            value = [f"{key} {each}" for key, each in value.items()]
        if isinstance(value, list | tuple):
            value = ", ".join("unnamed" if each is None else str(each) for each in value)
        typer.echo(f"  {name.replace('_', ' ')}: {'not stated' if value in (None, '') else value}")
