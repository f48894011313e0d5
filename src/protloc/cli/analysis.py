"""The commands that call, learn and measure a sheet."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import protloc
from protloc.cli.messages import finish
from protloc.cli.options import (
    Features,
    Input,
    LearnerName,
    ModelFile,
    OutFolder,
    OutModel,
    RecipeName,
    common_options,
    with_options,
)


@common_options
def locate(input: Input, out: OutFolder, model: ModelFile = None, **options: Any) -> None:
    """Say where each protein is, with a report."""
    finish(protloc.locate(input, out, model=model, **options))


@common_options
def train(
    input: Input,
    out: OutModel,
    recipe: RecipeName = "default",
    features: Features = None,
    learner: LearnerName = None,
    **options: Any,
) -> None:
    """Learn from the `location` column and write a model."""
    finish(protloc.train(input, out, recipe=recipe, features=features, learner=learner, **options))


@common_options
def segment(input: Input, out: OutFolder, **options: Any) -> None:
    """Find nuclei and cells, and write their masks."""
    finish(protloc.segment(input, out, **options))


@common_options
def measure(input: Input, out: OutFolder, features: Features = None, **options: Any) -> None:
    """Write each cell's features as a table."""
    finish(protloc.measure(input, out, features=features, **options))


@with_options()
def demo(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR")] = Path("protloc-demo"),
    **options: Any,
) -> None:
    """Draw a small simulated experiment and analyse it."""
    finish(protloc.demo(out, **options))
