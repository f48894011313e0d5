"""The training set of a reviewed folder."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from protloc.core.errors import InputError
from protloc.core.locations import ARTEFACT, NO_SIGNAL, LabelSet, format_label_set, label_key
from protloc.core.table import FeatureTable
from protloc.core.text import count_of
from protloc.learning.base import Context
from protloc.learning.corrected import FULL_WEIGHT
from protloc.learning.examples import Examples
from protloc.model.model import Model
from protloc.model.portraits import Portrait, cell_thumbnail
from protloc.model.recipe import Recipe
from protloc.model.training import Trainer, TrainingSet
from protloc.pipeline.planning import survey
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.features import run_features
from protloc.runs.labels.labelling import Decisions
from protloc.stats.splits import link_groups


@dataclass(frozen=True)
class ReviewedCells:
    training_set: TrainingSet
    #: Each example's index among the run's cells.
    indices: np.ndarray
    #: Whether the examples' groups hold whole proteins, and not only whole images.
    by_protein: bool
    #: Why labelled cells could not be measured, by row.
    problems: dict[int, str]
    warnings: tuple[str, ...]


def first_trainer(run: FinishedRun, recipe: Recipe) -> Trainer:
    """For a model that knows nothing but this run's labels."""
    imaging = survey(run.sheet, run.settings, recipe.features)
    return Trainer(recipe, imaging, run.settings.read.unmixing)


def teachable_cells(decisions: Decisions) -> np.ndarray:
    """Artefacts share no pattern, so a model that was taught them would drop good cells."""
    return np.array(sorted(i for i, text in decisions.labels.items() if text != ARTEFACT), int)


def describe_teaching(training_set: TrainingSet, model: Model) -> tuple[str, list[str]]:
    """The classes that the model learned, with their cells; and what each of the others needs.

    A class is not learned if the model gives it to fewer than half of its own cells.
    """
    examples = training_set.examples
    examples = examples.take(np.flatnonzero(~examples.context.copies))
    calls = model.classifier.predict(examples.features)
    named = dict(zip(calls.classes, (calls.labels & ~calls.unknown[:, None]).T, strict=True))
    learned, too_few = [], []
    for name in examples.classes():
        own = np.array([name in labels for labels in examples.labels])
        count, called = int(own.sum()), int((own & named.get(name, False)).sum())
        if 2 * called >= count:
            learned.append(f"{name} ({count})")
            continue
        more = f"at least {FULL_WEIGHT - count} more" if count < FULL_WEIGHT else "more"
        too_few.append(
            f"{name} is not learned yet: the new model calls {called} of your "
            f"{count_of(count, 'cell')} so. Label {more}, from several images."
        )
    return ", ".join(learned), too_few


def reviewed_cells(run: FinishedRun, decisions: Decisions, trainer: Trainer) -> ReviewedCells:
    """The labelled cells that have signal, measured as the trainer needs."""
    labelled = teachable_cells(decisions)
    dark = (run.cells["compartment"].iloc[labelled] == NO_SIGNAL).to_numpy()
    warnings = _left_out(int(dark.sum()), len(decisions.elsewhere))
    if skipped := len(decisions.labels) - len(labelled):
        artefacts = count_of(skipped, "artefact")
        warnings.append(f"Left out of the results, and not taught: {artefacts}.")
    if dark.all():
        fix = " ".join(warnings) or "Sort some cells into classes with `protloc review` first."
        raise InputError("There is no labelled cell to learn from", fix, run.path)
    batches = list(run_features(run, trainer, labelled[~dark]))
    failed = [batch for batch in batches if batch.problem]
    if len(failed) == len(batches):
        raise InputError(f"No labelled cell could be measured. {failed[0].problem}")
    if failed:
        lost = count_of(sum(len(batch.indices) for batch in failed), "labelled cell")
        warnings.append(
            f"Left out, because they could not be measured: {lost}. {failed[0].problem}"
        )
    indices = np.concatenate([batch.indices for batch in batches if batch.features])
    features = FeatureTable.stack([batch.features for batch in batches if batch.features])
    labels = trainer.parse_labels([decisions.labels[index] for index in indices])
    images = run.cells["fingerprint"].iloc[indices].to_numpy(str)
    groups, by_protein = _groups(run, indices, labels)
    context = _context(decisions, indices, groups, features.names)
    examples = Examples(
        features, labels, images, run.cells[["x", "y"]].to_numpy()[indices], context
    )
    named = zip(images.tolist(), run.of_rows("protein")[indices], strict=True)
    training_set = TrainingSet(examples, dict(named))
    if trainer.shows_prototypes:
        training_set = replace(training_set, portraits=_portraits(run, indices, labels))
    elif decisions.picked or decisions.ratings:
        warnings.append("Picked prototypes and rated pairs count only in a `prototypes` model.")
    problems = {int(run.cells["row"].iat[batch.indices[0]]): batch.problem for batch in failed}
    return ReviewedCells(training_set, indices, by_protein, problems, tuple(warnings))


def _left_out(n_dark: int, n_elsewhere: int) -> list[str]:
    reasons = {"they have no signal": n_dark, "this run does not have them": n_elsewhere}
    return [
        f"Left out, because {reason}: {count_of(count, 'labelled cell')}."
        for reason, count in reasons.items()
        if count
    ]


def _groups(
    run: FinishedRun, indices: np.ndarray, labels: list[LabelSet]
) -> tuple[np.ndarray, bool]:
    """Whole proteins, or wells, or images: the widest that leaves no more classes untestable.

    A row is never cut, because its time points show the same cells.
    """

    def keys(*columns: str) -> list[tuple[int, tuple[str, ...]]]:
        texts = zip(*(run.of_rows(name)[indices] for name in columns), strict=True)
        return [(i, (*columns, *map(label_key, text))) for i, text in enumerate(texts) if text[0]]

    def testable(groups: np.ndarray) -> pd.Series:
        return pd.Series(groups).groupby([format_label_set(each) for each in labels]).nunique() > 1

    images = keys("row") + keys("group")
    by_image = link_groups(len(indices), images)
    for wider, by_protein in ((keys("protein"), True), (keys("well", "plate"), False)):
        groups = link_groups(len(indices), images + wider)
        if len(wider) == len(indices) and testable(groups).equals(testable(by_image)):
            return groups, by_protein
    return by_image, False


def _context(
    decisions: Decisions, indices: np.ndarray, groups: np.ndarray, names: tuple[str, ...]
) -> Context:
    number = {index: i for i, index in enumerate(indices.tolist())}
    ratings = [
        (number[a], number[b], value)
        for (a, b), value in decisions.ratings.items()
        if a in number and b in number
    ]
    return Context(
        groups,
        names,
        np.ones(len(indices), int),
        np.zeros(len(indices), bool),
        np.isin(indices, list(decisions.picked)),
        np.array(ratings, float).reshape(-1, 3),
    )


def _portraits(
    run: FinishedRun, indices: np.ndarray, labels: list[LabelSet]
) -> tuple[Portrait, ...]:
    """Stored features can outlive their images: such a cell is learned without a thumbnail."""
    thumbnails: dict[int, bytes] = {}
    for _, own in pd.Series(indices).groupby(run.field_numbers[indices]):
        try:
            field, cells, ids = run.field(own.iat[0])
        except InputError:
            continue
        thumbnails |= {n: cell_thumbnail(field, cells, ids[n]) for n in own if n in ids}
    return tuple(
        Portrait(format_label_set(names), run.origin(index), thumbnails.get(index, b""))
        for index, names in zip(indices, labels, strict=True)
    )
