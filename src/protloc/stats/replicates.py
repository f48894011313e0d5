"""Cells pooled into replicates, the only unit that is tested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

#: What a replicate is a replicate of. `dose` and `time` are numbers, 0 where there are none.
LEVEL = ["protein", "condition", "dose", "time"]
#: Cells that agree in all of these are one replicate at one time.
UNIT = [*LEVEL, "plate", "replicate"]
#: The `time` of a replicate's mean over all its time points.
WHOLE_COURSE = np.inf

# However alike a few wells look, a crowded one is worth at most twenty sparse ones.
_LEAST_CORRELATION = 0.05
# Fewer of a replicate's cells than this share are no fair sample of it.
_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Replicates:
    """A row for each replicate and time point, a column for each measure."""

    #: `UNIT`, `n_cells`, and `brightness`: log2 of the mean protein signal.
    table: pd.DataFrame
    names: tuple[str, ...]
    means: np.ndarray
    #: The cells' summed squared deviations from those means.
    squares: np.ndarray
    #: Inversely proportional to the variance of a replicate's means.
    weights: np.ndarray

    @cached_property
    def n_cells(self) -> np.ndarray:
        return self.table["n_cells"].to_numpy()

    def frame(self) -> pd.DataFrame:
        return self.table.join(pd.DataFrame(self.means, columns=list(self.names)))


def pool_cells(cells: pd.DataFrame, values: np.ndarray, names: Sequence[str]) -> list[Replicates]:
    """Average `values` over the cells of each replicate. `cells` has `UNIT` and `intensity`.

    Measures that the same replicates have are kept together, since they are tested as one array.
    """
    known = np.isfinite(values).any(axis=1)
    grouped = cells.loc[known, [*UNIT, "intensity"]].groupby(UNIT, sort=True)
    table = grouped["intensity"].agg(n_cells="size", brightness="mean").reset_index()
    table["brightness"] = np.log2(table["brightness"].where(table["brightness"] > 0))
    by_unit = pd.DataFrame(values if known.all() else values[known], copy=False).groupby(
        grouped.ngroup().to_numpy()
    )
    counts = table[["n_cells"]].to_numpy()
    means, shares = by_unit.mean().to_numpy(float), by_unit.count().to_numpy() / counts
    # The mean of a measure that only some cells have is the less sure for it.
    squares = by_unit.var(ddof=0).to_numpy(float) * counts / shares.clip(_LEAST_SHARE)
    alike: dict[bytes, list[int]] = defaultdict(list)
    for column in np.flatnonzero((shares >= _LEAST_SHARE).any(axis=0)).tolist():
        alike[(shares[:, column] >= _LEAST_SHARE).tobytes()].append(column)
    pooled = []
    for columns in alike.values():
        rows = shares[:, columns[0]] >= _LEAST_SHARE
        own, part = table[rows].reset_index(drop=True), np.ix_(rows, columns)
        correlation = _intraclass_correlation(own, means[part], squares[part])
        weights = 1 / (correlation + (1 - correlation) / counts[rows, 0])
        own_names = tuple(names[column] for column in columns)
        pooled.append(Replicates(own, own_names, means[part], squares[part], weights))
    return pooled


def _intraclass_correlation(table: pd.DataFrame, means: np.ndarray, squares: np.ndarray) -> float:
    """The share of a cell's variance that its whole replicate has in common, by moments."""
    counts = table["n_cells"].to_numpy()
    if (counts <= 1).all():
        return 1.0
    alike = table.groupby([*LEVEL, "plate"]).ngroup()
    if alike.is_unique:
        alike = table.groupby(LEVEL).ngroup()
    freedom = 1 - 1 / alike.groupby(alike).transform("size").to_numpy()
    within = squares.sum(axis=0) / (counts - 1).sum()
    if not freedom.any() or not within.any():
        return 1.0
    deviations = means - pd.DataFrame(means).groupby(alike).transform("mean").to_numpy()
    between = ((deviations**2).sum(axis=0) - within * (freedom / counts).sum()) / freedom.sum()
    between, within = np.maximum(between, 0)[within > 0], within[within > 0]
    return max(float(np.median(between / (between + within))), _LEAST_CORRELATION)


def with_whole_courses(replicates: Replicates, control: str) -> Replicates:
    """Add each replicate's mean over time, for proteins whose replicates share their time points.

    A lasting change shows best there, with no correction for testing every time point.
    """
    table = replicates.table
    times = table.groupby("protein")["time"].transform("nunique")
    courses = table.groupby([key for key in UNIT if key != "time"])
    complete = (courses["time"].transform("size") == times) & (times > 1)
    complete &= table["protein"].isin(
        table.loc[complete & (table["condition"] == control), "protein"]
    )
    if not complete.any():
        return replicates
    course = courses.ngroup()[complete].to_numpy()

    def average(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values[complete]).groupby(course).mean().to_numpy()

    whole = table[complete].groupby(course).first().assign(time=WHOLE_COURSE)
    whole[["n_cells", "brightness"]] = average(table[["n_cells", "brightness"]].to_numpy())
    # Cells may be new at each time, so this is the least sampling error that the mean can have.
    squares = average(replicates.squares / times.to_numpy()[:, None])
    return replace(
        replicates,
        table=pd.concat([table, whole], ignore_index=True),
        means=np.concatenate([replicates.means, average(replicates.means)]),
        squares=np.concatenate([replicates.squares, squares]),
        weights=np.concatenate([replicates.weights, average(replicates.weights)[:, 0]]),
    )
