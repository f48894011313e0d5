"""The default recipe on the five labelled sets, with one setting for all."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import Validation, cross_validate
from protloc.io.inputs import open_input
from protloc.model.imaging import Imaging
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings
from protloc.stats.splits import assign_folds

SETS = ("hpa-cells", "hela", "cho", "randtag", "hpa-challenge")
RESHUFFLES = 3


def measured(folder: Path, imaging: Imaging | None = None) -> Dataset:
    """The default features of the sheet in `folder`. With `imaging`, they are test images."""
    settings = Settings.of({})
    sheet = open_input(folder / "sheet.csv", settings.read)
    recipe = replace(load_recipe(), copies=()) if imaging else load_recipe()
    return Dataset.measure(sheet, recipe, settings, imaging)


def _reshuffled(validation: Validation, seed: int) -> dict:
    split, dataset = validation.split, validation.dataset
    locations = dataset.sheet.table["location"].to_numpy(str)
    folds = assign_folds(locations, split.groups, 5, seed)
    return cross_validate(dataset, load_recipe(), replace(split, folds=folds), seed).scores()


def _line(name: str, dataset: Dataset) -> str:
    validation = cross_validate(dataset, load_recipe(), main_split(dataset, 0))
    found = validation.metrics()
    others = [_reshuffled(validation, seed) for seed in range(1, RESHUFFLES + 1)]
    again = [np.mean([each[key] for each in others]) for key in ("accuracy", "macro_f1")]
    low, high = found["intervals"]["accuracy"]
    confidence = [validation.calls[row].image["confidence"] for row in validation.scored_rows()]
    return (
        f"| `{name}` | {found['n_images']} of {len(dataset.rows)} | {found['split']} "
        f"| {found['accuracy']:.3f} ({low:.3f} to {high:.3f}) | {found['macro_f1']:.3f} "
        f"| {found['harmonic_accuracy']:.3f} | {np.mean(confidence):.3f} "
        f"| {again[0]:.3f} / {again[1]:.3f} |"
    )


def run(data: Path) -> str:
    return "\n".join(
        [
            "| Set | Images scored | Held out | Accuracy (95% interval) | Macro-F1 "
            "| Harmonic accuracy | Mean confidence | Reshuffled: accuracy / macro-F1 |",
            "|---|---|---|---|---|---|---|---|",
            *(_line(name, measured(data / name)) for name in SETS),
            "",
            "As `protloc evaluate` scores `best_guess` on the sheets' folds, segmentation "
            f"included. The last column is the mean of {RESHUFFLES} new draws of five folds. The "
            "recipe was developed on these sets, so expect somewhat less on others. A field of "
            "`hpa-challenge` has several labels, and is right only if all of them are.",
        ]
    )
