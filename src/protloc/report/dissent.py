"""Replicates that stayed like the control while most of their kind moved."""

import numpy as np
import pandas as pd

from protloc.comparison.findings import Findings, Record
from protloc.stats.changes import RATIO
from protloc.stats.effects import PROFILE

REPLICATE = ["plate", "replicate"]
#: As shares of the median change: a replicate stayed below the first, and moved from the second.
STAYED, MOVED = 0.25, 0.5
#: The median change must pass so many standard deviations of the controls.
CLEAR = 4
#: Where no test showed a move, only a change of the log2 ratio as large as this is spoken of.
LEAST_UNTESTED = 0.5


def unmoved_replicates(findings: Findings, change: Record) -> pd.DataFrame:
    """The `plate` and `replicate` of each, where they are fewer than those that clearly moved."""
    none = findings.replicates.iloc[:0][REPLICATE]
    if change["n_replicates"] < 3 or not (change["moved"] or change["measure"] == RATIO):
        return none
    if change["measure"] == PROFILE:
        return none
    controls, treated = findings.replicates_of(change)
    usual = controls.groupby("plate")["value"].mean()
    shifts = treated["value"] - treated["plate"].map(usual)
    spread = controls.groupby("plate")["value"].var().mean() ** 0.5
    least = np.maximum(CLEAR * spread, 0 if change["moved"] else LEAST_UNTESTED)
    if not abs(shifts.median()) > np.fmax(least, change["margin"]) or np.isnan(spread):
        return none
    shares = shifts / shifts.median()
    stayed = shares.abs() < STAYED
    is_split = (stayed | (shares >= MOVED)).all() and 2 * stayed.sum() < len(stayed)
    return treated.loc[stayed & is_split, REPLICATE]
