"""Out-of-fold calls, and their score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.errors import InputError, SetupError
from protloc.core.locations import NO_SIGNAL, UNKNOWN, LabelSet, format_label_set
from protloc.core.progress import progress
from protloc.core.table import FeatureTable
from protloc.evaluation.folds import ALWAYS_TRAINS, Split
from protloc.learning.classifier import Classifier
from protloc.learning.examples import classes_in, label_matrix
from protloc.model.recipe import Recipe
from protloc.pipeline.calls import RowCall, call_row
from protloc.pipeline.dataset import Dataset
from protloc.stats.metrics import accuracies, confusion, intervals, per_class
from protloc.stats.multilabel import multilabel_metrics


@dataclass(frozen=True)
class Validation:
    dataset: Dataset
    split: Split
    #: For each row of the sheet. Rows that were never held out have no location.
    calls: list[RowCall]
    #: The last fold's classifier, for showing how training went.
    classifier: Classifier

    @property
    def classes(self) -> tuple[str, ...]:
        return classes_in(self.dataset.labels)

    def scored_rows(self) -> np.ndarray:
        """The held-out rows that have cells and a label, in its most trusted tier."""
        called = np.array([bool(call.image.get("best_guess")) for call in self.calls])
        return np.flatnonzero(called & self.dataset.trusted())

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """The scored rows' true and guessed labels."""
        truth, guessed = self._label_sets()
        return label_matrix(truth, self.classes), label_matrix(guessed, self.classes)

    def _label_sets(self) -> tuple[list[LabelSet], list[LabelSet]]:
        rows = self.scored_rows()
        guessed = [frozenset(self.calls[row].image["best_guess"].split(";")) for row in rows]
        return [self.dataset.labels[row] for row in rows], guessed

    def correct(self) -> pd.Series:
        """Whether each scored row's whole label set was guessed, by its index in the sheet."""
        truth, guessed = self.matrices()
        return pd.Series((truth == guessed).all(axis=1), self.scored_rows())

    def scores(self, seed: int = 0) -> dict[str, Any]:
        """Accuracies of `best_guess`, so that an image called unknown is still scored."""
        rows = self.scored_rows()
        truth, guessed = self.matrices()
        bounds = intervals(truth, guessed, self.split.groups[rows], seed)
        return {**accuracies(truth, guessed), "intervals": bounds, "n_images": len(rows)}

    def metrics(self, seed: int = 0) -> dict[str, Any]:
        """`scores`, with the details."""
        rows = self.scored_rows()
        truth, guessed = self.matrices()
        scores = self.scores(seed)
        answers = np.array([self.calls[row].image["predicted"] for row in rows])
        answered = ~np.isin(answers, [UNKNOWN, NO_SIGNAL])
        right = self.correct().to_numpy()
        metrics = {
            **scores,
            "subset_accuracy": scores["accuracy"],
            "split": self.split.kind,
            "n_folds": len(np.unique(self.split.folds[rows])),
            "n_groups": len(np.unique(self.split.groups[rows])),
            "answered": float(answered.mean()),
            "accuracy_when_answered": float(right[answered].mean()) if answered.any() else None,
            "per_class": per_class(truth, guessed, self.classes),
            "confusion": confusion(
                *([format_label_set(s) for s in sets] for sets in self._label_sets())
            ),
        }
        if (truth.sum(axis=1) > 1).any():
            images = [self.calls[row].image for row in rows]
            signed = np.array(
                [[image.get(f"score_{c}", 0.0) for c in self.classes] for image in images]
            )
            metrics["multilabel"] = multilabel_metrics(truth, guessed, signed, self.classes)
        return metrics


def cross_validate(
    dataset: Dataset, recipe: Recipe, split: Split, seed: int = 0, trains: np.ndarray | None = None
) -> Validation:
    """Call each row with a classifier that saw nothing of its fold.

    `trains` says which rows may be trained on, if not all.
    """
    examples, row_of_sample = dataset.examples()
    if trains is not None:
        examples, row_of_sample = (
            examples.take(trains[row_of_sample]),
            row_of_sample[trains[row_of_sample]],
        )
    calls: dict[int, RowCall] = {}
    folds = np.unique(split.folds[split.folds != ALWAYS_TRAINS])
    for fold in progress(folds, len(folds), "Testing folds"):
        try:
            classifier = recipe.classifier(seed).fit(
                examples.take(split.folds[row_of_sample] != fold)
            )
        except SetupError:
            raise
        except InputError as error:
            cause = f"With one fold held out, too little is left. {error.cause}"
            raise InputError(
                cause, "Each location needs images in two or more folds.", dataset.sheet.source
            ) from None
        calls |= call_rows(dataset, np.flatnonzero(split.folds == fold), classifier)
    every = [calls.get(index) or call_row(row) for index, row in enumerate(dataset.rows)]
    validation = Validation(dataset, split, every, classifier)
    if len(validation.scored_rows()) == 0:
        raise InputError(
            "No held-out row has both cells and a trusted location", file=dataset.sheet.source
        )
    return validation


def call_rows(dataset: Dataset, rows: np.ndarray, classifier: Classifier) -> dict[int, RowCall]:
    """The calls of those of `rows` that have cells, predicted in one batch."""
    tables = {row: table for row in rows if (table := dataset.rows[row].features)}
    if not tables:
        return {}
    predictions = classifier.predict(FeatureTable.stack(list(tables.values())))
    ends = np.cumsum([len(table) for table in tables.values()])
    indices = np.split(np.arange(len(predictions)), ends[:-1])
    return {
        row: call_row(dataset.rows[row], classifier, predictions.take(own))
        for row, own in zip(tables, indices, strict=True)
    }
