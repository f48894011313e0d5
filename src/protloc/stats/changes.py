"""Which proteins moved: from a table of cells to a row for each protein, condition and measure."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from protloc.measurement.catalogue import RATIO, TISSUE_SCORES, measure_of, measures_in
from protloc.stats.comparisons import CIRCULAR, NO_MOVE, ONE_SOURCE, TISSUE_PROFILE
from protloc.stats.discoveries import screen_q
from protloc.stats.effects import PROFILE, Margins, measure_effects, profile_effects, with_intervals
from protloc.stats.replicates import (
    LEVEL,
    UNIT,
    WHOLE_COURSE,
    Replicates,
    pool_cells,
    with_whole_courses,
)

#: The kinds of measure, besides `RATIO` and `PROFILE`.
SCORES, PATTERN, AMOUNT = "scores", "pattern", "amount"
#: With a location's name, it makes the name of a measure of the kind `SCORES`.
SCORE_PREFIX = "score_"
CANDIDATE = ["protein", "condition"]
FALSE_DISCOVERY_RATE = 0.05

# A score that goes from 0.001 to 0.002 in every well has changed, but nothing has moved.
_LEAST_SCORE_CHANGE = 0.02
_FEATURE_LIMIT = 4.0
_CELLS_AT_ONCE = 5000
_EFFECT_COLUMNS = [
    *LEVEL,
    *("measure", "paired", "note", "n_replicates", "n_control", "brightness"),
    *("control_mean", "effect", "se", "df", "margin", "p"),
]


#: How far imaging alone shifts one protein and condition: by the keys of `Experiment.groups`, in
#: the units of their `Replicates`.
Allowance = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Experiment:
    """An experiment's replicates, in groups of measures."""

    control: str
    #: Under `RATIO`, `SCORES` and `PROFILE`, and the other measurements under their first's name.
    groups: Mapping[str, Replicates]
    #: For each protein, the centre and spread by which its features were scaled.
    scales: Mapping[str, tuple[np.ndarray, np.ndarray]] = field(repr=False)
    #: Each protein, condition and dose whose replicates all come from one patient or animal.
    single_sources: frozenset[tuple[str, str, float]] = frozenset()
    is_tissue: bool = False
    #: Each protein and condition with images that the model behind the scores has learned.
    learned: frozenset[tuple[str, str]] = frozenset()
    #: For each protein and condition, by measure: how far the cells or a marker alone shift it.
    explained: Mapping[tuple[str, str], Mapping[str, float]] = field(default_factory=dict)

    def scaled(self, protein: str, features: np.ndarray) -> np.ndarray:
        return _scale(features, *self.scales[protein])


