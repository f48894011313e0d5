"""`protloc evaluate`."""

from typing import Annotated, Any

from typer import Option

import protloc
from protloc.cli.messages import finish
from protloc.cli.options import Features, Input, LearnerName, OutFolder, common_options

Recipes = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Built-in recipes or TOML files, run on the same folds."),
]
Novelty = Annotated[bool, Option("--novelty", help="Also leave each location out in turn.")]
Curve = Annotated[bool, Option("--learning-curve", help="Also train on fewer images.")]


@common_options
def evaluate(
    input: Input,
    out: OutFolder,
    recipe: Recipes = None,
    features: Features = None,
    learner: LearnerName = None,
    novelty: Novelty = False,
    learning_curve: Curve = False,
    **options: Any,
) -> None:
    """Cross-validate, holding out whole proteins."""
    options |= {"novelty": novelty, "learning_curve": learning_curve}
    finish(
        protloc.evaluate(
            input, out, recipe=recipe or "default", features=features, learner=learner, **options
        )
    )
