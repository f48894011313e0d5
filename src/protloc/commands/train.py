"""`protloc train`: learn from the `location` column and write one model file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.commands.reporting import reading_notes, unplaced_warning
from protloc.core.caching import caching
from protloc.core.cells import Unit
from protloc.core.files import PathLike
from protloc.io.inputs import Input, open_input
from protloc.io.options import Projection, Unmixing
from protloc.io.sheets.sheet import Sheet
from protloc.model.file import new_model_path, write_model
from protloc.model.recipe import Recipe, load_recipe
from protloc.model.training import Trainer
from protloc.pipeline.channel_checks import channel_warnings
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Channels, Settings
from protloc.pipeline.training_set import check_locations, sheet_training_set
from protloc.report.rounds import write_rounds
from protloc.report.similarities import write_similarities
from protloc.runs.output import Output, dataset_result
from protloc.runs.result import Result


def train(
    input: Input,
    out: PathLike | None = None,
    *,
    recipe: PathLike = "default",
    features: str | Sequence[str] | None = None,
    learner: str | None = None,
    channels: Channels | None = None,
    axes: str | None = None,
    z: Projection = "max",
    pattern: str | None = None,
    plate_map: PathLike | None = None,
    pixel_size_um: float | None = None,
    frame_interval: float | str | None = None,
    background: float | PathLike | None = None,
    unmixing: Unmixing = "density",
    unit: Unit | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Result:
    """Learn the locations of a sheet, or of a folder with a subfolder for each.

    Parameters
    ----------
    input : path or DataFrame
        As for `locate`, with a `location` for each row.
    out : path, optional
        The model file. Without it, nothing is written.
    recipe : str or path
        A built-in recipe, or a TOML file.
    features : str or list of str, optional
        Feature sets, in place of the recipe's.
    learner : str, optional
        A learner, in place of the recipe's.
    channels, axes, z, pattern, plate_map, pixel_size_um, frame_interval, background, unmixing
        As for `locate`.
    unit, jobs, scheduler, seed
        As for `locate`.
    overwrite : bool
        Replace what another run has written to `out`.

    Returns
    -------
    Result
        With the `model`, and the `images`, `cells`, `features` and `masks` that it learned from.

    Examples
    --------
    >>> import protloc
    >>> sheet = protloc.example_sheet()
    >>> model = protloc.train(sheet.iloc[[0, 1, 6, 7]]).model
    >>> protloc.locate(sheet.iloc[[2, 8]], model=model).images["best_guess"].tolist()
    ['Cytosol', 'Nucleoli']
    """
    settings, chosen = Settings.of(locals()), load_recipe(recipe, features, learner)
    path = None if out is None else new_model_path(out, settings.overwrite)
    with caching(out is not None):
        return _train(open_input(input, settings.read), path, chosen, settings)


def _train(sheet: Sheet, path: Path | None, recipe: Recipe, settings: Settings) -> Result:
    check_locations(sheet)
    dataset = Dataset.measure(sheet, recipe, settings, with_masks=True)
    trainer = Trainer(recipe, dataset.imaging, settings.read.unmixing)
    training_set, rows = sheet_training_set(dataset, trainer.shows_prototypes)
    model = trainer.teach(training_set, settings.seed)
    counts = Counter(name for row in np.unique(rows) for name in dataset.labels[row])
    listed = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))
    about = (f"Trained with recipe {recipe.name} on these numbers of images: {listed}.",)
    model, plot, page = replace(model, about=about), None, None
    if path:
        model = write_model(model, path)
        plot = write_rounds(model.classifier.learner_, path)
        page = write_similarities(model, path)
    warnings = [
        *channel_warnings(sheet, settings.read),
        *unplaced_warning(sheet),
        *dataset.lost_classes_warning(training_set.examples),
    ]
    if max(counts.values()) == 1 and model.classifier.threshold_ is None:
        warnings.append(
            "With one example of each location nothing can be held out, "
            "so new patterns may not be called unknown."
        )
    return replace(
        dataset_result(dataset, Output(None, "train", sheet, settings)),
        path=path,
        model=model,
        summary=(
            *reading_notes(sheet, (note for row in dataset.rows for note in row.notes)),
            *about,
            *([f"The rounds of training are drawn in {plot}."] if plot else []),
            *([f"{page} shows the prototypes, and how alike they are."] if page else []),
            "`protloc evaluate` tells how well it does on images that it has not seen.",
        ),
        warnings=tuple(warnings),
    )