def pool_experiment(
    cells: pd.DataFrame,
    scores: pd.DataFrame,
    features: np.ndarray,
    control: str,
    graded: pd.DataFrame | None = None,
) -> Experiment:
    """`cells` has `UNIT`, `intensity` and the measurements. The next two may have no columns.

    `graded` has `TISSUE_SCORES` for each image, since those count the cells without signal too.
    """
    profile = np.empty(features.shape, np.float32)
    scales = {}
    for protein, own in cells.groupby("protein").indices.items():
        scales[protein] = _centre_and_spread(features[own])
        for part in np.array_split(own, len(own) // _CELLS_AT_ONCE + 1):
            profile[part] = _scale(features[part], *scales[protein])
    columns = {
        RATIO: (_winsorised(cells, [RATIO]), [RATIO]),
        SCORES: (scores.to_numpy(float), list(scores.columns)),
        PROFILE: (profile, list(map(str, range(features.shape[1])))),
    }
    groups = {key: pooled for key, each in columns.items() for pooled in pool_cells(cells, *each)}
    others = [name for name in measures_in(cells) if name not in (RATIO, *TISSUE_SCORES)]
    measured = pool_cells(cells, _winsorised(cells, others), others)
    if graded is not None:
        measured += pool_cells(graded, graded[list(TISSUE_SCORES)].to_numpy(float), TISSUE_SCORES)
    groups |= {each.names[0]: each for each in measured}
    return Experiment(
        control, {key: with_whole_courses(each, control) for key, each in groups.items()}, scales
    )


def kind_of(measure: str) -> str:
    if measure in (RATIO, PROFILE):
        return measure
    if measure.startswith(SCORE_PREFIX):
        return SCORES
    return AMOUNT if measure_of(measure).is_amount else PATTERN


def _winsorised(cells: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Each replicate's outer tenths are pulled in, for a wrong outline can give any value."""
    values = cells[names].astype(float)
    if chosen := [name for name in names if not measure_of(name).is_skewed]:
        grouped = values[chosen].groupby(cells.groupby(UNIT).ngroup())
        low = grouped.transform("quantile", 0.1, interpolation="lower")
        high = grouped.transform("quantile", 0.9, interpolation="higher")
        values[chosen] = np.clip(values[chosen].to_numpy(), low.to_numpy(), high.to_numpy())
    return values.to_numpy()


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
    for key, replicates in experiment.groups.items():
        margins = _margins(experiment, allowances or {}, key)
        test = profile_effects if key == PROFILE else measure_effects
        parts.append(test(replicates, experiment.control, margins))
    effects = pd.concat([*parts, pd.DataFrame()], ignore_index=True)
    effects = effects.reindex(columns=_EFFECT_COLUMNS)
    effects["kind"] = effects["measure"].map({m: kind_of(m) for m in effects["measure"].unique()})
    effects = _without_unsound_tests(effects, experiment)
    keys = [*LEVEL, "measure"]
    effects["tries"] = effects.groupby(keys)["p"].transform("count").clip(lower=1)
    effects = effects.sort_values("p", kind="stable").drop_duplicates(keys).sort_index()
    effects["p"] = (effects["p"] * effects["tries"]).clip(upper=1)
    return with_intervals(effects, 0.05 / effects["tries"]).reset_index(drop=True)


def _margins(
    experiment: Experiment, allowances: Mapping[tuple[str, str], Allowance], key: str
) -> Margins:
    names = experiment.groups[key].names
    least = np.full(len(names), _LEAST_SCORE_CHANGE * (key == SCORES))
    is_place = np.ones(len(names), bool)
    if key not in (SCORES, PROFILE):
        least = np.array([measure_of(name).least for name in names], float)
        is_place = np.array([kind_of(name) != AMOUNT for name in names])

    def margins(protein: str, condition: str) -> np.ndarray:
        imaging = allowances.get((protein, condition), {}).get(key, 0)
        explained = experiment.explained.get((protein, condition), {})
        return least + np.where(is_place, imaging, 0) + [explained.get(name, 0) for name in names]

    return margins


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

    # Amounts are a family apart, or a screen in which they all change would let in false moves.
    is_amount, changes["q"] = changes["kind"] == AMOUNT, np.nan
    for _, family in changes.groupby(is_amount):
        candidates = family.groupby(CANDIDATE).ngroup().to_numpy()
        p, weights = family["p"].to_numpy(float), _weights(family).to_numpy()
        changes.loc[family.index, "q"] = screen_q(p, candidates, weights)
    changes["moved"] = (changes["q"] <= FALSE_DISCOVERY_RATE) & ~is_amount
    changes.loc[is_amount & changes["tested"], "note"] = NO_MOVE
    return changes.drop(columns=["whole", "tested", "merit", "close", "tries"])


def _weights(changes: pd.DataFrame) -> pd.Series:
    """Each test's share of its candidate's error rate.

    The ratio has a third, or half if there are no scores. The other kinds share the
    rest equally, however many measures each has. So further measures cost the ratio no power.
    """
    pairs = [changes[name] for name in CANDIDATE]
    kinds = changes["kind"].where(changes["tested"] & (changes["kind"] != RATIO))
    n_kinds = kinds.groupby(pairs).transform("nunique").clip(lower=1)
    has_scores = kinds.eq(SCORES).groupby(pairs).transform("any")
    n_tests = changes.groupby([*CANDIDATE, "kind"])["tested"].transform("sum").clip(lower=1)
    return ((1 + has_scores) / n_kinds / n_tests).mask(changes["kind"] == RATIO, 1)
