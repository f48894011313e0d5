"""Labelled cells, as a classifier learns from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from protloc.core.locations import LabelSet, format_label_set
from protloc.core.table import FeatureTable
from protloc.learning.base import Context


@dataclass(frozen=True)
class Examples:
    """One sample for each cell or altered copy of a cell. An empty label set means unlabelled."""

    features: FeatureTable
    labels: list[LabelSet]
    #: The content fingerprint of each sample's field of view, and the cell's x and y in it.
    images: np.ndarray
    positions: np.ndarray
    context: Context

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, samples: np.ndarray) -> "Examples":
        samples = np.arange(len(self))[samples]
        return Examples(
            self.features.take(samples),
            [self.labels[i] for i in samples],
            self.images[samples],
            self.positions[samples],
            self.context.take(samples),
        )

    def by_cell(self) -> "Examples":
        """With each cell, and its copies, as a group of its own."""
        places = np.column_stack([np.unique(self.images, return_inverse=True)[1], self.positions])
        groups = np.unique(places, axis=0, return_inverse=True)[1]
        return replace(self, context=replace(self.context, groups=groups))

    def classes(self) -> tuple[str, ...]:
        return classes_in(self.labels)

    def set_numbers(self) -> np.ndarray:
        """A number for each sample's label set, the same for equal sets."""
        return np.unique([format_label_set(s) for s in self.labels], return_inverse=True)[1]


def classes_in(labels: Iterable[LabelSet]) -> tuple[str, ...]:
    return tuple(sorted({name for label_set in set(labels) for name in label_set}))


def label_matrix(labels: list[LabelSet], classes: tuple[str, ...]) -> np.ndarray:
    """A boolean column for each class."""
    flat = [name in label_set for label_set in labels for name in classes]
    return np.array(flat, bool).reshape(len(labels), len(classes))


def most_trusted(truth: np.ndarray, tiers: np.ndarray) -> np.ndarray:
    """The samples of each label's best tier, since a label that tier 1 lacks has no better ones."""
    best = np.where(truth, tiers[:, None], np.inf).min(axis=0)
    return (truth & (tiers[:, None] == best)).any(axis=1)
