"""PLCNN, and its ResNet and DenseNet branches alone, on one fold of `cho`, at a size for a CPU."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.evaluation.folds import ALWAYS_TRAINS, main_split
from protloc.evaluation.validation import cross_validate
from protloc.io.inputs import open_input
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings

SIDE = 96
SMALLER = {"epochs": 10, "batch_size": 16, "learning_rate": 0.005}
LEARNERS = {
    "PLCNN": {"kind": "plcnn"},
    "ResNet-18": {"kind": "fine-tuned", "backbone": "timm/resnet18.a1_in1k"},
    "DenseNet-121": {"kind": "fine-tuned", "backbone": "timm/densenet121.tv_in1k"},
}


def first_fold(dataset: Dataset, name: str) -> str:
    recipe = replace(load_recipe("plcnn"), learner=LEARNERS[name] | SMALLER)
    split = main_split(dataset, 0)
    split = replace(split, folds=np.where(split.folds == 0, 0, ALWAYS_TRAINS))
    validation = cross_validate(dataset, recipe, split)
    right, losses = validation.correct(), validation.classifier.learner_.losses_
    return (
        f"| {name} | {right.sum()} of {len(right)} | {right.mean():.3f} "
        f"| {losses[0, 0]:.2f} to {losses[-1, 0]:.2f} | {losses[:, 1].argmin() + 1} |"
    )


def measured(data: Path) -> Dataset:
    settings, recipe = Settings.of({}), load_recipe("plcnn", f"pixels:{SIDE}")
    return Dataset.measure(open_input(data / "cho" / "sheet.csv", settings.read), recipe, settings)


def run(data: Path) -> str:
    dataset = measured(data)
    return "\n".join(
        [
            "| Network | Right | Accuracy | Training loss | Epoch kept |",
            "|---|---|---|---|---|",
            *(first_fold(dataset, name) for name in LEARNERS),
            "",
            f"The first of the ten folds of `cho`, with images of {SIDE} pixels in place of "
            f"224, and {', '.join(f'`{name}` {value}' for name, value in SMALLER.items())}. "
            "One fold is too small to rank the networks. "
            "The paper reports 1.000, 0.986 and 0.984 over ten folds at full size.",
        ]
    )
