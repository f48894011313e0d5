"""How much of a change could be brightness alone.

No measure depends on gain. But a dimmer protein has more noise and more haze for its signal, and a
brighter one may saturate; that alters texture, scores and the nuclear ratio. So some fields of one
side are spoiled to match the other, and measured again.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from protloc.core.field import Image, Mask
from protloc.core.progress import progress
from protloc.io.sheet import Row
from protloc.learning.classifier import Classifier
from protloc.report.galleries import FIELD
from protloc.segmentation.filters import blurred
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
from protloc.workflows.featuring import field_features
from protloc.workflows.measuring import Plan, segment_row
from protloc.workflows.segmenting import Segmented

# An allowance only raises p-values, so what is far from being a hit needs none.
_NEAR_HIT = 0.2
_NOTABLE = 0.05  # in log2 units
_ENOUGH_CELLS, _ENOUGH_PIXELS = 40, 3e7
_LEVELS = 10
# Pictures with this share of pure black are cells cut out, around which there is no noise.
_CUT_OUT = 0.05
# Unspecific signal in the cell, as a share of the brighter side's mean; and its upper limit.
_HAZE, _MOST_HAZE = 0.03, 0.3
# Real noise and haze are not exactly those that are added.
_SAFETY = 1.5

Shifts = dict[str, np.ndarray]
#: Fields, each with its cells that count.
Sample = list[tuple[Segmented, pd.DataFrame]]


@dataclass(frozen=True)
class BrightnessProbe:
    rows: Sequence[Row]
    plan: Plan
    #: By protein; empty without a model.
    classifiers: Mapping[str, Classifier]
    experiment: Experiment
    #: The cells that count, with the design's columns.
    cells: pd.DataFrame
    seed: int

    def level_effects(self) -> pd.DataFrame:
        """The experiment's effects, each tested for what exceeds brightness."""
        effects = level_effects(self.experiment)
        allowances = self._allowances(effects)
        return level_effects(self.experiment, allowances) if allowances else effects

    def _allowances(self, effects: pd.DataFrame) -> dict[tuple[str, str], Allowance]:
        """For each protein and condition that could be a hit, and differs in brightness."""
        near = find_changes(effects).query(f"q <= {_NEAR_HIT}")[CANDIDATE].drop_duplicates()
        suspects = effects.assign(size=effects["brightness"].abs()).merge(near)
        suspects = suspects[(suspects["p"] <= _NEAR_HIT) & (suspects["size"] > _NOTABLE)]
        levels = suspects.sort_values("size", ascending=False).drop_duplicates(CANDIDATE)
        return {
            (level["protein"], level["condition"]): self._allowance(level)
            for level in progress(levels.to_dict("records"), len(levels), "Checking brightness")
        }

    def _allowance(self, level: dict) -> Allowance:
        dim, bright = cells_of(self.cells, level, self.experiment.control)
        if level["brightness"] < 0:
            dim, bright = bright, dim
        dim_fields, bright_fields = self._sample(dim), self._sample(bright)
        noise = _missing_noise(dim_fields, bright_fields)
        on_black = np.median([_black(each).mean() for each, _ in dim_fields]) > _CUT_OUT
        rng, factor = np.random.default_rng(self.seed), 2 ** level["size"]
        # One at a time, since noise shrinks a cell's outline and haze would hide that.
        trials: list[tuple[Sample, Callable[[Segmented], Image]]] = [
            (bright_fields, partial(_noisier, noise=noise, on_black=on_black, rng=rng)),
            (bright_fields, partial(_hazier, factor=factor)),
        ]
        if (saturated := bright["flags"].str.contains("saturated")).any():
            ceiling = _ceiling(dim_fields, self._sample(bright[saturated]), factor)
            trials.append((dim_fields, partial(_clipped, ceiling=ceiling)))
        shifts = [self._shifts(level["protein"], *trial) for trial in trials]
        total = {
            kind: reduce(np.add, (each[kind] for each in shifts)) for kind in self.experiment.kinds
        }
        return Allowance(level["size"], total)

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

    def _shifts(self, protein: str, sample: Sample, spoil: Callable[[Segmented], Image]) -> Shifts:
        """An upper bound on the mean change of each measure when these fields are spoiled."""
        differences: dict[str, list[np.ndarray]] = {kind: [] for kind in self.experiment.kinds}
        for before, own in sample:
            channels = {**before.field.channels, "protein": spoil(before).astype(np.float32)}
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
            if self.classifiers:
                measures[SCORES] = self.classifiers[protein].predict(features).probability
        return measures


