"""The `prototypes` recipe: numbers of prototypes, selection, weights, reduction."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.artmap import accuracies, measure
from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import cross_validate
from protloc.learning.examples import label_matrix
from protloc.learning.tuning import subsample
from protloc.model.recipe import Recipe, load_recipe
from protloc.pipeline.dataset import Dataset

SETS = ("hela", "cho", "randtag", "hpa-cells")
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


def selection_rows(name: str, dataset: Dataset, recipe: Recipe) -> list[str]:
    variants = [replace(recipe, selection=each) for each in SELECTIONS.values()]
    # In `randtag`, random cells would put a clone on both sides.
    counts = () if name == "randtag" else COUNTS
    rows = {str(count): [from_few(dataset, each, count) for each in variants] for count in counts}
    split = main_split(dataset, 0)
    rows["All"] = [cross_validate(dataset, each, split).scores()["accuracy"] for each in variants]
    return [
        f"| `{name}` | {count} | {' | '.join(f'{score:.3f}' for score in scores)} |"
        for count, scores in rows.items()
    ]


def run(data: Path) -> str:
    recipe = load_recipe("prototypes")
    datasets = {name: measure(data / name / "sheet.csv", recipe) for name in SETS}

    def with_learner(**settings: object) -> Recipe:
        return replace(recipe, learner={**recipe.learner, **settings})

    variants = {
        "The `prototypes` recipe": recipe,
        "Equal weights": with_learner(weighted=False),
        "Always Chang's reduction": with_learner(reduce=True),
        **{f"`per_class = {count}`": with_learner(per_class=count) for count in COUNTS},
    }
    return "\n".join(
        [
            "| Variant | Accuracy | Harmonic |",
            "|---|---|---|",
            *(f"| {k} | {accuracies(datasets['hela'], each)} |" for k, each in variants.items()),
            "",
            "`hela`, on the sheet's folds, with every training cell labelled.",
            "",
            f"| Set | Labelled cells a class | {' | '.join(SELECTIONS)} |",
            "|---|---|---|---|---|",
            *(row for name in SETS for row in selection_rows(name, datasets[name], recipe)),
            "",
            f"Accuracy on the set's other cells, as the mean of {DRAWS} random draws; for All, on "
            "the sheet's folds.",
        ]
    )
