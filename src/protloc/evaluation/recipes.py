"""Recipes against each other on the same folds, and one recipe against less training data."""

from typing import Any

import numpy as np

from protloc.core.errors import InputError
from protloc.core.locations import format_label_set
from protloc.evaluation.folds import ALWAYS_TRAINS
from protloc.evaluation.validation import Validation, cross_validate
from protloc.model.recipe import Recipe
from protloc.stats.metrics import bayesian_significance, paired_difference

#: Shares of all images that train. From 0.6 on they are those of PLCNN's Table 4.
TRAINING_SHARES = (0.1, 0.3, 0.6, 0.7, 0.8)


def compare_recipes(validations: dict[str, Validation], seed: int) -> list[dict[str, Any]]:
    """A record for each recipe; all but the first are compared with the first, image by image."""
    first = next(iter(validations.values()))
    records, reference = [], first.correct()
    for name, validation in validations.items():
        record = {"recipe": name, **validation.scores(seed)}
        if validation is not first:
            correct = validation.correct()
            rows = reference.index.intersection(correct.index)
            pair = reference[rows].to_numpy(), correct[rows].to_numpy()
            difference, low, high = paired_difference(*pair, first.split.groups[rows], seed)
            record["difference"], record["difference_interval"] = difference, [low, high]
            record["significance"] = bayesian_significance(pair[0].sum(), pair[1].sum(), len(rows))
        records.append(record)
    return records


def learning_curve_of(validation: Validation, recipe: Recipe, seed: int) -> list[dict[str, Any]]:
    """The same folds tested again, after training on fewer whole groups."""
    dataset, split = validation.dataset, validation.split
    folds = np.unique(split.folds[split.folds != ALWAYS_TRAINS])
    outside = np.mean([split.folds != fold for fold in folds], axis=0)
    order = _order_within_classes(validation, seed)
    points, seen = [], {len(order)}
    for share in TRAINING_SHARES:
        trains = order < share / outside.mean()
        if trains.sum() not in seen:
            seen.add(trains.sum())
            try:
                smaller = cross_validate(dataset, recipe, split, seed, trains)
            except InputError:
                continue  # So few groups cannot teach two classes in every fold.
            points.append({"share": float((outside * trains).mean()), **smaller.scores(seed)})
    return [*points, {"share": float(outside.mean()), **validation.scores(seed)}]


def _order_within_classes(validation: Validation, seed: int) -> np.ndarray:
    """For each row, its group's random place among its class's, from 0 to 1. Two come first."""
    sets = np.array([format_label_set(labels) for labels in validation.dataset.labels])
    groups, rng = validation.split.groups, np.random.default_rng(seed)
    place = np.ones(groups.max() + 1)
    for name in np.unique(sets):
        own = rng.permutation(np.unique(groups[sets == name]))
        ranks = np.arange(len(own))
        place[own] = np.minimum(place[own], np.where(ranks < 2, 0, ranks / len(own)))
    return place[groups]
