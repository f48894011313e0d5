"""`features.parquet`, written as the rows come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from protloc.core.files import atomic_path
from protloc.io.sheet import Sheet
from protloc.workflows.catalog import feature_set
from protloc.workflows.measuring import Measured, Plan

LINES_IN_A_GROUP = 5000
#: Model-free measures describe a cell, and are never features.
CELL_METADATA = {
    **dict.fromkeys(("row", "cell", "series", "frame"), pa.int64()),
    **dict.fromkeys(("x", "y", "nuclear_ratio"), pa.float64()),
    **dict.fromkeys(("compartment", "flags"), pa.string()),
}


def feature_names(plan: Plan) -> list[str]:
    roles = plan.imaging.roles if plan.imaging else ()
    sets = [feature_set(name) for name in plan.features]
    return [name for each in sets for name in each.names(each.roles_among(roles))]


@contextmanager
def feature_file(path: Path, sheet: Sheet, plan: Plan) -> Iterator[Callable[[Measured], None]]:
    """Give a function that takes each row. The file appears once the block has ended well."""
    own = [f"sheet_{name}" if name in CELL_METADATA else name for name in sheet.table]
    metadata = CELL_METADATA | dict.fromkeys(own, pa.string())
    schema = pa.schema(
        [(f"Metadata_{name}", kind) for name, kind in metadata.items()]
        + [(name, pa.float32()) for name in feature_names(plan)]
    )
    waiting: list[tuple[pd.DataFrame, np.ndarray]] = []

    def flush() -> None:
        if waiting:
            cells = pd.concat([each for each, _ in waiting])
            rows = sheet.table.iloc[cells["row"] - 1]
            values = np.concatenate([each for _, each in waiting])
            columns = [
                *(cells[name] for name in CELL_METADATA),
                *(c for _, c in rows.items()),
                *values.T,
            ]
            writer.write_table(
                pa.Table.from_arrays([pa.array(c) for c in columns], schema.names).cast(schema)
            )
            waiting.clear()

    def add(row: Measured) -> None:
        if row.features:
            waiting.append((row.cells, row.features.values))
        if sum(len(cells) for cells, _ in waiting) >= LINES_IN_A_GROUP:
            flush()

    with (
        atomic_path(path) as partial,
        pq.ParquetWriter(partial, schema, use_dictionary=False) as writer,
    ):
        yield add
        flush()
