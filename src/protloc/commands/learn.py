"""`protloc learn`: add labelled cells, and new classes, to a model."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from protloc.core.errors import InputError, SetupError
from protloc.core.locations import NO_SIGNAL
from protloc.core.table import FeatureTable
from protloc.core.text import count_of
from protloc.io.inputs import open_input
from protloc.io.sheets.sheet import Sheet
from protloc.model.changed_calls import ChangedCalls
from protloc.model.file import load_model, model_path, new_model_path, save_model
from protloc.model.model import Model
from protloc.model.recipe import load_recipe
from protloc.model.training import Trainer, TrainingSet
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.planning import plan_for
from protloc.pipeline.rows import FAILED
from protloc.pipeline.settings import Options, Settings
from protloc.pipeline.swaps import swap_warning
from protloc.pipeline.training_set import check_locations, sheet_training_set
from protloc.runs.finished import FinishedRun
from protloc.runs.folder import RECORD
from protloc.runs.labels.features import run_features
from protloc.runs.labels.labelling import Labelling
from protloc.runs.labels.store import FILE_NAME
from protloc.runs.labels.training_set import first_trainer, reviewed_cells
from protloc.runs.result import Result

#: A lesson for its pupil, the rows that it came from, warnings, and the cells among which it was
#: found, to see which calls change.
Source = tuple[Trainer, TrainingSet, pd.DataFrame, list[str], Iterable[FeatureTable]]
#: At most about this many cells are called by the old and the new model.
COMPARED_CELLS = 5000


def learn(
    model: Path | str,
    labels: Path | str,
    out: Path | str,
    *,
    recipe: str | Path | None = None,
    images: Path | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Write to `out` a model that knows all that `model` does, and the cells of `labels` too.

    `model` is a file, `"starter"`, or `"none"` for a first model, which follows `recipe`.
    `labels` is a reviewed folder, a sheet, or a folder with a folder for each location.
    `images` is the reviewed run's input, if that has moved.
    """
    settings, labels = Settings.of(options), Path(labels)
    old_path = None if model == "none" else model_path(model)
    old = load_model(old_path) if old_path else None
    if old_path and Path(out).exists() and old_path.samefile(out):
        raise SetupError("The old model is never replaced", "Choose another name with -o.", out)
    path = new_model_path(out, settings.overwrite)
    if old and recipe:
        raise SetupError("A model keeps its recipe", "Leave out --recipe, or give `none` as MODEL.")
    if (labels / RECORD).exists() or (labels / FILE_NAME).exists():
        source = _reviewed(old, FinishedRun(labels, images), recipe or "default", settings)
    elif old is None or images:
        fix = "With a sheet, leave out --images." if old else "`protloc train` learns a sheet."
        raise SetupError("This is not a reviewed folder", fix, labels)
    else:
        source = _labelled_sheet(old, labels, settings)
    trainer, training_set, rows, warnings, cells = source
    new = save_model(trainer.teach(training_set, settings.seed), path)
    summary = [f"Learned these cells: {training_set.describe()}."]
    if old:
        known = old.classifier.named_classes
        if added := [name for name in new.classifier.named_classes if name not in known]:
            summary.append(f"New to the model: {', '.join(added)}.")
        changed = ChangedCalls.of_models(old, new, cells)
        if changed.counts:
            summary.append(
                f"The old and the new model on {count_of(changed.counts.total(), 'cell')}:"
            )
        summary += [f"  {sentence}" for sentence in changed.sentences()]
        warnings += changed.warnings()
    return Result(
        path, rows, summary=tuple(summary), warnings=(*warnings, *trainer.cautions(training_set))
    )


def _reviewed(
    old: Model | None, run: FinishedRun, recipe: str | Path, settings: Settings
) -> Source:
    if settings.read != Settings.of({}).read or settings.unit:
        raise SetupError(
            "A reviewed folder's images are read as its run read them",
            "Leave out --channels, --unit and the other options for reading.",
        )
    run.settings = replace(run.settings, jobs=settings.jobs)
    trainer = Trainer.of(old) if old else first_trainer(run, load_recipe(recipe))
    found = reviewed_cells(run, Labelling(run).decisions(), trainer)
    numbers = np.union1d(run.cells["row"].iloc[found.lines], list(found.problems)).astype(int)
    status = [f"{FAILED}: {found.problems[n]}" if n in found.problems else "ok" for n in numbers]
    rows = pd.DataFrame(
        {"row": numbers, "image": [run.names[n - 1] for n in numbers], "status": status}
    )
    return trainer, found.training_set, rows, list(found.warnings), _cells_of(run, trainer)


def _cells_of(run: FinishedRun, trainer: Trainer) -> Iterator[FeatureTable]:
    """The cells with signal, in evenly spaced rows."""
    cells = run.cells[run.cells["compartment"] != NO_SIGNAL]
    rows = cells["row"].unique()[:: len(cells) // COMPARED_CELLS + 1]
    # The model is saved by now, and a row that has gone since the run takes nothing from it.
    with suppress(InputError):
        for batch in run_features(run, trainer, cells.index[cells["row"].isin(rows)].to_numpy()):
            if batch.features:
                yield batch.features


def _with_lone_class(sheet: Sheet) -> Sheet:
    """One subfolder names no class for other commands, but one class is enough to teach."""
    if not sheet.source.is_dir() or "location" in sheet.table:
        return sheet
    files = (path.relative_to(sheet.folder) for row in sheet.rows() for path in row.files.values())
    homes = {path.parts[0] if len(path.parts) > 1 else "" for path in files}
    return (
        replace(sheet, table=sheet.table.assign(location=homes.pop())) if len(homes) == 1 else sheet
    )


def _labelled_sheet(old: Model, labels: Path, settings: Settings) -> Source:
    trainer, sheet = Trainer.of(old), _with_lone_class(open_input(labels, settings.read))
    check_locations(sheet)
    settings = replace(settings, read=plan_for(old, sheet, settings).read)
    dataset = Dataset.measure(
        sheet, old.recipe, settings, old.imaging, old.classifier.named_classes
    )
    training_set = sheet_training_set(dataset, trainer.shows_prototypes)[0]
    labelled = np.array(list(map(bool, training_set.examples.labels)))
    if not labelled.any():
        raise InputError("No row with a location has a cell with signal", file=sheet.source)
    real = np.flatnonzero(~training_set.examples.context.copies)
    cells = training_set.examples.features.take(real[:: len(real) // COMPARED_CELLS + 1])
    training_set = training_set.take(labelled)
    warnings = [
        *swap_warning(sheet, settings.read),
        *dataset.lost_classes_warning(training_set.examples),
    ]
    return trainer, training_set, dataset.images_table(), warnings, [cells]
