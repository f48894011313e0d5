"""The `cluster` column: which candidate pattern each unknown cell belongs to."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from protloc.core.locations import UNKNOWN
from protloc.learning.clusters import MAX_FITTED, fit_patterns
from protloc.runs.feature_file import METADATA


def cluster_column(cells: pd.DataFrame, feature_file: Path | pa.Buffer, seed: int) -> pd.Series:
    """Empty for cells that are not unknown. The file, a row a cell, is read in parts."""
    clusters = pd.Series(pd.NA, cells.index, "Int64")
    unknown = (cells["predicted"] == UNKNOWN).to_numpy()
    names = [name for name in pq.read_schema(feature_file).names if not name.startswith(METADATA)]
    if unknown.any() and names:
        sampled = np.zeros(len(cells), bool)
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(unknown))
        sampled[shuffled[:MAX_FITTED]] = True
        assign = fit_patterns(
            np.concatenate(list(_read_features(feature_file, names, sampled))), seed
        )
        clusters[unknown] = np.concatenate(
            [assign(X) for X in _read_features(feature_file, names, unknown)]
        )
    return clusters


def _read_features(
    path: Path | pa.Buffer, names: list[str], wanted: np.ndarray
) -> Iterator[np.ndarray]:
    start = 0
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            own = wanted[start : start + file.metadata.row_group(group).num_rows]
            start += len(own)
            if own.any():
                yield np.column_stack(file.read_row_group(group, names).columns)[own]
