"""`protloc evaluate`."""

from typing import Any

import protloc
from protloc.cli.messages import finish
from protloc.cli.options import Features, Input, LearnerName, OutFolder, RecipeName, common_options


@common_options
def evaluate(
    input: Input,
    out: OutFolder,
    recipe: RecipeName = "default",
    features: Features = None,
    learner: LearnerName = None,
    **options: Any,
) -> None:
    """Cross-validate, holding out whole proteins."""
    finish(
        protloc.evaluate(input, out, recipe=recipe, features=features, learner=learner, **options)
    )
