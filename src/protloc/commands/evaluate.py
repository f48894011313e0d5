"""`protloc evaluate`: cross-validation that holds out whole proteins."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Unpack

from protloc.commands.viewing import run_for_report
from protloc.core.text import split_names
from protloc.evaluation.folds import main_split
from protloc.evaluation.novelty import novelty_experiment
from protloc.evaluation.recipes import compare_recipes, learning_curve_of
from protloc.evaluation.results import main_metrics, scored_images
from protloc.evaluation.validation import cross_validate
from protloc.io.inputs import open_input
from protloc.model.recipe import Recipe, load_recipe
from protloc.pipeline.attention import attention_maps
from protloc.pipeline.calls import cells_table
from protloc.pipeline.dataset import Dataset, sheet_labels
from protloc.pipeline.settings import Options, Settings
from protloc.report.evaluate import evaluate_summary, shortcut_warning, write_evaluate_report
from protloc.report.galleries import attention_gallery
from protloc.runs.folder import ResultFolder, write_json
from protloc.runs.result import Result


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
    metrics = main_metrics(validation, recipes[0], seed)
    validations = {recipes[0].name: validation} | {
        other.name: cross_validate(
            Dataset.measure(sheet, other, settings), other, validation.split, seed
        )
        for other in recipes[1:]
    }
    if len(recipes) > 1:
        metrics["recipes"] = compare_recipes(validations, seed)
    if learning_curve:
        metrics["learning_curves"] = {
            each.name: learning_curve_of(validations[each.name], each, seed) for each in recipes
        }
    if novelty:
        metrics["novelty"] = novelty_experiment(dataset, recipes[0], validation.split, seed)
    images = scored_images(validation)
    cells = cells_table([call.cells for call in validation.calls])
    folder.write_tables(images=images, cells=cells)
    write_json(metrics, folder.path / "metrics.json")
    notes = (note for row in dataset.rows for note in row.notes)
    run = run_for_report(folder, sheet, dataset.plan, notes)
    folds = validation.split.folds
    last_fold = cells[folds[cells["row"] - 1] == folds.max()]
    attention = attention_gallery(
        attention_maps(validation.classifier, sheet, dataset.plan, last_fold)
    )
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
