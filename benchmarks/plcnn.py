"""PLCNN beside ResNet and DenseNet on `cho`: in full on a GPU, and one small fold on a CPU."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.artmap import measure
from protloc.evaluation.folds import ALWAYS_TRAINS, Split, main_split
from protloc.evaluation.validation import cross_validate
from protloc.model.recipe import load_recipe
from protloc.neural.network import best_device
from protloc.pipeline.dataset import Dataset

FULL_SIDE, SMALL_SIDE = 224, 96
SMALLER = {"epochs": 10, "batch_size": 16, "learning_rate": 0.005}
LEARNERS = {
    "PLCNN": {"kind": "plcnn"},
    "ResNet-18": {"kind": "fine-tuned", "backbone": "timm/resnet18.a1_in1k"},
    "DenseNet-121": {"kind": "fine-tuned", "backbone": "timm/densenet121.tv_in1k"},
}


def table_row(name: str, dataset: Dataset, split: Split, settings: dict[str, Any]) -> str:
    recipe = replace(load_recipe("plcnn"), learner=LEARNERS[name] | settings)
    validation = cross_validate(dataset, recipe, split)
    right, losses = validation.correct(), validation.classifier.learner_.losses_
    return (
        f"| {name} | {right.sum()} of {len(right)} | {right.mean():.3f} "
        f"| {losses[0, 0]:.2f} to {losses[-1, 0]:.2f} | {losses[:, 1].argmin() + 1} |"
    )


def run(data: Path) -> str:
    device = best_device().type
    side, settings = (SMALL_SIDE, SMALLER) if device == "cpu" else (FULL_SIDE, {})
    dataset = measure(data / "cho" / "sheet.csv", load_recipe("plcnn", f"pixels:{side}"))
    split = main_split(dataset, 0)
    n_folds = len(np.unique(split.folds[split.folds != ALWAYS_TRAINS]))
    if device == "cpu":
        split = replace(split, folds=np.where(split.folds == 0, 0, ALWAYS_TRAINS))
        method = (
            f"No GPU was found, so this is the first of the {n_folds} folds of `cho`, with images "
            f"of {side} pixels in place of {FULL_SIDE}, and "
            f"{', '.join(f'`{name}` {value}' for name, value in settings.items())}. "
            "One fold is too small to rank the networks."
        )
    else:
        method = (
            f"All {n_folds} folds of `cho`, with images of {side} pixels and the recipe's "
            f"settings, in plain float32 on {device.upper()}. Loss and epoch are the last fold's."
        )
    return "\n".join(
        [
            "| Network | Right | Accuracy | Training loss | Epoch kept |",
            "|---|---|---|---|---|",
            *(table_row(name, dataset, split, settings) for name in LEARNERS),
            "",
            f"{method} The paper reports 1.000, 0.986 and 0.984 over ten folds at full size.",
        ]
    )
