"""`protloc evaluate`: cross-validation that holds out whole proteins."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from protloc.io.inputs import open_input
from protloc.report.evaluate import write_evaluate_report
from protloc.report.evaluate_wording import evaluate_summary, shortcut_warning
from protloc.workflows.attention import attention_gallery
from protloc.workflows.calls import cells_table, images_table
from protloc.workflows.dataset import Dataset, sheet_labels
from protloc.workflows.evaluating import contest
from protloc.workflows.evaluating.folds import ALWAYS_TRAINS, image_split, main_split
from protloc.workflows.evaluating.novelty import novelty_experiment
from protloc.workflows.evaluating.shortcut import shortcut_check
from protloc.workflows.evaluating.validation import Validation, cross_validate
from protloc.workflows.recipe import Recipe, load_recipe
from protloc.workflows.results import Result, ResultFolder, write_json
from protloc.workflows.settings import Options, Settings, split_names
from protloc.workflows.viewing import run_for_report


def evaluate(
    input: Path | str,
    out: Path | str,
    *,
    recipe: str | Path | Sequence[str | Path] = "default",
    features: str | Sequence[str] | None = None,
    learner: str | None = None,
    novelty: bool = False,
    learning_curve: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Measure how well a recipe places images of proteins that it was not trained on.

    Further recipes are run on the same folds and set against the first. `novelty` leaves each
    class out in turn; `learning_curve` trains on smaller shares of the images.
    """
    settings, recipes = Settings.of(options), _recipes(recipe, features, learner)
    sheet, seed = open_input(input, settings.read), settings.seed
    sheet_labels(sheet)  # A sheet without labels is refused before the folder is claimed.
    choices = {"novelty": novelty, "learning_curve": learning_curve}
    folder = ResultFolder(
        out, "evaluate", sheet, settings, recipes=list(map(asdict, recipes)), **choices
    )
    dataset = Dataset.measure(sheet, recipes[0], settings, with_surroundings=True)
    validation = cross_validate(dataset, recipes[0], main_split(dataset, seed), seed)
    metrics = _metrics(validation, recipes[0], seed)
    validations = {recipes[0].name: validation} | {
        other.name: cross_validate(
            Dataset.measure(sheet, other, settings), other, validation.split, seed
        )
        for other in recipes[1:]
    }
    if len(recipes) > 1:
        metrics["recipes"] = contest.compare_recipes(validations, seed)
    if learning_curve:
        metrics["learning_curves"] = {
            each.name: contest.learning_curve(validations[each.name], each, seed)
            for each in recipes
        }
    if novelty:
        metrics["novelty"] = novelty_experiment(dataset, recipes[0], validation.split, seed)
    images = _images(validation)
    cells = cells_table([call.cells for call in validation.calls])
    folder.write_tables(images=images, cells=cells)
    write_json(metrics, folder.path / "metrics.json")
    notes = (note for row in dataset.rows for note in row.notes)
    run = run_for_report(folder, sheet, dataset.plan, notes)
    folds = validation.split.folds
    last_fold = cells[folds[cells["row"] - 1] == folds.max()]
    attention = attention_gallery(validation.classifier, sheet, dataset.plan, last_fold)
    write_evaluate_report(run, metrics, images, cells, validation.classifier.learner_, attention)
    folder.finish(notes=run.notes)
    return Result(
        folder.path,
        images,
        cells,
        metrics=metrics,
        summary=evaluate_summary(metrics),
        warnings=(*run.alarms, *shortcut_warning(metrics), *metrics["caveats"]),
    )


def _recipes(
    names: str | Path | Sequence[str | Path],
    features: str | Sequence[str] | None,
    learner: str | None,
) -> list[Recipe]:
    """The recipes given as a list or with commas. Two files of one name are told apart."""
    if isinstance(names, str | Path):
        names = [names]
    listed = [
        part
        for name in names
        for part in ([name] if Path(name).is_file() else split_names(str(name)))
    ]
    recipes: list[Recipe] = []
    for name in dict.fromkeys(listed or ["default"]):
        recipe = load_recipe(name, features, learner)
        taken = any(recipe.name == other.name for other in recipes)
        recipes.append(
            replace(recipe, name=f"{recipe.name} {len(recipes) + 1}") if taken else recipe
        )
    return recipes


def _metrics(validation: Validation, recipe: Recipe, seed: int) -> dict[str, Any]:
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


def _images(validation: Validation) -> pd.DataFrame:
    correct = validation.correct().to_dict()
    folds = validation.split.folds
    lines = [
        call.image
        | {"test_fold": None if fold == ALWAYS_TRAINS else fold + 1, "correct": correct.get(line)}
        for line, (call, fold) in enumerate(zip(validation.calls, folds, strict=True))
    ]
    table = images_table(validation.dataset.sheet, lines)
    return table.astype({"test_fold": "Int64", "correct": "boolean"})
