"""The `artmap` recipe on HeLa cells: set A against set B, selection, and new locations."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import cross_validate
from protloc.io.inputs import open_input
from protloc.learning.examples import label_matrix
from protloc.model.recipe import Recipe, load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings
from protloc.stats.splits import assign_folds


def measure(sheet: Path, recipe: Recipe) -> Dataset:
    settings = Settings.of({})
    return Dataset.measure(open_input(sheet, settings.read), recipe, settings)


def accuracies(dataset: Dataset, recipe: Recipe) -> str:
    """Two table cells, as `protloc evaluate` computes them on the sheet's folds."""
    metrics = cross_validate(dataset, recipe, main_split(dataset, 0)).metrics()
    return f"{metrics['accuracy']:.3f} | {metrics['harmonic_accuracy']:.3f}"


def new_locations(dataset: Dataset, recipe: Recipe) -> list[str]:
    """Leave out each class, then teach the flagged cells of it, once each."""
    examples, _ = dataset.examples()
    classes = examples.classes()
    y = label_matrix(examples.labels, classes).argmax(axis=1)
    folds, real = assign_folds(y, examples.context.groups, 3), ~examples.context.copies
    results: dict[str, list[list[float]]] = {"tau2": [], "tau": []}
    for new in range(len(classes)):
        # Numbered as the learner will know them: the new class comes last.
        number = np.where(y == new, len(classes) - 1, y - (y > new))
        for fold in range(3):
            classifier = recipe.classifier().fit(examples.take((folds != fold) & (y != new)))
            X, learner = classifier.inputs(examples.features), classifier.learner_
            test_new, test_old = (real & (folds == fold) & each for each in (y == new, y != new))
            before = learner.score(X[test_old], number[test_old])
            for threshold, lines in results.items():
                taught = deepcopy(learner).set_params(unknown_beyond=threshold)
                flagged = taught.rejects(X)
                shown = flagged & real & (folds != fold) & (y == new)
                right = taught.partial_fit(X[shown], number[shown]).predict(X) == number
                shares = flagged[test_new], flagged[test_old], right[test_new], right[test_old]
                lines.append([*(each.mean() for each in shares), before])
    return [
        f"| {threshold} | " + " | ".join(f"{each:.3f}" for each in np.mean(lines, axis=0)) + " |"
        for threshold, lines in results.items()
    ]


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
            "`hela`, on the sheet's folds. The last line is the `artmap` recipe.",
            "",
            "| Unknown beyond | New flagged | Known flagged | New right after learning "
            "| Old right after | Old right before |",
            "|---|---|---|---|---|---|",
            *new_locations(dataset, set_b),
            "",
            "The recipe with each `hela` class left out in turn, in three folds. The flagged "
            "training cells of the new class are then presented once. At tau2 the paper flags "
            "0.739 of new and 0.325 of known cells, on other data.",
        ]
    )
