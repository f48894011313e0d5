"""`protloc train`: learn from the `location` column and write one model file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from protloc.core.errors import SetupError
from protloc.io.inputs import open_input
from protloc.learning.examples import Examples
from protloc.workflows.calls import call_row, images_table
from protloc.workflows.dataset import Dataset
from protloc.workflows.model import Model, save_model
from protloc.workflows.recipe import load_recipe
from protloc.workflows.results import Result
from protloc.workflows.settings import Options, Settings

#: The most lines of one label set, and the most bytes of arrays, that a model keeps for `learn`.
REMEMBERED_LINES = 3000
REMEMBERED_BYTES = 2**29


def train(
    input: Path | str,
    out: Path | str,
    *,
    recipe: str | Path = "default",
    features: str | Sequence[str] | None = None,
    learner: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn the locations of a sheet, or of one folder for each, and write the model to `out`."""
    settings, chosen = Settings.of(options), load_recipe(recipe, features, learner)
    path = new_model_path(out, settings)
    dataset = Dataset.measure(open_input(input, settings.read), chosen, settings)
    examples, rows = dataset.examples()
    classifier = chosen.classifier(settings.seed).fit(examples)
    counts = Counter(name for row in np.unique(rows) for name in dataset.labels[row])
    listed = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))
    about = (f"Trained with recipe {chosen.name} on these numbers of images: {listed}.",)
    memory = remembered(examples, settings.seed)
    save_model(
        Model(chosen, dataset.imaging, classifier, memory, settings.read.unmixing, about), path
    )
    return Result(
        path,
        images_table(dataset.sheet, [call_row(row).image for row in dataset.rows]),
        summary=(
            *about,
            "`protloc evaluate` tells how well it does on images that it has not seen.",
        ),
        warnings=tuple(_warnings(dataset, classifier.threshold_, counts)),
    )


def new_model_path(out: Path | str, settings: Settings) -> Path:
    """Where a model may be written: never over a file, unless that was asked for."""
    path = Path(out).absolute()
    if path.is_dir():
        raise SetupError(
            "This is a folder, and a model is one file", f"Try -o {path / 'my.model'}.", path
        )
    if path.exists() and not settings.overwrite:
        raise SetupError(
            "This file exists", "Choose another name with -o, or add --overwrite.", path
        )
    return path


def remembered(examples: Examples, seed: int) -> Examples | None:
    """A sample of each label set. None if the recipe's measurements are too bulky to keep."""
    order = np.random.default_rng(seed).permutation(len(examples))
    order = order[np.argsort(~examples.context.picked[order], kind="stable")]
    sets = examples.set_numbers()[order]
    lines = [order[sets == number][:REMEMBERED_LINES] for number in np.unique(sets)]
    kept = examples.take(np.sort(np.concatenate(lines)))
    bulk = sum(array.nbytes for each in kept.features.arrays.values() for array in each)
    return kept if bulk <= REMEMBERED_BYTES else None


def _warnings(dataset: Dataset, threshold: float | None, counts: Counter[str]) -> list[str]:
    warnings = []
    if lost := sorted(frozenset[str]().union(*dataset.labels) - counts.keys()):
        warnings.append(
            f"No cell with signal was found for {', '.join(lost)}: the model cannot call that."
        )
    if max(counts.values()) == 1 and threshold is None:
        warnings.append(
            "With one image of each location nothing can be held out, "
            "so new patterns may not be called unknown."
        )
    return warnings
