"""The `prototypes` recipe on HeLa cells: numbers of prototypes, selection, weights, reduction."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.artmap import accuracies, measure
from protloc.learning.examples import label_matrix
from protloc.learning.tuning import subsample
from protloc.model.recipe import Recipe, load_recipe
from protloc.pipeline.dataset import Dataset

COUNTS = (1, 5, 20)
DRAWS = 10
SELECTIONS = {
    "All features": None,
    "Discriminating power": {"kind": "discriminating"},
    "Wrapper": {"kind": "wrapper"},
}


def from_few(dataset: Dataset, recipe: Recipe, count: int) -> float:
    """Perner's experiment: the prototypes are all that is labelled, and the other cells test."""
    examples, _ = dataset.examples()
    truth = label_matrix(examples.labels, examples.classes())
    y, scores = truth.argmax(axis=1), []
    for draw in range(DRAWS):
        chosen = subsample(y, count * truth.shape[1], draw)
        called = recipe.classifier().fit(examples.take(chosen)).predict(examples.features).labels
        scores.append(np.delete((called == truth).all(axis=1), chosen).mean())
    return float(np.mean(scores))


def run(data: Path) -> str:
    recipe = load_recipe("prototypes")
    dataset = measure(data / "hela" / "sheet.csv", recipe)

    def with_learner(**settings: object) -> Recipe:
        return replace(recipe, learner={**recipe.learner, **settings})

    variants = {
        "The `prototypes` recipe": recipe,
        "Equal weights": with_learner(weighted=False),
        "Always Chang's reduction": with_learner(reduce=True),
        **{name: replace(recipe, selection=each) for name, each in SELECTIONS.items() if each},
        **{f"`per_class = {count}`": with_learner(per_class=count) for count in COUNTS},
    }
    lines = ["| Variant | Accuracy | Harmonic |", "|---|---|---|"]
    lines += [f"| {name} | {accuracies(dataset, each)} |" for name, each in variants.items()]
    lines += ["", "`hela`, on the sheet's folds, with every training cell labelled.", ""]
    lines += [f"| Labelled cells a class | {' | '.join(SELECTIONS)} |", "|---|---|---|---|"]
    for count in COUNTS:
        scores = (
            from_few(dataset, replace(recipe, selection=s), count) for s in SELECTIONS.values()
        )
        lines.append(f"| {count} | {' | '.join(f'{score:.3f}' for score in scores)} |")
    method = f"Accuracy on the other `hela` cells; the mean of {DRAWS} random draws of prototypes."
    return "\n".join([*lines, "", method])
