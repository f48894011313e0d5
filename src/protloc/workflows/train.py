"""`protloc train`: learn from the `location` column and write one model file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from protloc.io.inputs import open_input
from protloc.report.rounds import write_rounds
from protloc.workflows.dataset import Dataset
from protloc.workflows.model import new_model_path, save_model
from protloc.workflows.recipe import load_recipe
from protloc.workflows.results import Result
from protloc.workflows.settings import Options, Settings
from protloc.workflows.swaps import swap_warning
from protloc.workflows.teaching.lessons import Pupil
from protloc.workflows.teaching.sheet_lesson import check_locations, sheet_lesson
from protloc.workflows.viewing import reading_notes, unplaced_warning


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
    path = new_model_path(out, settings)
    sheet = open_input(input, settings.read)
    check_locations(sheet)
    dataset = Dataset.measure(sheet, chosen, settings)
    pupil = Pupil(chosen, dataset.imaging, settings.read.unmixing)
    lesson, rows = sheet_lesson(dataset, pupil.shows_prototypes)
    model = pupil.teach(lesson, settings.seed)
    counts = Counter(name for row in np.unique(rows) for name in dataset.labels[row])
    listed = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))
    about = (f"Trained with recipe {chosen.name} on these numbers of images: {listed}.",)
    save_model(replace(model, about=about), path)
    plot = write_rounds(model.classifier.learner_, path)
    warnings = [
        *swap_warning(dataset.sheet, settings.read),
        *unplaced_warning(dataset.sheet),
        *dataset.lost_classes_warning(lesson.examples),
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
