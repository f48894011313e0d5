"""Semi-supervised training beside "trusted only" and "everything", with simulated label errors."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.evaluation.folds import main_split
from protloc.io.inputs import open_input
from protloc.learning.examples import Examples
from protloc.learning.tuning import subsample
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings

TRUSTED_A_CLASS = 10
#: The share of the pool that is mislabelled; None for a pool with no labels.
POOLS = {"20% mislabelled": 0.2, "40% mislabelled": 0.4, "60% mislabelled": 0.6, "unlabelled": None}


def with_pool(examples: Examples, wrong: float | None, seed: int) -> Examples:
    """A few trusted cells, and the others in tier 2. A wrong label is any other class."""
    rng, classes, y = np.random.default_rng(seed), examples.classes(), examples.set_numbers()
    tiers = np.full(len(y), 2)
    tiers[subsample(y, TRUSTED_A_CLASS * len(classes), seed)] = 1
    mislabelled = (tiers == 2) & (rng.random(len(y)) < (wrong or 0))
    y = (y + mislabelled * rng.integers(1, len(classes), len(y))) % len(classes)
    labels = [
        frozenset([classes[number]] if tier == 1 or wrong is not None else [])
        for number, tier in zip(y, tiers, strict=True)
    ]
    return replace(examples, labels=labels, context=replace(examples.context, tiers=tiers))


def run(data: Path) -> str:
    default, settings = replace(load_recipe(), copies=()), Settings.of({"jobs": 1})
    sheet = open_input(data / "hpa-cells" / "sheet.csv", settings.read)
    dataset = Dataset.measure(sheet, default, settings)
    examples, rows = dataset.examples()
    folds = main_split(dataset, 0).folds[rows]
    plain = replace(default, learner={"kind": "svm"})
    semi = replace(default, learner={"kind": "semi-supervised"})
    lines = ["| Pool | Trusted only | Everything | Semi-supervised |", "|---|---|---|---|"]
    for name, wrong in POOLS.items():
        right = np.zeros((3, len(examples)), bool)
        for fold in np.unique(folds):
            train, test = with_pool(examples.take(folds != fold), wrong, fold), folds == fold
            ways = (plain, train.take(train.context.tiers == 1)), (plain, train), (semi, train)
            truth = [min(labels) for labels in examples.take(test).labels]
            for hits, (recipe, taught) in zip(right, ways, strict=True):
                calls = recipe.classifier().fit(taught).predict(examples.features.take(test))
                hits[test] = np.array(calls.best_guesses()) == truth
        y = examples.set_numbers()
        balanced = [np.mean(np.bincount(y, hits) / np.bincount(y)) for hits in right]
        figures = (f"{a:.3f} / {b:.3f}" for a, b in zip(right.mean(axis=1), balanced, strict=True))
        lines.append(f"| {name} | {' | '.join(figures)} |")
    return "\n".join(
        [
            *lines,
            "",
            f"Accuracy / mean accuracy over classes, on {len(examples)} cells of `hpa-cells` in "
            f"the sheet's folds, with the default features and an SVM. {TRUSTED_A_CLASS} training "
            "cells a class are trusted and the rest are the pool, whose label errors are simulated "
            "and random. Semi-supervised is the ensemble of the three modes.",
        ]
    )
