"""All that the page works on: a run, its labels, and the calls of its latest model."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from threading import Lock, Thread
from typing import Any

import numpy as np
import pandas as pd

from protloc.commands.locate import update_run
from protloc.core.colours import call_colours
from protloc.core.errors import InputError
from protloc.core.field import ROLES
from protloc.core.files import PathLike
from protloc.core.locations import ARTEFACT, NO_SIGNAL, UNKNOWN
from protloc.core.progress import listener
from protloc.core.table import FeatureTable
from protloc.core.text import count_of
from protloc.model.model import Model
from protloc.model.portraits import Portrait
from protloc.model.recipe import load_recipe
from protloc.model.training import Trainer
from protloc.runs.feature_file import FEATURE_FILE
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.features import has_features, run_features
from protloc.runs.labels.labelling import Decisions, Labelling
from protloc.runs.labels.retraining import CALL_COLUMNS, last_retrained, retrain
from protloc.runs.labels.store import Event
from protloc.runs.labels.training_set import first_trainer, teachable_cells
from protloc.runs.patterns import cluster_column
from protloc.webapp.galleries import Galleries
from protloc.webapp.thumbnails import Thumbnails

#: New prototypes are sought among this many of the most unusual cells.
PROPOSAL_POOL = 500
ARTEFACT_COLOUR = "#a33b3b"


@dataclass
class Calls:
    """One model's view of the run. A retraining replaces it whole."""

    galleries: Galleries
    model: Model | None
    #: The report of the retraining that made the model.
    report: dict[str, Any] | None = None

    @cached_property
    def prototypes(self) -> dict[int, Portrait]:
        return self.model.prototypes() if self.model else {}

    def prototype(self, index: int) -> Portrait | None:
        return self.prototypes.get(self.galleries.calls["prototype"].iat[index])

    @cached_property
    def proposed(self) -> np.ndarray:
        """Cells that have no prototype near, the most useful first."""
        run, calls = self.galleries.run, self.galleries.calls
        if self.model is None or not self.model.classifier.learner_.shows_prototypes:
            return np.zeros(0, int)
        novelty = calls["novelty"][calls["predicted"] != NO_SIGNAL].dropna()
        pool = np.sort(novelty.nlargest(PROPOSAL_POOL).index)
        batches = [b for b in run_features(run, Trainer.of(self.model), pool) if b.features]
        if not batches:
            return np.zeros(0, int)
        features = FeatureTable.stack([batch.features for batch in batches if batch.features])
        indices = np.concatenate([batch.indices for batch in batches])
        classifier = self.model.classifier
        return indices[classifier.learner_.propose(classifier.inputs(features))]


