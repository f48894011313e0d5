"""How much of a change could be brightness alone.

No measure depends on gain. But a dimmer protein has more noise and more haze for its signal, and a
brighter one may saturate; that alters texture, scores and the nuclear ratio. So some fields of one
side are spoiled to match the other, and measured again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from protloc.core.field import Image
from protloc.io.sheet import Sheet
from protloc.learning.classifier import Classifier
from protloc.report.galleries import FIELD
from protloc.stats.changes import CANDIDATE, RATIO, SCORES, Allowance, Experiment
from protloc.stats.comparisons import cells_of
from protloc.stats.effects import PROFILE
from protloc.workflows.executor import progress
from protloc.workflows.featuring import field_features
from protloc.workflows.measuring import Plan, segment_row
from protloc.workflows.segmenting import Segmented

#: In log2 units. Less than this is the ordinary scatter between wells.
NOTABLE = 0.15
_ENOUGH_CELLS, _MOST_FIELDS = 40, 12
# Unspecific signal in the cell, as a share of the brighter side's mean; and its upper limit.
_HAZE, _MOST_HAZE = 0.03, 0.3
# Real noise and haze are not exactly those that are added.
_SAFETY = 1.5

Shifts = dict[str, np.ndarray]


@dataclass(frozen=True)
class BrightnessProbe:
    sheet: Sheet
    plan: Plan
    classifier: Classifier | None
    experiment: Experiment
    #: The cells that count, with the design's columns.
    cells: pd.DataFrame
    seed: int

    def allowances(self, effects: pd.DataFrame) -> dict[tuple[str, str], Allowance]:
        """For each protein and condition that could be a hit, and differs in brightness."""
        size = effects["brightness"].abs()
        suspects = effects.assign(size=size)[(effects["p"] <= 0.05) & (size > NOTABLE)]
        levels = suspects.sort_values("size", ascending=False).drop_duplicates(CANDIDATE)
        return {
            (level["protein"], level["condition"]): self._allowance(level)
            for level in progress(levels.to_dict("records"), len(levels), "Checking brightness")
        }

    def _allowance(self, level: dict) -> Allowance:
        dim, bright = cells_of(self.cells, level, self.experiment.control)
        if level["brightness"] < 0:
            dim, bright = bright, dim
        factor = 2 ** level["size"]
        noise = np.median([_noise(each) / _signal(own) for each, own in self._sample(dim)])
        rng = np.random.default_rng(self.seed)
        spoil = partial(_dimmed, noise=noise, factor=factor, rng=rng)
        shifts = self._shifts(level["protein"], bright, spoil)
        if (saturated := bright["flags"].str.contains("saturated")).any():
            ceiling = np.median(
                [_peak(each) / _signal(own) for each, own in self._sample(bright[saturated])]
            )
            clipped = self._shifts(level["protein"], dim, partial(_clipped, ceiling=ceiling))
            shifts = {kind: shifts[kind] + clipped[kind] for kind in shifts}
        return Allowance(level["size"], shifts)

    def _sample(self, cells: pd.DataFrame) -> Iterator[tuple[Segmented, pd.DataFrame]]:
        """Some of the cells' fields, from as many replicates as may be, each with its cells."""
        fields = cells.drop_duplicates(FIELD)
        turns = fields.groupby(["plate", "replicate"]).cumcount().to_numpy()
        by_field, taken = cells.groupby(FIELD), 0
        for row, series, frame in fields[FIELD].to_numpy()[turns.argsort(kind="stable")][
            :_MOST_FIELDS
        ]:
            own = by_field.get_group((row, series, frame))
            for each in segment_row(self.sheet.row(row), self.plan):
                if (each.field.series + 1, each.field.frame + 1) == (series, frame):
                    yield each, own
                    break
            if (taken := taken + len(own)) >= _ENOUGH_CELLS:
                return

    def _shifts(
        self, protein: str, cells: pd.DataFrame, spoil: Callable[[Segmented, float], Image]
    ) -> Shifts:
        """An upper bound on the mean change of each measure when these cells are spoiled."""
        differences: dict[str, list[np.ndarray]] = {kind: [] for kind in self.experiment.kinds}
        for before, own in self._sample(cells):
            channels = {**before.field.channels, "protein": spoil(before, _signal(own))}
            # Cells are found anew, since their outlines may follow the protein.
            after = Segmented(replace(before.field, channels=channels), before.unit)
            if len(after.table):
                old, new = (self._measures(protein, each, own) for each in (before, after))
                for kind, found in differences.items():
                    found.append(new[kind] - old[kind])
        return {kind: _upper_bound(found) for kind, found in differences.items()}

    def _measures(self, protein: str, segmented: Segmented, cells: pd.DataFrame) -> Shifts:
        """Of the field's cells that are nearest to `cells`."""
        nearest = KDTree(segmented.table[["x", "y"]]).query(cells[["x", "y"]])[1]
        measures = {RATIO: segmented.table[[RATIO]].to_numpy(float)[nearest]}
        if self.plan.imaging:
            features = field_features(segmented, self.plan.features, self.plan.imaging).take(
                nearest
            )
            measures[PROFILE] = self.experiment.scaled(protein, features.values)
            if self.classifier:
                measures[SCORES] = self.classifier.predict(features).probability
        return measures


def _signal(cells: pd.DataFrame) -> float:
    return max(float(cells["intensity"].mean()), 1e-30)


def _noise(segmented: Segmented) -> float:
    """The standard deviation of pixel noise in cells, from the finest diagonal detail."""
    image = segmented.field.channels["protein"]
    detail = np.diff(np.diff(image, axis=0), axis=1)[segmented.cells.labels[1:, 1:] > 0] / 2
    return float(np.sqrt(np.pi / 2) * np.abs(detail).sum() / max(len(detail), 1))


def _peak(segmented: Segmented) -> float:
    return float(segmented.clean.channels["protein"].max())


def _dimmed(
    segmented: Segmented, signal: float, noise: float, factor: float, rng: np.random.Generator
) -> Image:
    """The protein as it would look `factor` times dimmer, with `noise` for each unit of signal."""
    image = segmented.field.channels["protein"]
    missing = np.sqrt(max((noise * signal) ** 2 - _noise(segmented) ** 2, 0))
    haze = signal * min(_HAZE * (factor - 1), _MOST_HAZE) * (segmented.cells.labels > 0)
    return (image + haze + rng.normal(0, missing, image.shape)).astype(np.float32)


def _clipped(segmented: Segmented, signal: float, ceiling: float) -> Image:
    """The protein as it would look if it saturated at `ceiling` times its signal."""
    excess = np.maximum(segmented.clean.channels["protein"] - ceiling * signal, 0)
    return (segmented.field.channels["protein"] - excess).astype(np.float32)


def _upper_bound(differences: list[np.ndarray]) -> np.ndarray:
    """Infinite if the spoiled cells could not be measured at all."""
    if not differences:
        return np.array(np.inf)
    table = pd.DataFrame(np.concatenate(differences))
    return (_SAFETY * table.mean().abs() + 2 * table.sem().fillna(0)).fillna(np.inf).to_numpy()
