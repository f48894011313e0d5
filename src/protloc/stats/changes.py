"""Which proteins moved: from a table of cells to a row for each protein, condition and measure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from protloc.stats.comparisons import CIRCULAR, ONE_SOURCE, TISSUE_PROFILE
from protloc.stats.discoveries import screen_q
from protloc.stats.effects import PROFILE, measure_effects, profile_effects, with_intervals
from protloc.stats.replicates import (
    LEVEL,
    UNIT,
    WHOLE_COURSE,
    Replicates,
    pool_cells,
    with_whole_courses,
)

RATIO = "nuclear_ratio"
SCORES = "scores"
#: With a location's name, it makes the name of a measure of the kind `SCORES`.
SCORE_PREFIX = "score_"
CANDIDATE = ["protein", "condition"]
FALSE_DISCOVERY_RATE = 0.05

# A score that goes from 0.001 to 0.002 in every well has changed, but nothing has moved.
_LEAST_CHANGE = {RATIO: 0.0, SCORES: 0.02, PROFILE: 0.0}
_FEATURE_LIMIT = 4.0
_EFFECT_COLUMNS = [
    *LEVEL,
    *("measure", "paired", "note", "n_replicates", "n_control", "brightness"),
    *("control_mean", "effect", "se", "df", "margin", "p"),
]


#: How far imaging alone shifts one protein and condition: by kind of measure, in the units of its
#: `Replicates`.
Allowance = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Experiment:
    """An experiment's replicates, by kind of measure: `RATIO`, `SCORES` and `PROFILE`."""

    control: str
    kinds: Mapping[str, Replicates]
    #: For each protein, the centre and spread by which its features were scaled.
    scales: Mapping[str, tuple[np.ndarray, np.ndarray]] = field(repr=False)
    #: Each protein, condition and dose whose replicates all come from one patient or animal.
    single_sources: frozenset[tuple[str, str, float]] = frozenset()
    is_tissue: bool = False
    #: Each protein and condition with images that the model behind the scores has learned.
    learned: frozenset[tuple[str, str]] = frozenset()

    def scaled(self, protein: str, features: np.ndarray) -> np.ndarray:
        return _scale(features, *self.scales[protein])


def pool_experiment(
    cells: pd.DataFrame, scores: pd.DataFrame, features: np.ndarray, control: str
) -> Experiment:
    """`cells` has `UNIT`, `intensity` and `nuclear_ratio`. The other two may have no columns."""
    profile = np.empty(features.shape, np.float32)
    scales = {}
    for protein, own in cells.groupby("protein").indices.items():
        scales[protein] = _centre_and_spread(features[own])
        profile[own] = _scale(features[own], *scales[protein])
    columns = {
        RATIO: (_winsorised_ratios(cells)[:, None], (RATIO,)),
        SCORES: (scores.to_numpy(float), tuple(scores.columns)),
        PROFILE: (profile, tuple(map(str, range(features.shape[1])))),
    }
    kinds = {
        kind: with_whole_courses(pool_cells(cells, values, names), control)
        for kind, (values, names) in columns.items()
        if np.isfinite(values).any()
    }
    return Experiment(control, kinds, scales)


def _winsorised_ratios(cells: pd.DataFrame) -> np.ndarray:
    """Each replicate's outer tenths are pulled in, for a wrong outline can give any ratio."""
    ratios = cells.groupby(UNIT)[RATIO]
    low = ratios.transform("quantile", 0.1, interpolation="lower")
    high = ratios.transform("quantile", 0.9, interpolation="higher")
    return cells[RATIO].clip(low, high).to_numpy(float)


