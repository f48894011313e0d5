"""The `deep` recipe against each of its halves, on the sheets' folds."""

from dataclasses import replace
from pathlib import Path

from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import cross_validate
from protloc.io.inputs import open_input
from protloc.model.recipe import Recipe, load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings

SETS = ("cho", "randtag", "hela", "hpa-cells")


def scores(folder: Path, recipe: Recipe) -> str:
    settings = Settings.of({})
    dataset = Dataset.measure(open_input(folder / "sheet.csv", settings.read), recipe, settings)
    found = cross_validate(dataset, recipe, main_split(dataset, 0)).scores()
    return f"{found['accuracy']:.3f} / {found['macro_f1']:.3f}"


def line(folder: Path) -> str:
    alone = replace(load_recipe(features="embedding"), copies=())
    recipes = load_recipe(features="pooled"), load_recipe(), alone, load_recipe("deep")
    return f"| `{folder.name}` | {' | '.join(scores(folder, each) for each in recipes)} |"


def run(data: Path) -> str:
    return "\n".join(
        [
            "| Set | `default` with `pooled` | `default` | `embedding` alone | `deep` |",
            "|---|---|---|---|---|",
            *(line(data / name) for name in SETS),
            "",
            "Accuracy / macro-F1, as `protloc evaluate` scores them on the sheets' folds; "
            "`randtag` is held out by clone. The depth and the pooling of the tokens were chosen "
            "on these sets, so expect somewhat less on others.",
        ]
    )
