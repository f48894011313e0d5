"""`protloc evaluate`: cross-validation that holds out whole proteins."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from protloc.io.inputs import open_input
from protloc.report.evaluate import write_evaluate_report
from protloc.report.wording import evaluate_summary, shortcut_warning
from protloc.workflows.calls import cells_table, images_table
from protloc.workflows.dataset import Dataset, sheet_labels
from protloc.workflows.folds import ALWAYS_TRAINS, image_split, main_split
from protloc.workflows.recipe import Recipe, load_recipe
from protloc.workflows.results import Result, ResultFolder, write_json
from protloc.workflows.settings import Options, Settings
from protloc.workflows.shortcut import shortcut_check
from protloc.workflows.validation import Validation, cross_validate
from protloc.workflows.viewing import run_for_report


def evaluate(
    input: Path | str,
    out: Path | str,
    *,
    recipe: str | Path = "default",
    features: str | Sequence[str] | None = None,
    learner: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Measure how well a recipe places images of proteins that it was not trained on."""
    settings, chosen = Settings.of(options), load_recipe(recipe, features, learner)
    sheet = open_input(input, settings.read)
    sheet_labels(sheet)
    folder = ResultFolder(out, "evaluate", sheet, settings, recipe=asdict(chosen))
    dataset = Dataset.measure(sheet, chosen, settings, with_surroundings=True)
    validation = cross_validate(dataset, chosen, main_split(dataset, settings.seed), settings.seed)
    metrics = _metrics(validation, chosen, settings.seed)
    images = _images(validation)
    cells = cells_table([call.cells for call in validation.calls])
    folder.write_tables(images=images, cells=cells)
    write_json(metrics, folder.path / "metrics.json")
    notes = (note for row in dataset.rows for note in row.notes)
    run = run_for_report(folder, sheet, dataset.plan, notes)
    write_evaluate_report(run, metrics, images, cells)
    folder.finish(notes=run.notes)
    return Result(
        folder.path,
        images,
        cells,
        metrics=metrics,
        summary=evaluate_summary(metrics),
        warnings=(*shortcut_warning(metrics), *metrics["caveats"]),
    )


def _metrics(validation: Validation, recipe: Recipe, seed: int) -> dict[str, Any]:
    metrics = {"recipe": recipe.name, **validation.metrics(seed)}
    metrics["shortcut"] = shortcut_check(validation, seed)
    metrics["caveats"] = [*validation.split.caveats, *_left_out(validation)]
    if validation.split.kind == "protein":
        dataset = validation.dataset
        by_image = cross_validate(dataset, recipe, image_split(dataset, seed), seed).metrics(seed)
        names = (
            "accuracy",
            "mean_accuracy",
            "harmonic_accuracy",
            "macro_f1",
            "intervals",
            "n_images",
        )
        metrics["per_image"] = {name: by_image[name] for name in names}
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
    if untrusted := int((labelled & (dataset.tiers > dataset.tiers[labelled].min())).sum()):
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


def _images(validation: Validation) -> pd.DataFrame:
    truth, guessed = validation.matrices()
    correct = dict(zip(validation.scored_rows(), (truth == guessed).all(axis=1), strict=True))
    folds = validation.split.folds
    lines = [
        call.image
        | {"test_fold": None if fold == ALWAYS_TRAINS else fold + 1, "correct": correct.get(line)}
        for line, (call, fold) in enumerate(zip(validation.calls, folds, strict=True))
    ]
    table = images_table(validation.dataset.sheet, lines)
    return table.astype({"test_fold": "Int64", "correct": "boolean"})