def _smooth(segmented: Segmented) -> Image:
    return blurred(segmented.clean.channels["protein"], 1.5).clip(0)


def _signal(segmented: Segmented) -> float:
    """The brightness where the protein is. Unlike a cell's mean, it ignores the outline."""
    inside = _smooth(segmented)[segmented.cells.labels > 0].astype(float)
    return float(inside @ inside / inside.sum()) if inside.any() else 1.0


def _levels(segmented: Segmented) -> np.ndarray:
    """Each pixel's local brightness, on a scale that is nearly logarithmic."""
    return 2 * np.arcsinh(4 * _smooth(segmented) / _signal(segmented))


def _noise(segmented: Segmented) -> pd.Series:
    """Pixel noise over signal at each whole level, from the finest diagonal detail.

    Shot noise grows with the light, so one number would not do.
    """
    detail = np.diff(np.diff(segmented.field.channels["protein"], axis=0), axis=1) / 2
    levels = _levels(segmented)[1:, 1:].round().astype(int)
    sizes = pd.Series(np.abs(detail).ravel()).groupby(levels.ravel()).mean()
    return sizes * np.sqrt(np.pi / 2) / _signal(segmented)


def _missing_noise(dim: Sample, bright: Sample) -> np.ndarray:
    """The `_noise` that the bright fields lack, at levels 0, 1, 2..."""
    curves = [
        pd.DataFrame(_noise(each) for each, _ in side).median().sort_index()
        for side in (dim, bright)
    ]
    wanted, present = (np.interp(range(_LEVELS), each.index, each) for each in curves)
    return np.sqrt(np.maximum(wanted**2 - present**2, 0))


def _black(segmented: Segmented) -> Mask:
    image = segmented.field.channels["protein"]
    return image == image.min()


def _noisier(
    segmented: Segmented, noise: np.ndarray, on_black: bool, rng: np.random.Generator
) -> Image:
    spread = _signal(segmented) * np.interp(_levels(segmented), range(_LEVELS), noise)
    if on_black:
        spread[_black(segmented)] = 0
    return segmented.field.channels["protein"] + rng.normal(0, spread)


def _hazier(segmented: Segmented, factor: float) -> Image:
    """With the unspecific signal that it would show if it were `factor` times dimmer."""
    haze = segmented.table["intensity"].mean() * min(_HAZE * (factor - 1), _MOST_HAZE)
    return segmented.field.channels["protein"] + haze * (segmented.cells.labels > 0)


def _ceiling(dim: Sample, saturated: Sample, factor: float) -> float:
    """Where the dim fields would saturate, had they the gain that looks `factor` times brighter."""
    top = np.median([each.clean.channels["protein"].max() for each, _ in saturated])
    pixels = np.concatenate(
        [each.clean.channels["protein"][each.cells.labels > 0] for each, _ in dim]
    )
    for gain in factor * np.geomspace(1, 8, 16):
        if np.minimum(gain * pixels, top).mean() >= factor * pixels.mean():
            break
    return float(top / gain)


def _clipped(segmented: Segmented, ceiling: float) -> Image:
    excess = np.maximum(segmented.clean.channels["protein"] - ceiling, 0)
    return segmented.field.channels["protein"] - excess


def _upper_bound(differences: list[np.ndarray]) -> np.ndarray:
    """Infinite if the spoiled cells could not be measured at all."""
    if not differences:
        return np.array(np.inf)
    table = pd.DataFrame(np.concatenate(differences))
    return (_SAFETY * table.mean().abs() + 2 * table.sem().fillna(0)).fillna(np.inf).to_numpy()
