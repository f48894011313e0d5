"""How alike a model's prototypes are, pair by pair (Perner, section 7.2)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protloc.core.files import atomic_path
from protloc.io.rendering import data_uri
from protloc.learning.prototypes import Prototypes
from protloc.learning.reduction import medoids_by_distance
from protloc.learning.tuning import subsample
from protloc.model.model import Model
from protloc.model.portraits import Portrait
from protloc.report.page import templates

#: As many columns as fit the page. Every class has at least one.
MAX_SHOWN = 20
CLOSEST_PAIRS = 6


@dataclass(frozen=True)
class Similarities:
    n_prototypes: int
    #: The prototypes that stand for all, sorted by class, and their pairwise distances.
    shown: list[Portrait]
    distances: np.ndarray
    #: Each class's number of prototypes, and the mean distances of all pairs by class. That within
    #: a class of one prototype is NaN.
    counts: dict[str, int]
    class_distances: np.ndarray
    #: The nearest prototypes of two classes, for the pairs of classes that come closest.
    closest: list[tuple[Portrait, Portrait, float]]

    @property
    def pair_distances(self) -> np.ndarray:
        """`distances`, without each prototype's to itself."""
        return self.distances[np.triu_indices(len(self.shown), 1)]


def prototype_similarities(model: Model | None) -> Similarities | None:
    """None unless the model has prototypes, and their thumbnails."""
    if model is None or not model.portraits:
        return None
    learner, by_number = model.classifier.learner_, model.prototypes()
    if not isinstance(learner, Prototypes):
        return None
    numbers = model.classifier.lines_[learner.prototype_samples()]
    return summarise([by_number[number] for number in numbers], learner.pairwise_distances())


def summarise(portraits: list[Portrait], distances: np.ndarray) -> Similarities:
    names, classes = np.unique([each.label for each in portraits], return_inverse=True)
    members = [np.flatnonzero(classes == number) for number in range(len(names))]
    shown: list[int] = []
    for own, count in zip(
        members, np.bincount(classes[subsample(classes, MAX_SHOWN)]), strict=True
    ):
        within = distances[np.ix_(own, own)]
        shown += own[medoids_by_distance(within, np.zeros(len(own), bool), count)].tolist()
    means, closest = np.full((len(names), len(names)), np.nan), []
    for i, j in zip(*np.triu_indices(len(names)), strict=True):
        block = distances[np.ix_(members[i], members[j])]
        if n_pairs := block.size - len(block) * (i == j):
            means[i, j] = means[j, i] = block.sum() / n_pairs
        if i != j:
            row, column = np.unravel_index(block.argmin(), block.shape)
            closest.append((portraits[members[i][row]], portraits[members[j][column]], block.min()))
    return Similarities(
        len(portraits),
        [portraits[each] for each in shown],
        distances[np.ix_(shown, shown)],
        dict(zip(names.tolist(), map(len, members), strict=True)),
        means,
        sorted(closest, key=lambda pair: pair[2])[:CLOSEST_PAIRS],
    )


def write_similarities(model: Model, path: Path) -> Path | None:
    """Write a page beside the model's file, if it has prototypes."""
    if (similarities := prototype_similarities(model)) is None:
        return None
    template = templates().get_template("prototypes.html")
    page = template.render(name=path.name, similarities=similarities, data_uri=data_uri)
    path = path.with_name(f"{path.name}.prototypes.html")
    with atomic_path(path) as partial:
        partial.write_text(page, "utf-8")
    return path
