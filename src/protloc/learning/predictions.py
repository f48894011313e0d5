"""A classifier's calls, for cells or for pools of cells."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from protloc.core.locations import UNKNOWN, format_label_set


@dataclass(frozen=True)
class Predictions:
    """One row for each cell, image or protein. Matrices have a column for each class."""

    classes: tuple[str, ...]
    probability: np.ndarray
    #: The scores that decision rules work on, positive for "has this label".
    signed: np.ndarray
    #: The closest known label set, as booleans.
    labels: np.ndarray
    #: The probability of that label set.
    confidence: np.ndarray
    novelty: np.ndarray
    unknown: np.ndarray
    #: The estimated share of the protein in each location, from multi-label models that can tell.
    shares: np.ndarray | None = None
    #: The training example behind each call, from learners that keep examples.
    prototype: np.ndarray | None = None
    #: The locations that cannot be ruled out, from models that can tell.
    candidates: np.ndarray | None = None
    #: For their pools of cells: the share of the cells that show each location.
    frequency: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.novelty)

    def _arrays(self) -> dict[str, np.ndarray]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray) -> "Predictions":
        taken: dict = {name: array[rows] for name, array in self._arrays().items()}
        return replace(self, **taken)

    @staticmethod
    def stack(parts: list["Predictions"]) -> "Predictions":
        """The rows of several predictions over the same classes."""
        names = set.intersection(*(set(part._arrays()) for part in parts))
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return Predictions(parts[0].classes, **arrays)

    def over(self, classes: tuple[str, ...]) -> "Predictions":
        """With a column for each of `classes`; those never trained on have probability 0."""

        def widen(matrix: np.ndarray, fill: float) -> np.ndarray:
            wide = np.full((len(self), len(classes)), fill, matrix.dtype)
            wide[:, [classes.index(name) for name in self.classes]] = matrix
            return wide

        return replace(
            self,
            classes=classes,
            probability=widen(self.probability, 0),
            signed=widen(self.signed, -1e3),
            labels=widen(self.labels, False),
            shares=None if self.shares is None else widen(self.shares, 0),
            candidates=None if self.candidates is None else widen(self.candidates, False),
            frequency=None if self.frequency is None else widen(self.frequency, 0),
        )

    def withhold(self, rows: np.ndarray) -> "Predictions":
        """With these rows unknown, and with no candidates."""
        kept = {name: self._arrays().get(name) for name in ("candidates", "frequency")}
        cleared: dict = {k: v * ~rows[:, None] for k, v in kept.items() if v is not None}
        return replace(self, unknown=self.unknown | rows, **cleared)

    def best_guesses(self) -> list[str]:
        names = np.array(self.classes, object)
        return [format_label_set(names[row]) for row in self.labels]


def call_columns(predictions: Predictions) -> dict[str, Any]:
    """The columns that a model adds to a table of cells, images or proteins."""
    guesses = np.array(predictions.best_guesses(), object)
    columns = {
        "predicted": np.where(predictions.unknown, UNKNOWN, guesses),
        "best_guess": guesses,
        "confidence": predictions.confidence.astype(float).round(4),
        "novelty": predictions.novelty.astype(float).round(4),
    }
    if predictions.candidates is not None:
        columns["candidates"] = _likeliest_first(predictions, predictions.candidates)
    matrices = predictions.probability, predictions.shares, predictions.frequency
    for prefix, matrix in zip(("score", "share", "frequency"), matrices, strict=True):
        if matrix is not None:
            for name, column in zip(predictions.classes, matrix.T, strict=True):
                columns[f"{prefix}_{name}"] = column.astype(float).round(4)
    if predictions.prototype is not None:
        columns["prototype"] = predictions.prototype
    return columns


def _likeliest_first(predictions: Predictions, chosen: np.ndarray) -> np.ndarray:
    order = np.argsort(-predictions.probability, axis=1, kind="stable")
    names = np.array(predictions.classes, object)[order]
    ranked = np.take_along_axis(chosen, order, axis=1)
    return np.array([";".join(row[own]) for row, own in zip(names, ranked, strict=True)], object)
