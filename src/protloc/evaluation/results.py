"""The metrics and the table of images that `evaluate` gives."""

from typing import Any

import numpy as np
import pandas as pd

from protloc.evaluation.folds import ALWAYS_TRAINS, image_split
from protloc.evaluation.shortcut import shortcut_check
from protloc.evaluation.validation import Validation, cross_validate
from protloc.model.recipe import Recipe
from protloc.pipeline.calls import images_table


def main_metrics(validation: Validation, recipe: Recipe, seed: int) -> dict[str, Any]:
    metrics = {"recipe": recipe.name, **validation.metrics(seed)}
    metrics["shortcut"] = shortcut_check(validation, seed)
    metrics["caveats"] = [*validation.split.caveats, *_left_out(validation)]
    if validation.split.kind == "protein":
        dataset = validation.dataset
        by_image = cross_validate(dataset, recipe, image_split(dataset, seed), seed)
        metrics["per_image"] = by_image.scores(seed)
    return metrics


def _left_out(validation: Validation) -> list[str]:
    """Sentences on the labelled rows and classes that the score does not cover."""
    dataset, folds = validation.dataset, validation.split.folds
    labelled = np.array([bool(labels) for labels in dataset.labels])
    has_cells = np.array([len(row.cells) > 0 for row in dataset.rows])
    sentences = []
    if empty := int((labelled & ~has_cells).sum()):
        sentences.append(
            f"{empty} labelled images failed or showed no cell, and are not in the score."
        )
    if untrusted := int((labelled & ~dataset.trusted()).sum()):
        sentences.append(
            f"{untrusted} images of less trusted tiers are trained on, but not scored."
        )
    for name in validation.classes:
        own = np.unique(folds[has_cells & [name in labels for labels in dataset.labels]])
        if len(own) == 1 and own[0] != ALWAYS_TRAINS:
            sentences.append(
                f"All images of {name} are in one fold, "
                "so it could not be learned and counts as wrong."
            )
    return sentences


def scored_images(validation: Validation) -> pd.DataFrame:
    correct = validation.correct().to_dict()
    folds = validation.split.folds
    records = [
        call.image
        | {"test_fold": None if fold == ALWAYS_TRAINS else fold + 1, "correct": correct.get(index)}
        for index, (call, fold) in enumerate(zip(validation.calls, folds, strict=True))
    ]
    table = images_table(validation.dataset.sheet, records)
    return table.astype({"test_fold": "Int64", "correct": "boolean"})
