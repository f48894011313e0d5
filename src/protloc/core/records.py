"""Small tables as NumPy structured arrays.

Each field's cells pass through several of them, and pandas takes longer over a table of a few
rows than measuring a cell does.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Records = NDArray[np.void]
NO_RECORDS: Records = np.empty(0, [])


def records(columns: Mapping[str, Any]) -> Records:
    """The first column gives the length. Others may be one value for all rows."""
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    kinds = [(name, array.dtype) for name, array in arrays.items()]
    table = np.empty(len(next(iter(arrays.values()))), kinds)
    for name, array in arrays.items():
        table[name] = array
    return table


def with_columns(table: Records, columns: Mapping[str, Any]) -> Records:
    return records({name: table[name] for name in table.dtype.names or ()} | dict(columns))


def evenly_spaced(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` rows, evenly from first to last."""
    return table.iloc[np.linspace(0, len(table) - 1, min(count, len(table))).round().astype(int)]


def spread_evenly(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` rows, each from the middle of its share of the table, and so no extreme."""
    if len(table) > 2 * count:
        return evenly_spaced(table, 2 * count + 1)[1::2]
    return evenly_spaced(table, count)
