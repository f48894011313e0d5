"""Calls on held-out cells: they set the thresholds, and give the figures that the model states."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from training.starter.decoys import DECOYS, PREFIX
from training.starter.fitting import fit
from training.starter.measuring import Sample
from training.starter.sources import FOLDS

#: The share of calls that must be right, where real stains of the model's locations, patterns
#: that it has decoys for, and patterns that it has never seen come in these proportions.
PRECISION = 0.88
MIX = {"stain": 0.6, "decoy": 0.25, "unseen": 0.15}
#: The share of cells of its locations that are set aside as too far from every example. Cells
#: from other microscopes lie farther out, so many more of those are.
FALSE_ALARMS = 0.001


@dataclass(frozen=True)
class Thresholds:
    min_confidence: float
    reach: float

    def named(self, calls: pd.DataFrame) -> pd.Series:
        """Which calls are not unknown."""
        sure = calls["confidence"] >= self.min_confidence
        return sure & (calls["distance"] <= self.reach) & ~calls["as_decoy"]


def held_out_calls(sample: Sample, seed: int) -> pd.DataFrame:
    """Each cell's call by a model that saw neither its fold nor a share of the decoys.

    `kind` is a key of `MIX`, or `drawn` for a drawing of one of the model's locations.
    """
    folds, label = [], sample.cells["label"]
    for fold in range(FOLDS):
        held = sample.cells["fold"] == fold
        unseen = label.isin([decoy.label for decoy in DECOYS[fold::FOLDS]])
        classifier = fit(sample.take(~held & ~unseen), 1, seed)[0]
        calls = classifier.predict(sample.features)
        kind = np.select(
            [unseen, label.str.startswith(PREFIX), sample.cells["real"]],
            ["unseen", "decoy", "stain"],
            "drawn",
        )
        table = sample.cells.assign(
            kind=kind,
            guess=calls.best_guesses(),
            confidence=calls.confidence,
            distance=classifier.learner_.scores(sample.features.values).novelty,
            as_decoy=calls.unknown,
        )
        folds.append(table[held])
    table = pd.concat(folds)
    return table.assign(right=table["guess"] == table["label"])


def choose_thresholds(calls: pd.DataFrame) -> Thresholds:
    """The least confidence that reaches `PRECISION`."""
    reach = float(
        calls["distance"][calls["kind"].isin(["stain", "drawn"])].quantile(1 - FALSE_ALARMS)
    )
    weights = calls["kind"].map(pd.Series(MIX) / calls["kind"].value_counts()).fillna(0)
    for percent in range(50, 96):
        thresholds = Thresholds(percent / 100, round(reach, 2))
        named = weights * thresholds.named(calls)
        if named[calls["right"]].sum() >= PRECISION * named.sum():
            break
    return thresholds
