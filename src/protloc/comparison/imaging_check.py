"""How much of a change could be the imaging alone.

No measure depends on gain. But noise, haze, focus and saturation alter texture, scores and the
nuclear ratio. So some fields of one side are spoiled to match the other, and measured again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from protloc.comparison.degradation import Degradation, Sample, clipping_trial, trials
from protloc.core.cells import FIELD
from protloc.core.progress import progress
from protloc.io.sheets.sheet import Row
from protloc.learning.classifier import Classifier
from protloc.pipeline.features import field_features
from protloc.pipeline.rows import Plan, segment_row
from protloc.pipeline.segmented import Segmented
from protloc.stats.changes import (
    CANDIDATE,
    RATIO,
    SCORES,
    Allowance,
    Experiment,
    find_changes,
    level_effects,
)
from protloc.stats.comparisons import cells_of
from protloc.stats.effects import PROFILE
from protloc.stats.replicates import LEVEL

# An allowance only raises p-values, so what is far from being a hit needs none.
_NEAR_HIT = 0.2
_ENOUGH_CELLS, _ENOUGH_PIXELS = 40, 3e7
# Real noise, haze and blur are not exactly those that are added.
_SAFETY = 1.5


@dataclass(frozen=True)
class ImagingCheck:
    rows: Sequence[Row]
    plan: Plan
    #: By protein; empty without a model.
    classifiers: Mapping[str, Classifier]
    experiment: Experiment
    #: The cells that count, with the design's columns.
    cells: pd.DataFrame
    seed: int

    def level_effects(self) -> pd.DataFrame:
        """The experiment's effects, each tested for what exceeds the differences in imaging."""
        effects = level_effects(self.experiment)
        allowances = self._allowances(effects)
        return level_effects(self.experiment, allowances) if allowances else effects

    def _allowances(self, effects: pd.DataFrame) -> dict[tuple[str, str], Allowance]:
        levels = _suspects(effects).to_dict("records")
        found: dict[tuple[str, str], list[Allowance]] = {}
        for level in progress(levels, len(levels), "Checking noise and focus"):
            found.setdefault((level["protein"], level["condition"]), []).append(
                self._allowance(level)
            )
        return {key: self._joined(np.maximum, each) for key, each in found.items()}

    def _joined(self, how: np.ufunc, parts: Sequence[Allowance]) -> Allowance:
        return {kind: reduce(how, (each[kind] for each in parts)) for kind in self.experiment.kinds}

    def _allowance(self, level: dict) -> Allowance:
        dim, bright = cells_of(self.cells, level, self.experiment.control)
        if level["brightness"] < 0:
            dim, bright = bright, dim
        dim_fields, bright_fields = self._sample(dim), self._sample(bright)
        rng, factor = np.random.default_rng(self.seed), 2 ** abs(level["brightness"])
        planned = list(trials(dim_fields, bright_fields, factor, rng))
        if (saturated := bright["flags"].str.contains("saturated")).any():
            planned.append(clipping_trial(dim_fields, self._sample(bright[saturated]), factor))
        elif (saturated := dim["flags"].str.contains("saturated")).any():
            planned.append(clipping_trial(bright_fields, self._sample(dim[saturated]), 1 / factor))
        return self._joined(np.add, [self._shifts(level["protein"], *each) for each in planned])

    def _sample(self, cells: pd.DataFrame) -> Sample:
        """Some of the cells' fields, from as many replicates as may be."""
        fields = cells.drop_duplicates(FIELD)
        turns = fields.groupby(["plate", "replicate"]).cumcount().to_numpy()
        by_field, sample = cells.groupby(FIELD), []
        for row, series, frame in fields[FIELD].to_numpy()[turns.argsort(kind="stable")]:
            for each in segment_row(self.rows[row - 1], self.plan):
                if (each.field.series + 1, each.field.frame + 1) == (series, frame):
                    sample.append((each, by_field.get_group((row, series, frame))))
                    break
            pixels = sum(each.cells.labels.size for each, _ in sample)
            if pixels >= _ENOUGH_PIXELS or sum(len(own) for _, own in sample) >= _ENOUGH_CELLS:
                break
        return sample

    def _shifts(self, protein: str, sample: Sample, degrade: Degradation) -> Allowance:
        """An upper bound on the mean change of each measure when these fields are spoiled."""
        differences: dict[str, list[np.ndarray]] = {kind: [] for kind in self.experiment.kinds}
        for before, own in sample:
            degraded = {role: image.astype(np.float32) for role, image in degrade(before).items()}
            channels = {**before.field.channels, **degraded}
            # Cells are found anew, since their outlines may follow the protein.
            after = self.plan.segmented(replace(before.field, channels=channels))
            if len(after.table):
                old, new = (self._measures(protein, each, own) for each in (before, after))
                for kind, found in differences.items():
                    found.append(new[kind] - old[kind])
        return {kind: _upper_bound(found) for kind, found in differences.items()}

    def _measures(
        self, protein: str, segmented: Segmented, cells: pd.DataFrame
    ) -> dict[str, np.ndarray]:
        """Of the field's cells that are nearest to `cells`."""
        nearest = KDTree(segmented.table[["x", "y"]]).query(cells[["x", "y"]])[1]
        measures = {RATIO: segmented.table[[RATIO]].to_numpy(float)[nearest]}
        if self.plan.imaging:
            features = field_features(segmented, self.plan.features, self.plan.imaging).take(
                nearest
            )
            measures[PROFILE] = self.experiment.scaled(protein, features.values)
            if self.classifiers:
                measures[SCORES] = self.classifiers[protein].predict(features).probability
        return measures


def _suspects(effects: pd.DataFrame) -> pd.DataFrame:
    """The levels to check, for each protein and condition that could be a hit.

    Of a series, they are the one whose profile, or else ratio, changed most, and the one whose
    brightness did.
    """
    near = find_changes(effects).query(f"q <= {_NEAR_HIT}")[CANDIDATE].drop_duplicates()
    lines = effects[effects["p"] <= _NEAR_HIT].merge(near)
    lines = lines.assign(
        rank=lines["kind"].map({PROFILE: 2, RATIO: 1, SCORES: 0}),
        change=lines["effect"].abs(),
        light=lines["brightness"].abs(),
    )
    picks = [
        lines.sort_values(keys, ascending=False).drop_duplicates(CANDIDATE)
        for keys in (["rank", "change"], ["light"])
    ]
    return pd.concat(picks).drop_duplicates(LEVEL)


def _upper_bound(differences: list[np.ndarray]) -> np.ndarray:
    """Infinite if the spoiled cells could not be measured at all."""
    if not differences:
        return np.array(np.inf)
    table = pd.DataFrame(np.concatenate(differences))
    return (_SAFETY * table.mean().abs() + 2 * table.sem().fillna(0)).fillna(np.inf).to_numpy()
