"""`protloc measure`: feature tables alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from protloc.commands.segment import run_without_model
from protloc.core.errors import SetupError
from protloc.io.inputs import open_input
from protloc.model.recipe import load_recipe
from protloc.pipeline.planning import survey
from protloc.pipeline.rows import Plan
from protloc.pipeline.settings import Options, Settings
from protloc.runs.feature_file import feature_names
from protloc.runs.folder import ResultFolder
from protloc.runs.result import Result


def measure(
    input: Path | str,
    out: Path | str,
    *,
    features: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Write each cell's features, by default those of the default recipe, to `features.parquet`."""
    settings, names = Settings.of(options), load_recipe(features=features).features
    sheet = open_input(input, settings.read)
    imaging = survey(sheet, settings, names)
    plan = Plan(settings.read, imaging.unit, names, imaging)
    if not feature_names(plan):
        raise SetupError(
            f"`{', '.join(names)}` gives numbers only once it is fitted to training images",
            "Use it with `protloc train` or `protloc evaluate`.",
        )
    folder = ResultFolder(out, "measure", sheet, settings, features=names)
    return run_without_model(sheet, plan, settings, folder)
