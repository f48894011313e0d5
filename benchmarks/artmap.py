"""The `artmap` recipe on HeLa cells: set A against set B, selection, and new locations."""

from dataclasses import replace
from pathlib import Path

from protloc.evaluation.folds import main_split
from protloc.evaluation.novelty import SCORES, novelty_experiment
from protloc.evaluation.validation import cross_validate
from protloc.io.inputs import open_input
from protloc.model.recipe import Recipe, load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings


def measure(sheet: Path, recipe: Recipe) -> Dataset:
    settings = Settings.of({"jobs": 1})
    return Dataset.measure(open_input(sheet, settings.read), recipe, settings)


def accuracies(dataset: Dataset, recipe: Recipe) -> str:
    """Two table cells, as `protloc evaluate` computes them on the sheet's folds."""
    metrics = cross_validate(dataset, recipe, main_split(dataset, 0)).metrics()
    return f"{metrics['accuracy']:.3f} | {metrics['harmonic_accuracy']:.3f}"


def new_locations(dataset: Dataset, recipe: Recipe, threshold: str) -> str:
    """A table row of `protloc evaluate --novelty`."""
    recipe = replace(recipe, learner={**recipe.learner, "unknown_beyond": threshold})
    mean = novelty_experiment(dataset, recipe, main_split(dataset, 0), 0)["mean"]
    return f"| {threshold} | {' | '.join(f'{mean[key]:.3f}' for key in SCORES)} |"


def run(data: Path) -> str:
    set_b = load_recipe("artmap")
    set_a = replace(set_b, features=["zernike", *set_b.features[1:]])
    lines = ["| Set | Selection | Mask copies | Accuracy | Harmonic |", "|---|---|---|---|---|"]
    for name, recipe in (("A", set_a), ("B", replace(set_b, copies=())), ("B", set_b)):
        dataset = measure(data / "hela" / "sheet.csv", recipe)
        for selection, variant in (("none", replace(recipe, selection=None)), ("stepwise", recipe)):
            scores = accuracies(dataset, variant)
            lines.append(f"| {name} | {selection} | {len(recipe.copies)} | {scores} |")
    return "\n".join(
        [
            *lines,
            "",
            "`hela`, on the sheet's folds. The last row is the `artmap` recipe.",
            "",
            "| Unknown beyond | AUROC | New flagged | Known flagged | Old classes before learning "
            "| Old classes after | New class after |",
            "|---|---|---|---|---|---|---|",
            *(new_locations(dataset, set_b, threshold) for threshold in ("tau2", "tau")),
            "",
            "`protloc evaluate --novelty` with the recipe, as means over the `hela` classes. The "
            "flagged training cells of the new class, and their copies, are presented once.",
        ]
    )
