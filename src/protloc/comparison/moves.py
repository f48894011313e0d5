"""The direction of each change, and the reason why some could not be measured."""

from collections import defaultdict

import numpy as np
import pandas as pd

from protloc.comparison.design import Design
from protloc.core.locations import NO_SIGNAL, UNKNOWN
from protloc.stats.changes import AMOUNT, CANDIDATE, PATTERN, RATIO, SCORE_PREFIX, SCORES, kind_of
from protloc.stats.comparisons import Sides
from protloc.stats.correlations import COLUMNS, state_correlations
from protloc.stats.replicates import LEVEL

CHANGE_COLUMNS = [
    *("protein", "condition", "measure", "effect", "ci_low", "ci_high", "p", "q", "n_replicates"),
    *("moved", "from", "to", "n_control", "control_mean", "dose", "time", "paired", "df"),
    *("brightness", "margin", "z_prime", "note"),
]
MOVE_COLUMNS = [
    *("protein", "condition", "moved", "from", "to", "measure", "effect", "ci_low", "ci_high"),
    *("q", "control_call", "treated_call", "dose", "time", "n_replicates", "n_control"),
    *("brightness", "note"),
]
#: A location is an end of a move only if its score changes by this share of the largest change.
#: A protein can gain a location and lose none.
OTHER_END = 0.25


def with_untested(
    changes: pd.DataFrame, design: Design, cells: pd.DataFrame, measures: list[str]
) -> pd.DataFrame:
    """Add the measures that have no estimate, with the reason. `cells` includes uncounted ones."""
    pairs = design.rows.loc[design.rows["condition"] != design.control, CANDIDATE].drop_duplicates()
    wanted = pairs.merge(pd.DataFrame({"measure": measures}), how="cross")
    changes = wanted.merge(changes.astype(dict.fromkeys(wanted.columns, "str")), how="left")
    listed = set(design.rows.groupby(CANDIDATE).groups)
    with_signal = cells.groupby(CANDIDATE)["counted"].any().to_dict()

    def reason(protein: str, condition: str, measure: str) -> str:
        if not design.baseline and (protein, design.control) not in listed:
            return f"No row shows this protein in the control, {design.control}."
        for side, name in ((design.control, "the control"), (condition, "the condition")):
            if not with_signal.get((protein, side)):
                lack = "has signal" if (protein, side) in with_signal else "was measured"
                return f"No cell {lack} in {name}."
        if measure == RATIO:
            return "The nuclear ratio needs nuclei with cytoplasm around them."
        return "Too few cells have this measurement."

    missing = changes["effect"].isna()
    notes = changes["note"].astype(object)
    notes[missing] = [reason(*each) for each in wanted[missing].itertuples(index=False)]
    counts = {name: changes[name].fillna(0).astype(int) for name in ("n_replicates", "n_control")}
    flags = {name: changes[name].eq(True) for name in ("moved", "paired")}
    kinds = changes["measure"].map({name: kind_of(name) for name in measures})
    return changes.assign(note=notes.astype("str"), kind=kinds, **counts, **flags)


def with_directions(changes: pd.DataFrame) -> pd.DataFrame:
    """Add `from` and `to` to the changes that are moves."""
    scores = changes[changes["kind"] == SCORES].sort_values("effect")
    sizes = scores["effect"].abs()
    scores = scores[
        sizes >= OTHER_END * sizes.groupby([scores[c] for c in CANDIDATE]).transform("max")
    ]
    places = (
        scores["measure"].str.removeprefix(SCORE_PREFIX).groupby([scores[c] for c in CANDIDATE])
    )
    lost = places.transform("first").where(scores.groupby(CANDIDATE)["effect"].transform("min") < 0)
    gained = places.transform("last").where(
        scores.groupby(CANDIDATE)["effect"].transform("max") > 0
    )
    own, rose = changes["measure"].str.removeprefix(SCORE_PREFIX), changes["effect"] > 0
    ends = {
        "from": (np.where(rose, "cytoplasm", "nucleus"), own.mask(rose, lost.reindex(own.index))),
        "to": (np.where(rose, "nucleus", "cytoplasm"), own.where(rose, gained.reindex(own.index))),
    }
    kinds = [changes["moved"] & (changes["kind"] == kind) for kind in (RATIO, SCORES)]
    return changes.assign(
        **{
            end: np.select(kinds, [side, place.fillna("")], "")
            for end, (side, place) in ends.items()
        }
    )


def moves_table(changes: pd.DataFrame, cells: pd.DataFrame, control: str) -> pd.DataFrame:
    """A row for each protein and condition, hits first. `cells` are those that count."""
    column = "predicted" if any(name.startswith(SCORE_PREFIX) for name in cells) else "compartment"
    calls = cells[column].replace(["", NO_SIGNAL], UNKNOWN)
    sides = Sides(cells[[*LEVEL, "plate"]].assign(call=calls), control)
    candidates = defaultdict(list)
    for change in changes[changes["kind"] != AMOUNT].to_dict("records"):
        candidates[change["protein"], change["condition"]].append(change)
    records = []
    for own in candidates.values():
        # Without a p-value, the first measure that has an effect is reported.
        best = min(own, key=lambda each: (np.fmin(each["q"], np.inf), pd.isna(each["effect"])))
        move = best | {"control_call": "", "treated_call": ""}
        if pd.notna(best["effect"]):
            move |= _main_change(own, best, sides)
        records.append(move | {"rank": best["q"]})
    moves = pd.DataFrame(records).reindex(columns=[*MOVE_COLUMNS, "rank"])
    return moves.sort_values("rank", kind="stable", ignore_index=True)[MOVE_COLUMNS]


def _main_change(changes: list[dict], best: dict, sides: Sides) -> dict:
    """The most specific change: a location, the nuclear ratio, another measurement, the profile."""
    scores, ratio, others = (
        [change for change in changes if change["moved"] and change["kind"] == kind]
        for kind in (SCORES, RATIO, PATTERN)
    )
    scores.sort(key=lambda change: (-abs(change["effect"]), change["q"]))
    for change in [*scores[:1], *ratio, *others]:
        calls = _calls(sides, change)
        # The scores of a pattern that the model does not know can differ, but they name nothing.
        if change["kind"] != SCORES or (
            (change["from"] or change["to"]) and UNKNOWN not in calls.values()
        ):
            return change | calls
    return best | _calls(sides, best) | {"from": "", "to": ""}


def _calls(sides: Sides, change: dict) -> dict[str, str]:
    calls = [side["call"].mode()[0] for side in sides.of(change)]
    return dict(zip(("control_call", "treated_call"), calls, strict=True))


def tissue_correlations(
    moves: pd.DataFrame, cells: pd.DataFrame, features: np.ndarray, control: str, seed: int
) -> pd.DataFrame:
    """For each condition, how alike patients look within and between it and the control.

    Proteins are grouped by their location in the control.
    """
    parts = []
    patients = cells.groupby(["plate", "replicate"]).ngroup().to_numpy()
    for condition, own in moves[moves["control_call"] != ""].groupby("condition"):
        locations = cells["protein"].map(own.set_index("protein")["control_call"])
        treated = cells["condition"] == condition
        plates = cells["plate"].isin(cells.loc[treated, "plate"])
        used = ((treated | (cells["condition"] == control)) & plates & locations.notna()).to_numpy()
        table = state_correlations(
            features[used], treated[used], locations[used], patients[used], seed
        )
        parts.append(table.assign(condition=condition))
    return pd.concat([*parts, pd.DataFrame()]).reindex(columns=["condition", *COLUMNS])
