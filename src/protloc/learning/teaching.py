"""Adding newly labelled cells to what a classifier has learned."""

from copy import deepcopy
from dataclasses import replace
from typing import cast

import numpy as np

from protloc.core.table import FeatureTable
from protloc.learning.base import Context, IncrementalLearner
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.stats.splits import link_groups

#: Taught cells are repeated until they are as many as this share of a class's older examples,
#: but never so often that one wrong label could outweigh a class.
TAUGHT_SHARE = 0.5
MAX_REPEATS = 8


def find_superseded(old: Examples, new: Examples, reach: float) -> np.ndarray:
    """Which old samples, copies included, show a cell that is among the new ones.

    That is the nearest cell of the same image, if it lies within `reach` pixels.
    """
    found = np.zeros(len(old), bool)
    for image in np.intersect1d(old.images, new.images):
        samples = np.flatnonzero(old.images == image)
        offsets = old.positions[samples] - new.positions[new.images == image][:, None]
        distances = np.linalg.norm(offsets, axis=2)
        nearest = distances == distances.min(axis=1, keepdims=True)
        found[samples] = (nearest & (distances <= reach)).any(axis=0)
    return found


def join_examples(old: Examples, new: Examples) -> Examples:
    """The old samples, then the new. Groups of the two that share an image become one."""
    first, second = old.context, new.context
    images = np.concatenate([old.images, new.images])
    groups = np.concatenate([first.groups, second.groups + first.groups.max(initial=0) + 1])
    context = Context(
        link_groups(len(images), [*enumerate(groups.tolist()), *enumerate(images.tolist())]),
        first.names,
        np.concatenate([first.tiers, second.tiers]),
        np.concatenate([first.copies, second.copies]),
        np.concatenate([first.picked, second.picked]),
        np.concatenate([first.ratings, second.ratings + np.array([len(old), len(old), 0])]),
    )
    return Examples(
        FeatureTable.stack([old.features, new.features]),
        old.labels + new.labels,
        images,
        np.concatenate([old.positions, new.positions]),
        context,
    )


def oversample(examples: Examples, taught: np.ndarray) -> Examples:
    """All samples, then repeats of the taught ones, marked as copies so that none is scored.

    Repeating gives a sample more weight with any learner.
    """
    if taught.all():
        return examples
    sets = examples.set_numbers()
    older = np.bincount(sets[~taught], minlength=sets.max() + 1)
    wanted = TAUGHT_SHARE * np.where(older > 0, older, np.median(older[older > 0]))
    samples = np.flatnonzero(taught)
    times = np.clip(
        wanted[sets[samples]] // np.bincount(sets[samples])[sets[samples]], 1, MAX_REPEATS
    )
    longer = examples.take(np.r_[: len(examples), np.repeat(samples, times.astype(int) - 1)])
    repeat = np.arange(len(longer)) >= len(examples)
    context = replace(
        longer.context,
        copies=longer.context.copies | repeat,
        picked=longer.context.picked & ~repeat,
        ratings=examples.context.ratings,
    )
    return replace(longer, context=context)


def learns_incrementally(classifier: Classifier, new: Examples) -> bool:
    """Whether the learner can take these samples one at a time, with nothing fitted again."""
    learner = classifier.learner_
    has_new_class = not set(new.classes()) <= set(classifier.classes_)
    return (
        isinstance(learner, IncrementalLearner)
        and (learner.partial_fit_adds_classes or not has_new_class)
        and not classifier.multilabel_
        and all(len(labels) == 1 for labels in new.labels)
        and not new.context.picked.any()
        and len(new.context.ratings) == 0
    )


def update_classifier(classifier: Classifier, new: Examples) -> Classifier:
    """A copy after `partial_fit` on the new samples, which become the last of its `lines_`."""
    classifier = deepcopy(classifier)
    # New classes come last, because the learner knows the old ones by their numbers.
    classifier.classes_ = tuple(dict.fromkeys([*classifier.classes_, *new.classes()]))
    y = np.array([classifier.classes_.index(name) for (name,) in new.labels])
    cast(IncrementalLearner, classifier.learner_).partial_fit(classifier.inputs(new.features), y)
    following = classifier.lines_.max() + 1 + np.arange(len(new))
    classifier.lines_ = np.concatenate([classifier.lines_, following])
    return classifier
