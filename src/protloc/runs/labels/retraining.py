"""Retraining in a reviewed folder: a new model beside the earlier ones, its test and its calls."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.caching import digest
from protloc.core.errors import InputError
from protloc.core.files import atomic_path
from protloc.core.locations import NO_SIGNAL
from protloc.core.progress import Progress
from protloc.core.text import count_of
from protloc.learning.clusters import candidate_patterns
from protloc.learning.predictions import call_columns
from protloc.model.changed_calls import ChangedCalls
from protloc.model.file import load_model, write_model
from protloc.model.model import Model
from protloc.model.training import Trainer
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.features import run_features
from protloc.runs.labels.held_out import held_out_test
from protloc.runs.labels.labelling import Decisions
from protloc.runs.labels.training_set import describe_teaching, reviewed_cells

FOLDER = "retrained"
CALL_COLUMNS = ["predicted", "best_guess", "confidence", "novelty", "prototype", "cluster"]


@dataclass(frozen=True)
class Retrained:
    model: Model
    #: `CALL_COLUMNS` for each cell of the run.
    calls: pd.DataFrame
    #: JSON values: the model's file, what it learned, its test, changed calls and warnings.
    report: dict[str, Any]


def retrain(
    run: FinishedRun, decisions: Decisions, trainer: Trainer, progress: Progress
) -> Retrained:
    """Teach all current labels. An earlier retraining plays no part, so undoing is complete."""
    progress("Measuring the labelled cells", 0)
    found = reviewed_cells(run, decisions, trainer)
    training_set, seed = found.training_set, run.settings.seed
    if trainer.model is None and len(training_set.examples.classes()) < 2:
        raise InputError("A first model needs cells of two or more classes", "Label some more.")
    progress("Training", 0)
    model = trainer.teach(training_set, seed)
    test = held_out_test(found, trainer, seed, lambda done: progress("Testing", done))
    path = run.path / FOLDER / f"model-{max(_numbers(run.path), default=0) + 1}.model"
    model = write_model(model, path)
    calls, problems = _calls(run, model, progress)
    changed = ChangedCalls.between(
        run.cells["predicted"] if run.model_summary else [""] * len(calls), calls["predicted"]
    )
    learned, too_few = describe_teaching(training_set, model)
    report = {
        "file": str(path),
        "learned": learned,
        "too_few": too_few,
        "recipe": None if trainer.model else trainer.recipe.name,
        "test": test,
        "warnings": [*found.warnings, *trainer.cautions(training_set), *problems],
        "changed": changed.sentences(),
        "taken_over": changed.warnings(),
        "event": decisions.last.id if decisions.last else 0,
    }
    stored = calls.copy()
    stored.attrs = {"run": _identity(run), "model": model.sha256, "report": json.dumps(report)}
    with atomic_path(path.with_suffix(".parquet")) as partial:
        stored.to_parquet(partial)
    return Retrained(model, calls, report)


def last_retrained(run: FinishedRun) -> Retrained | None:
    """The newest retraining, unless the folder has had another run since or its files are gone."""
    if (path := newest_model(run.path)) is None:
        return None
    try:
        calls, model = pd.read_parquet(path.with_suffix(".parquet")), load_model(path)
    except (OSError, ValueError, InputError):
        return None
    facts, calls.attrs = calls.attrs, {}
    if (facts.get("run"), facts.get("model")) != (_identity(run), model.sha256):
        return None
    return Retrained(
        model, calls, {"too_few": []} | json.loads(facts["report"]) | {"file": str(path)}
    )


def newest_model(folder: Path) -> Path | None:
    numbers = _numbers(folder)
    return folder / FOLDER / f"model-{max(numbers)}.model" if numbers else None


def _numbers(folder: Path) -> list[int]:
    names = (path.stem.removeprefix("model-") for path in (folder / FOLDER).glob("model-*"))
    return [int(name) for name in names if name.isdecimal()]


def _identity(run: FinishedRun) -> str:
    return digest(run.record["identity"], run.begun, run.cells[["row", "x", "y"]].to_numpy())


def _calls(run: FinishedRun, model: Model, progress: Progress) -> tuple[pd.DataFrame, list[str]]:
    """Each cell's call; and a warning if some have none, because they could not be measured."""
    dark = (run.cells["compartment"] == NO_SIGNAL).to_numpy()
    indices, parts, failed, done = np.flatnonzero(~dark), [], [], 0
    unknown: dict[int, np.ndarray] = {}
    for batch in run_features(run, Trainer.of(model), indices):
        if batch.features is None:
            failed.append(batch)
        else:
            predictions = model.classifier.predict(batch.features)
            parts.append(pd.DataFrame(call_columns(predictions), batch.indices))
            new = predictions.unknown
            unknown |= zip(batch.indices[new], batch.features.values[new], strict=True)
        done += len(batch.indices)
        progress("Calling all cells", done / len(indices))
    calls = pd.concat(parts).reindex(run.cells.index, columns=CALL_COLUMNS)
    calls = calls.fillna({"predicted": "", "best_guess": "", "cluster": 0}).astype({"cluster": int})
    calls.loc[dark, "predicted"] = NO_SIGNAL
    X = np.array(list(unknown.values()))
    if X.size:
        calls.loc[list(unknown), "cluster"] = candidate_patterns(X, run.settings.seed)
    lost = count_of(sum(len(batch.indices) for batch in failed), "cell")
    return calls, [f"No new call for {lost}. {failed[0].problem}"] if failed else []