class Session:
    def __init__(self, run: FinishedRun, model: PathLike | None = None) -> None:
        """`model` is where the run's model is now, if it has moved."""
        if run.cells.empty:
            raise InputError("This run found no cell to review", "Check its channels.", run.path)
        self.run, self.labelling, self.thumbnails = run, Labelling(run), Thumbnails(run)
        #: The store's latest event at the start, which a store that cannot be read thus stops.
        self._first_version = self.labelling.decisions().version
        #: The galleries of all calls so far, so that an open candidate pattern keeps its cells.
        self.by_patterns: dict[str, Galleries] = {}
        #: What the user must know throughout: labelling goes on without a model or an image.
        self.notices: list[str] = []
        self.model: Model | None = None
        try:
            self.model = run.model(model)
        except InputError as error:
            if model:
                raise
            self.notices.append(f"{error} Until then, retraining can use only your labels.")
        if self.model and self.model.sha256 != run.base_summary["sha256"]:
            self.notices.append(
                "An earlier starter model made these calls, and retraining builds on the present "
                "one. To see its calls first, run `protloc locate` into this folder again with "
                "--overwrite, which keeps the labels."
            )
        self._imaging = self._describe_imaging()
        if earlier := last_retrained(run):
            # After an update, the candidate patterns are to be those of the tables.
            is_written = earlier.model.sha256 == run.model_summary.get("sha256")
            calls = self._own_calls() if is_written else earlier.calls
            self.calls = Calls(self._galleries(calls), earlier.model, earlier.report)
        else:
            self.calls = Calls(self._galleries(self._own_calls()), self.model)
        #: What a retraining or update is `doing` and the share `done`; or else its outcome.
        self.job: dict[str, Any] = {}
        self._n_jobs, self._working = 0, Lock()

    def _describe_imaging(self) -> dict[str, Any]:
        """The run's roles, stain and unit, going by its first field."""
        try:
            field, cells, _ = self.run.field(0)
        except InputError as error:
            self.notices.append(str(error))
            return {"roles": ROLES, "stained": False, "unit": self.run.settings.unit or "cell"}
        roles = [role for role in ROLES if role in field.channels]
        return {"roles": roles, "stained": field.stain.absorbs, "unit": cells.unit}

    def _own_calls(self) -> pd.DataFrame:
        run, calls = self.run, self.run.cells[CALL_COLUMNS]
        if run.model_summary:
            return calls
        # With no model every pattern is new, so the review starts from clusters of similar cells.
        if has_features(run):
            new = calls.assign(
                predicted=np.where(run.cells["compartment"] == NO_SIGNAL, "", UNKNOWN)
            )
            clusters = cluster_column(new, run.path / FEATURE_FILE, run.settings.seed)
            calls = calls.assign(cluster=clusters.fillna(0).astype(int))
        return calls.assign(predicted="")

    def _galleries(self, calls: pd.DataFrame) -> Galleries:
        galleries = Galleries(self.run, calls, self.labelling.repeated)
        self.by_patterns[galleries.patterns] = galleries
        return galleries

    def start_retraining(self, recipe: str | None) -> None:
        """From the run's model, or with a recipe from the labels alone."""
        self._start("retraining", partial(self._retrain, recipe, self.labelling.decisions()))

    def start_update(self) -> None:
        """Write the run's tables and report again, with the labels and the galleries' model."""
        if self.run.record["identity"]["command"] != "locate":
            raise InputError("Only a result of `locate` can be updated", "Retrain gives a command.")
        self._start("update", partial(self._update, self.labelling.decisions()))

    def _start(self, kind: str, work: Callable[[], dict[str, Any]]) -> None:
        def run() -> None:
            try:
                outcome = work()
            except (InputError, OSError) as error:
                outcome = {"error": str(error)}
            except Exception as error:
                logging.getLogger(__name__).exception("The %s failed", kind)
                outcome = {"error": f"{type(error).__name__}: {error}"}
            self._n_jobs += 1
            self._working.release()
            self.job = {"kind": kind} | outcome

        if self.job.get("doing") or not self._working.acquire(blocking=False):
            raise InputError("A retraining or an update is already under way")
        self.job = {"kind": kind, "doing": "Starting", "done": 0}
        Thread(target=run, daemon=True).start()

    def _progress(self, doing: str, done: float) -> None:
        self.job = self.job | {"doing": doing, "done": done}

    def _update_progress(self, _: str, done: float) -> None:
        self._progress(*(("Calling the images", done) if done < 1 else ("Writing the report", 0)))

    def _retrain(self, recipe: str | None, decisions: Decisions) -> dict[str, Any]:
        if self.model and not recipe:
            trainer = Trainer.of(self.model)
        else:
            trainer = first_trainer(self.run, load_recipe(recipe or "default"))
        new = retrain(self.run, decisions, trainer, self._progress)
        self.calls = Calls(self._galleries(new.calls), new.model, new.report)
        return {}

    def _update(self, decisions: Decisions) -> dict[str, Any]:
        report = self.calls.report if len(teachable_cells(decisions)) else None
        cautions = []
        if report and report["event"] != _id_of(decisions.last):
            # Or a label that was undone or renamed would live on in the model's calls.
            self._retrain(report.get("recipe"), decisions)
            report = self.calls.report or report
            cautions = ["The model was retrained on your present labels."]
        lasting = (*report["too_few"], *report["taken_over"]) if report else ()
        model = self.calls.model if report else self.model or self.run.model()
        self._progress("Reading the images", 0)
        listener.set(self._update_progress)
        result = update_run(self.run, model, bool(report), lasting)
        self._reopen(report)
        failures = [f"Row {row} {text}" for row, text in result.failed[["row", "status"]].values]
        return {
            "summary": result.summary,
            "warnings": [*cautions, *lasting, *failures[:3]],
        }

    def _reopen(self, report: dict[str, Any] | None) -> None:
        run, places = FinishedRun(self.run.path, self.run.input), ["fingerprint", "x", "y"]
        # Open pages know cells by their indices, so these must not come to mean other cells.
        if not run.cells[places].equals(self.run.cells[places]):
            self.notices.append("The updated run has other cells. Start `protloc review` again.")
            return
        self.run = self.labelling.run = self.thumbnails.run = run
        model = self.calls.model if report else self.model
        self.calls = Calls(self._galleries(self._own_calls()), model, report)

    def version(self, decisions: Decisions) -> str:
        """It changes whenever an open page must be drawn again."""
        return f"{decisions.version} {self._n_jobs} {'doing' in self.job}"

    def _is_up_to_date(self, decisions: Decisions) -> bool:
        record, model = self.run.record, self.calls.model
        has_model = not self.calls.report or (model and model.sha256) == self.run.model_summary.get(
            "sha256"
        )
        return has_model and record.get("last_decision", 0) == _id_of(decisions.last)

    def state(self, decisions: Decisions) -> dict[str, Any]:
        """What the page shows around its gallery."""
        classes, calls = self.labelling.classes(), self.calls
        notices = list(self.notices)
        if decisions.elsewhere:
            notices.append(
                f"This run does not have {count_of(len(decisions.elsewhere), 'cell')} labelled "
                "earlier. Their labels are kept and exported, but not learned."
            )
        return {
            "title": self.run.path.name,
            "n_cells": len(self.run.cells),
            "n_labelled": len(decisions.labels),
            "classes": classes,
            "colours": list(
                (call_colours([*classes, UNKNOWN, NO_SIGNAL]) | {ARTEFACT: ARTEFACT_COLOUR}).items()
            ),
            **self._imaging,
            "run_model": self.model and self.model.name,
            "model": calls.model.name if calls.model else self.run.model_summary.get("name"),
            "has_prototypes": bool(calls.prototypes),
            "report": calls.report,
            "command": calls.report and self.run.locate_command(calls.report["file"]),
            "last": _describe_event(decisions.last),
            "undone": _describe_event(decisions.undone),
            "own_classes": [name for name in decisions.classes if name != ARTEFACT],
            "version": self.version(decisions),
            "first_version": self._first_version,
            "patterns": calls.galleries.patterns,
            "can_update": self.run.record["identity"]["command"] == "locate",
            "up_to_date": self._is_up_to_date(decisions),
            "job": self.job,
            "notices": notices,
        }

    def describe(self, indices: list[int], decisions: Decisions) -> list[dict[str, Any]]:
        calls, rows = self.calls, self.run.images.table
        own = self.run.cells.iloc[indices][["row", "nuclear_ratio", "compartment", "flags"]]
        table = own.join(
            calls.galleries.calls.iloc[indices][["predicted", "best_guess", "confidence"]]
        )
        described = []
        for index, cell in zip(
            indices, table.astype(object).where(table.notna(), None).to_dict("records"), strict=True
        ):
            prototype = calls.prototype(index) if cell["predicted"] != NO_SIGNAL else None
            facts = (
                rows[name].iat[cell["row"] - 1] for name in ("protein", "condition") if name in rows
            )
            described.append(
                cell
                | {
                    "index": index,
                    "origin": self.run.origin(index),
                    "sample": ", ".join(filter(None, facts)),
                    "labels": decisions.labels[index].split(";")
                    if index in decisions.labels
                    else [],
                    "picked": index in decisions.picked,
                    "prototype": prototype
                    and {
                        "label": prototype.label,
                        "origin": prototype.origin,
                        "drawn": bool(prototype.jpeg),
                    },
                }
            )
        return described


def _id_of(event: Event | None) -> int:
    return event.id if event else 0


def _describe_event(event: Event | None) -> dict[str, Any] | None:
    if event is None:
        return None
    return {"id": event.id, "kind": event.kind, "value": event.value, "n": len(event.places)}


def unrated_pair(decisions: Decisions) -> list[int]:
    """Two picked prototypes that have not been compared, or none."""
    pairs = combinations(sorted(decisions.picked), 2)
    return list(next((pair for pair in pairs if pair not in decisions.ratings), ()))