def _centre_and_spread(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Blind to the conditions, so scaling cannot make a difference between them."""
    low, centre, high = np.quantile(features, [0.1, 0.5, 0.9], axis=0)
    spread = np.maximum((high - low) / 2.563, features.std(axis=0) / 2)
    return centre, np.where(spread > 1e-5 * np.abs(centre), spread, np.inf)


def _scale(features: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.clip((features - centre) / spread, -_FEATURE_LIMIT, _FEATURE_LIMIT)


def level_effects(
    experiment: Experiment, allowances: Mapping[tuple[str, str], Allowance] | None = None
) -> pd.DataFrame:
    """A row for each protein, condition, dose, time and measure. `tries` counts its pairings."""
    parts = []
    for kind, replicates in experiment.kinds.items():
        margins = partial(_margins, allowances or {}, kind, len(replicates.names))
        test = profile_effects if kind == PROFILE else measure_effects
        parts.append(test(replicates, experiment.control, margins).assign(kind=kind))
    columns = [*_EFFECT_COLUMNS, "kind"]
    effects = pd.concat([*parts, pd.DataFrame()], ignore_index=True).reindex(columns=columns)
    effects = _without_unsound_tests(effects, experiment)
    keys = [*LEVEL, "measure"]
    effects["tries"] = effects.groupby(keys)["p"].transform("count").clip(lower=1)
    effects = effects.sort_values("p", kind="stable").drop_duplicates(keys).sort_index()
    effects["p"] = (effects["p"] * effects["tries"]).clip(upper=1)
    return with_intervals(effects, 0.05 / effects["tries"]).reset_index(drop=True)


def _margins(
    allowances: Mapping[tuple[str, str], Allowance],
    kind: str,
    size: int,
    protein: str,
    condition: str,
) -> np.ndarray:
    allowance = allowances.get((protein, condition), {})
    return np.full(size, _LEAST_CHANGE[kind]) + allowance.get(kind, 0)


def _without_unsound_tests(effects: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """Remove the p-values that the experiment's design makes invalid, and note why."""
    sources, control = experiment.single_sources, experiment.control
    single = [
        not sources.isdisjoint([(protein, condition, dose), (protein, control, 0.0)])
        for protein, condition, dose in effects[[*CANDIDATE, "dose"]].itertuples(index=False)
    ]
    effects = effects.astype({"note": "str"})
    unsound = effects["p"].notna() & np.array(single, bool)
    effects.loc[unsound, ["se", "df", "p", "note"]] = [np.nan, np.nan, np.nan, ONE_SOURCE]
    learned = [
        not experiment.learned.isdisjoint([(protein, condition), (protein, control)])
        for protein, condition in effects[CANDIDATE].itertuples(index=False)
    ]
    unsound = effects["p"].notna() & (effects["kind"] == SCORES) & np.array(learned, bool)
    effects.loc[unsound, ["se", "df", "p", "note"]] = [np.nan, np.nan, np.nan, CIRCULAR]
    unsound = effects["p"].notna() & (effects["kind"] == PROFILE) & experiment.is_tissue
    effects.loc[unsound, ["p", "note"]] = [np.nan, TISSUE_PROFILE]
    return effects


def find_changes(effects: pd.DataFrame) -> pd.DataFrame:
    """A row for each protein, condition and measure, from `level_effects`.

    A series of doses or times is represented by the one where the change is surest to be large.
    Its p-value and interval are widened for all that were tried (Bonferroni).
    """
    series = [*CANDIDATE, "measure"]
    effects = effects.assign(whole=effects["time"] == WHOLE_COURSE, tested=effects["p"].notna())
    tested = effects[effects["tested"]]
    # The means over time, being few, have as much of the error rate as all single time points.
    tries = tested.groupby([*series, "whole"])["p"].transform("size")
    tries *= tested.groupby(series)["whole"].transform("nunique")
    tries = tries.reindex(effects.index, fill_value=1)
    effects = with_intervals(effects, 0.05 / tries / effects["tries"])
    effects["p"] = (effects["p"] * tries).clip(upper=1)

    size = effects["effect"].abs()
    sure = size - (effects["ci_high"] - effects["effect"]) - effects["margin"]
    effects["merit"] = sure.where(effects["tested"], size)
    # Among the levels that are about as significant as the best, so that little power is lost.
    best = effects.groupby(series)["p"].transform("min")
    effects["close"] = effects["p"] <= np.maximum(2 * best, 1e-6)
    order = effects.sort_values(["tested", "close", "merit"], ascending=False, kind="stable")
    changes = order.drop_duplicates(series).sort_index().reset_index(drop=True)

    # Each kind of measure has the same weight, however many locations the model knows.
    weights = 1 / changes.groupby([*CANDIDATE, "kind"])["p"].transform("size")
    candidates = changes.groupby(CANDIDATE).ngroup()
    changes["q"] = screen_q(changes["p"].to_numpy(float), candidates.to_numpy(), weights.to_numpy())
    changes["moved"] = changes["q"] <= FALSE_DISCOVERY_RATE
    return changes.drop(columns=["whole", "tested", "merit", "close", "tries"])
