"""All that the page works on: a run, its labels, and the calls of its latest model."""

import logging
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from threading import Lock, Thread
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.colours import call_colours
from protloc.core.errors import InputError
from protloc.core.field import ROLES
from protloc.core.files import PathLike
from protloc.core.locations import ARTEFACT, NO_SIGNAL, UNKNOWN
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
from protloc.runs.labels.training_set import first_trainer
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
        self.labelling.decisions()  # A store that cannot be read stops the start, not the page.
        #: What the user must know throughout: labelling goes on without a model or an image.
        self.notices: list[str] = []
        self.model: Model | None = None
        try:
            self.model = run.model(model)
        except InputError as error:
            if model:
                raise
            self.notices.append(f"{error} Until then, retraining can use only your labels.")
        if self.model and self.model.sha256 != run.model_summary["sha256"]:
            self.notices.append(
                "An earlier starter model made these calls, and retraining builds on the present "
                "one. To see its calls first, run `protloc locate` into this folder again with "
                "--overwrite, which keeps the labels."
            )
        self._imaging = self._describe_imaging()
        if earlier := last_retrained(run):
            self.calls = Calls(self._galleries(earlier.calls), earlier.model, earlier.report)
        else:
            self.calls = Calls(self._galleries(self._own_calls()), self.model)
        #: What a retraining is `doing` and the share `done`, or the `error` that ended it.
        self.job: dict[str, Any] = {}
        self._retraining = Lock()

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
        return Galleries(self.run, calls, self.labelling.repeated)

    def start_retraining(self, recipe: str | None) -> None:
        """From the run's model, or with a recipe from the labels alone."""
        decisions = self.labelling.decisions()  # It can raise, so it comes before the lock.
        if not self._retraining.acquire(blocking=False):
            raise InputError("A retraining is already under way")
        self.job = {"doing": "Starting", "done": 0}
        Thread(target=self._retrain, args=(recipe, decisions), daemon=True).start()

    def _retrain(self, recipe: str | None, decisions: Decisions) -> None:
        def progress(doing: str, done: float) -> None:
            self.job = {"doing": doing, "done": done}

        outcome = {}
        try:
            if self.model and not recipe:
                trainer = Trainer.of(self.model)
            else:
                trainer = first_trainer(self.run, load_recipe(recipe or "default"))
            new = retrain(self.run, decisions, trainer, progress)
            self.calls = Calls(self._galleries(new.calls), new.model, new.report)
        except (InputError, OSError) as error:
            outcome = {"error": str(error)}
        except Exception as error:
            logging.getLogger(__name__).exception("Retraining failed")
            outcome = {"error": f"{type(error).__name__}: {error}"}
        self.job = outcome
        self._retraining.release()

    def state(self, decisions: Decisions) -> dict[str, Any]:
        """What the page shows around its gallery."""
        classes, last, calls = self.labelling.classes(), decisions.last, self.calls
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
            "last": last
            and {"id": last.id, "kind": last.kind, "value": last.value, "n": len(last.places)},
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


def unrated_pair(decisions: Decisions) -> list[int]:
    """Two picked prototypes that have not been compared, or none."""
    pairs = combinations(sorted(decisions.picked), 2)
    return list(next((pair for pair in pairs if pair not in decisions.ratings), ()))
