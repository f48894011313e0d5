"""The features of a finished run's cells, as some model needs them."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from protloc.core.errors import InputError
from protloc.core.table import FeatureTable
from protloc.io.sheets.sheet import Row
from protloc.model.imaging import Imaging
from protloc.model.model import feature_versions
from protloc.model.training import Trainer
from protloc.pipeline.backgrounds import with_backgrounds
from protloc.pipeline.executor import map_rows
from protloc.pipeline.features import field_features
from protloc.pipeline.rows import Plan
from protloc.runs.feature_file import FEATURE_FILE, KEYS, METADATA, feature_names, own_names
from protloc.runs.finished import FinishedRun, matching_cells, same_fields


@dataclass(frozen=True)
class Batch:
    """Some cells with their features, or else why they have none."""

    indices: np.ndarray
    features: FeatureTable | None = None
    problem: str = ""


def run_features(run: FinishedRun, trainer: Trainer, indices: np.ndarray) -> Iterator[Batch]:
    """These cells' features, in batches. The run's own are used if they were measured alike."""
    run.check_unchanged()
    read = replace(run.settings.read, unmixing=trainer.unmixing)
    unit = trainer.imaging.unit or run.settings.unit
    plan = Plan(read, unit, trainer.recipe.features, trainer.imaging)
    if _measured_alike(run, trainer):
        yield from _read_stored(run, plan, indices)
        return
    plan = with_backgrounds(plan, run.sheet, run.settings)
    rows = [(run.row(number), cells) for number, cells in run.cells.iloc[indices].groupby("row")]
    measure = partial(_measure, plan=plan, imaging=trainer.imaging)
    for batches in map_rows(measure, rows, len(rows), run.settings):
        yield from batches


def _measured_alike(run: FinishedRun, trainer: Trainer) -> bool:
    # The file holds no descriptors or pixels, and only a fitted model can say that it needs none.
    if trainer.model is None or trainer.model.classifier.encoders_:
        return False
    needed = {
        "features": trainer.recipe.features,
        "feature_versions": feature_versions(trainer.recipe),
        "unmixing": trainer.unmixing,
        **asdict(trainer.imaging),
    }
    recorded = {name: run.model_summary.get(name) for name in needed}
    return recorded == json.loads(json.dumps(needed)) and has_features(run)


def has_features(run: FinishedRun) -> bool:
    """Whether the feature file has the rows of `cells.csv`, which a user may have sorted."""
    path = run.path / FEATURE_FILE
    if not path.is_file():
        return False
    stored = pq.read_table(path, columns=[METADATA + name for name in KEYS])
    return np.array_equal(np.column_stack(stored.columns), run.cells[list(KEYS)])


def _read_stored(run: FinishedRun, plan: Plan, indices: np.ndarray) -> Iterator[Batch]:
    end, stored, names = 0, feature_names(plan), own_names(plan)
    with pq.ParquetFile(run.path / FEATURE_FILE) as file:
        for group in range(file.num_row_groups):
            start, end = end, end + file.metadata.row_group(group).num_rows
            own = indices[(start <= indices) & (indices < end)]
            if len(own):
                columns = file.read_row_group(group, stored).take(own - start).columns
                yield Batch(own, FeatureTable(names, np.column_stack(columns)))


def _measure(task: tuple[Row, pd.DataFrame], plan: Plan, imaging: Imaging) -> list[Batch]:
    row, cells = task
    batches = []
    try:
        for field, own in same_fields(row, plan.read, cells):
            imaging.check(field)
            segmented = plan.segmented(field, row)
            found, indices = matching_cells(own, segmented.table), own.index.to_numpy()
            if (found >= 0).any():
                features = field_features(segmented, plan.features, imaging)
                batches.append(Batch(indices[found >= 0], features.take(found[found >= 0])))
            if (found < 0).any():
                problem = (
                    f"In row {row.number}, cells were not found again as the model outlines them."
                )
                batches.append(Batch(indices[found < 0], problem=problem))
    except InputError as error:
        return [Batch(cells.index.to_numpy(), problem=str(error))]
    return batches
