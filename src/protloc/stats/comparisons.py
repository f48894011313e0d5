"""Which replicates are compared with which, and why some cannot be."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from protloc.stats.contrasts import Contrast, additive_residuals, make_contrast
from protloc.stats.replicates import LEVEL, WHOLE_COURSE, Replicates

CONFOUNDED = "It shares no plate with its control, so a move cannot be told from a plate effect."
ONE_REPLICATE = (
    "A p-value needs two replicates of the condition and two of the control, on shared plates. "
    "Cells, fields, doses and time points are not replicates."
)
ONE_SOURCE = (
    "All rows of the condition, or of the control, have one `replicate` name, and one patient or "
    "animal on several plates is one replicate. If they are independent, name them differently."
)
CIRCULAR = "Not tested: the model was taught on these images."
NO_MOVE = "An amount, and so never a move."
TISSUE_PROFILE = (
    "In tissue, the profile also follows the architecture and the share of stained cells, so it "
    "is not tested as a move."
)


@dataclass(frozen=True)
class Comparison:
    """One protein, condition, dose and time against its control."""

    level: tuple[str, str, float, float]
    #: Indices into `Replicates`, and which of them are not the control.
    indices: np.ndarray
    treated: np.ndarray
    contrast: Contrast
    #: From all conditions of the protein at this time.
    residuals: np.ndarray
    residual_df: int
    residual_variance: np.ndarray
    #: Why it has no p-value; empty if it has one.
    obstacle: str


def comparisons(replicates: Replicates, control: str) -> Iterator[tuple[bool, list[Comparison]]]:
    """The comparisons of each time point, if it has any, and whether they are paired.

    Blocks are plates or, if paired, the replicate names that conditions share within a plate.
    Only the comparisons which that pairing changes are then given.
    """
    table = replicates.table
    plates, pairs, all_groups = (
        table.groupby(keys).ngroup().to_numpy()
        for keys in (["plate"], ["plate", "replicate"], ["condition", "dose"])
    )
    levels = list(table[LEVEL].itertuples(index=False, name=None))
    all_controls = (table["condition"] == control).to_numpy()

    def of_protein(indices: np.ndarray, paired: bool) -> Iterator[Comparison]:
        blocks, groups = (pairs if paired else plates)[indices], all_groups[indices]
        if paired and len(set(blocks)) == len(blocks):
            return
        is_control, weights = all_controls[indices], replicates.weights[indices]
        residuals, df = additive_residuals(replicates.means[indices], groups, blocks, weights)
        if len(residuals) > residuals.shape[1]:
            residuals = np.asarray(np.linalg.qr(residuals, mode="r"))
        variance = (residuals**2).sum(axis=0) / max(df, 1)
        for group in np.unique(groups[~is_control]):
            treated = groups == group
            used, obstacle = _usable(treated, is_control, blocks)
            own = indices[used]
            if paired and (obstacle or len(set(blocks[used])) == len(set(plates[own]))):
                continue
            within = blocks[used] * (obstacle != CONFOUNDED)
            contrast = make_contrast(treated[used], within, weights[used])
            level = levels[indices[treated.argmax()]]
            yield Comparison(level, own, treated[used], contrast, residuals, df, variance, obstacle)

    for proteins in _time_points(table, all_controls):
        for paired in (False, True):
            if found := [each for indices in proteins for each in of_protein(indices, paired)]:
                yield paired, found


def _time_points(table: pd.DataFrame, is_control: np.ndarray) -> list[list[np.ndarray]]:
    """By time and protein: the indices of its controls from the nearest time, then its treated."""
    controls: dict[tuple[str, bool], dict[float, np.ndarray]] = defaultdict(dict)
    treated = []
    groups = table.groupby(["time", "protein", is_control]).indices
    for (time, protein, are_controls), indices in sorted(groups.items()):
        if are_controls:
            controls[protein, time == WHOLE_COURSE][time] = indices
        else:
            treated.append((time, protein, indices))
    found = defaultdict(list)
    for time, protein, indices in treated:
        if own := controls.get((protein, time == WHOLE_COURSE)):
            nearest = time if time in own else min(own, key=lambda other: abs(other - time))
            found[time].append(np.concatenate([own[nearest], indices]))
    return list(found.values())


def _usable(treated: np.ndarray, control: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, str]:
    """The replicates in blocks that hold both groups, and what keeps them from being tested."""
    shared = (np.bincount(blocks, treated) * np.bincount(blocks, control))[blocks] > 0
    if not shared.any():
        return treated | control, CONFOUNDED
    fewest = min((treated & shared).sum(), (control & shared).sum())
    return (treated | control) & shared, ONE_REPLICATE if fewest < 2 else ""


def cells_of(
    cells: pd.DataFrame, level: Mapping[str, Any], control: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The control's and the treated cells, or replicates, behind a level's comparison."""
    own, times = (cells["protein"] == level["protein"]).to_numpy(), cells["time"].to_numpy()
    controls = own & (cells["condition"] == control).to_numpy()
    treated = own & (cells["condition"] == level["condition"]).to_numpy()
    treated &= cells["dose"].to_numpy() == level["dose"]
    if level["time"] != WHOLE_COURSE:
        treated &= times == level["time"]
        taken = np.unique(times[controls])
        controls &= times == taken[np.abs(taken - level["time"]).argmin()]
    plates = pd.factorize(cells["plate"])[0]
    shared = np.isin(plates, np.intersect1d(plates[controls], plates[treated]))
    if not shared.any():
        return cells[controls], cells[treated]
    return cells[controls & shared], cells[treated & shared]


class Sides:
    """`cells_of` for each of a screen's comparisons, without searching the whole table for each."""

    def __init__(self, cells: pd.DataFrame, control: str) -> None:
        self._cells, self._control = cells, control
        self._indices = cells.groupby(["protein", "condition"]).indices

    def of(self, level: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
        keys = ((level["protein"], name) for name in (self._control, level["condition"]))
        own = np.concatenate([self._indices.get(key, np.zeros(0, int)) for key in keys])
        return cells_of(self._cells.take(own), level, self._control)
