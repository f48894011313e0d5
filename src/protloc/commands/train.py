"""`protloc train`: learn from the `location` column and write one model file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from protloc.commands.viewing import reading_notes, unplaced_warning
from protloc.io.inputs import open_input
from protloc.model.file import new_model_path, save_model
from protloc.model.recipe import load_recipe
from protloc.model.training import Trainer
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Options, Settings
from protloc.pipeline.swaps import swap_warning
from protloc.pipeline.training_set import check_locations, sheet_training_set
from protloc.report.rounds import write_rounds
from protloc.runs.result import Result


def train(
    input: Path | str,
    out: Path | str,
    *,
    recipe: str | Path = "default",
    features: str | Sequence[str] | None = None,
    learner: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn the locations of a sheet, or of one folder for each, and write the model to `out`."""
    settings, chosen = Settings.of(options), load_recipe(recipe, features, learner)
    path = new_model_path(out, settings.overwrite)
    sheet = open_input(input, settings.read)
    check_locations(sheet)
    dataset = Dataset.measure(sheet, chosen, settings)
    trainer = Trainer(chosen, dataset.imaging, settings.read.unmixing)
    training_set, rows = sheet_training_set(dataset, trainer.shows_prototypes)
    model = trainer.teach(training_set, settings.seed)
    counts = Counter(name for row in np.unique(rows) for name in dataset.labels[row])
    listed = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))
    about = (f"Trained with recipe {chosen.name} on these numbers of images: {listed}.",)
    save_model(replace(model, about=about), path)
    plot = write_rounds(model.classifier.learner_, path)
    warnings = [
        *swap_warning(dataset.sheet, settings.read),
        *unplaced_warning(dataset.sheet),
        *dataset.lost_classes_warning(training_set.examples),
    ]
    if max(counts.values()) == 1 and model.classifier.threshold_ is None:
        warnings.append(
            "With one example of each location nothing can be held out, "
            "so new patterns may not be called unknown."
        )
    return Result(
        path,
        dataset.images_table(),
        summary=(
            *reading_notes(dataset.sheet, (note for row in dataset.rows for note in row.notes)),
            *about,
            *([f"The rounds of training are drawn in {plot}."] if plot else []),
            "`protloc evaluate` tells how well it does on images that it has not seen.",
        ),
        warnings=tuple(warnings),
    )
