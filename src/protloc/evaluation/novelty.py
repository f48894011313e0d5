"""The experiment of Tscherepanow et al. 2008: hide a class, see it flagged, then learn it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from protloc.core.errors import InputError
from protloc.core.locations import UNKNOWN, format_label_set
from protloc.core.progress import progress
from protloc.evaluation.folds import ALWAYS_TRAINS, Split
from protloc.evaluation.validation import call_rows
from protloc.learning.classifier import Classifier
from protloc.learning.teaching import learns_incrementally, update_classifier
from protloc.model.recipe import Recipe
from protloc.pipeline.dataset import Dataset

#: The paper's number. Further folds are merged, which keeps groups whole.
FOLDS = 5
#: The shares of known images flagged at which the curve is read off.
FALSE_ALARM_GRID = np.linspace(0, 1, 41)
SCORES = ("auroc", "new_flagged", "known_flagged", "old_before", "old_after", "new_after")


def novelty_experiment(dataset: Dataset, recipe: Recipe, split: Split, seed: int) -> dict[str, Any]:
    """For each class left out in turn, and as a mean over them: see `SCORES`."""
    classes = sorted(dataset.proteins_by_class)
    if len(classes) < 3:
        raise InputError(
            "--novelty leaves one location out and trains on the others, so it needs three",
            file=dataset.sheet.source,
        )
    ranks = np.searchsorted(np.unique(split.folds[split.folds != ALWAYS_TRAINS]), split.folds)
    folds = np.where(split.folds == ALWAYS_TRAINS, ALWAYS_TRAINS, ranks % FOLDS)
    by_class = {}
    for name in progress(classes, len(classes), "Leaving classes out"):
        trials = _trials(dataset, recipe, folds, name, seed)
        if len(trials) and 0 < trials["new"].mean() < 1:
            by_class[name] = _scores(trials)
    if not by_class:
        raise InputError("No location has enough images to be left out", file=dataset.sheet.source)
    mean = {key: float(np.mean([each[key] for each in by_class.values()])) for key in SCORES}
    return {"mean": mean, "by_class": by_class, "false_alarms": FALSE_ALARM_GRID.round(3).tolist()}


def _trials(
    dataset: Dataset, recipe: Recipe, folds: np.ndarray, hidden: str, seed: int
) -> pd.DataFrame:
    """A record for each held-out image, with its calls before and after `hidden` was taught.

    A learner that can do so takes the new cells once each with its parameters fixed, as in the
    paper and in `learn`. Any other is fitted again.
    """
    examples, row_of_sample = dataset.examples()
    new = np.array([hidden in labels for labels in dataset.labels])
    trusted = dataset.trusted()
    trials = []
    for fold in np.unique(folds[folds != ALWAYS_TRAINS]):
        is_old = ((folds != fold) & ~new)[row_of_sample]
        old = examples.take(is_old)
        if len(old.classes()) < 2:
            continue
        classifier = recipe.classifier(seed).fit(old)
        tested = np.flatnonzero((folds == fold) & trusted)
        before = _calls(dataset, tested, classifier)
        # As in the paper, the expert sees and labels only what was flagged.
        offered = _calls(dataset, np.flatnonzero((folds != fold) & new), classifier)
        is_taught = np.isin(row_of_sample, offered.index[offered["flagged"]])
        taught = examples.take(is_taught)
        refitted = len(taught) > 0 and not learns_incrementally(classifier, taught)
        if refitted:
            classifier = recipe.classifier(seed).fit(examples.take(is_old | is_taught))
        elif len(taught):
            classifier = update_classifier(classifier, taught)
        after = _calls(dataset, tested, classifier)["right"]
        trials.append(before.assign(new=new[before.index], right_after=after, refitted=refitted))
    return pd.concat(trials) if trials else pd.DataFrame()


def _calls(dataset: Dataset, rows: np.ndarray, classifier: Classifier) -> pd.DataFrame:
    calls = {
        row: call.image for row, call in call_rows(dataset, rows, classifier).items() if call.pooled
    }
    return pd.DataFrame(
        {
            "novelty": np.array([call["novelty"] for call in calls.values()], float),
            "flagged": np.array([call["predicted"] == UNKNOWN for call in calls.values()], bool),
            "right": np.array(
                [
                    call["best_guess"] == format_label_set(dataset.labels[row])
                    for row, call in calls.items()
                ],
                bool,
            ),
        },
        np.array(list(calls), int),
    )


def _scores(trials: pd.DataFrame) -> dict[str, Any]:
    new, known = trials[trials["new"]], trials[~trials["new"]]
    thresholds = np.quantile(known["novelty"], 1 - FALSE_ALARM_GRID)
    return {
        "n_new": len(new),
        "refitted": bool(trials["refitted"].any()),
        "auroc": float(roc_auc_score(trials["new"], trials["novelty"])),
        "new_flagged": float(new["flagged"].mean()),
        "known_flagged": float(known["flagged"].mean()),
        "old_before": float(known["right"].mean()),
        "old_after": float(known["right_after"].mean()),
        "new_after": float(new["right_after"].mean()),
        "new_flagged_by_false_alarms": [
            round(float((new["novelty"] > t).mean()), 4) for t in thresholds
        ],
    }
