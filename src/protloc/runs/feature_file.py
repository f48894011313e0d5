"""`features.parquet`, written as the rows come, with the column names that pycytominer expects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from protloc.core.files import atomic_path
from protloc.core.records import Records
from protloc.io.sheets.sheet import Sheet
from protloc.io.sheets.wells import well_name
from protloc.io.tables import beside_results, distinct_names
from protloc.model.parts import feature_set
from protloc.pipeline.rows import Measured, Plan

FEATURE_FILE = "features.parquet"
LINES_IN_A_GROUP = 5000
METADATA, FEATURE = "Metadata_", "Cells_"
KEYS = ("row", "cell", "series", "frame")
#: Model-free measures describe a cell, and are never features.
CELL_METADATA = {
    **dict.fromkeys(KEYS, pa.int64()),
    **dict.fromkeys(("x", "y", "nuclear_ratio"), pa.float64()),
    **dict.fromkeys(("compartment", "flags"), pa.string()),
}


def feature_names(plan: Plan) -> list[str]:
    """The file's feature columns."""
    roles = plan.imaging.roles if plan.imaging else ()
    sets = [feature_set(name) for name in plan.features]
    names = (name for each in sets for name in each.names(each.roles_among(roles)))
    return distinct_names(FEATURE + name for name in names)


def _row_metadata(sheet: Sheet) -> pd.DataFrame:
    """The sheet, led by the `Plate` and `Well` that pycytominer groups by."""
    plates, wells = sheet.texts("plate"), sheet.texts("well")
    # Rows that all had the same empty well would be pooled into one profile.
    wells = [well_name(well) or well or f"row{row:05d}" for row, well in enumerate(wells, 1)]
    places = {"Plate": plates.replace("", "unnamed"), "Well": wells}
    others = sheet.table.drop(columns=["plate", "well"], errors="ignore")
    names = (name.removeprefix(METADATA) for name in others)
    others.columns = beside_results([*CELL_METADATA, *places], names)
    return pd.concat([pd.DataFrame(places), others], axis=1)


@contextmanager
def feature_file(path: Path, sheet: Sheet, plan: Plan) -> Iterator[Callable[[Measured], None]]:
    """Give a function that takes each row. The file appears once the block has ended well."""
    rows = _row_metadata(sheet)
    kinds = CELL_METADATA | dict.fromkeys(rows, pa.string())
    metadata = {METADATA + name: kind for name, kind in kinds.items()}
    schema = pa.schema(metadata | dict.fromkeys(feature_names(plan), pa.float32()))
    waiting: list[tuple[Records, np.ndarray]] = []
    n_waiting = 0

    def flush() -> None:
        nonlocal n_waiting
        cells = np.concatenate([each for each, _ in waiting])
        columns = [
            *(cells[name] for name in CELL_METADATA),
            *(column for _, column in rows.iloc[cells["row"] - 1].items()),
            *np.concatenate([each for _, each in waiting]).T.copy(),
        ]
        writer.write_table(pa.table([pa.array(c) for c in columns], schema.names).cast(schema))
        waiting.clear()
        n_waiting = 0

    def add(row: Measured) -> None:
        nonlocal n_waiting
        if row.features:
            waiting.append((row.cells, row.features.values))
            n_waiting += len(row.features)
        if n_waiting >= LINES_IN_A_GROUP:
            flush()

    # Measured values neither repeat nor compress, so only the metadata is worth the time.
    packed = list(metadata)
    options = {"use_dictionary": packed, "write_statistics": packed, "compression": "none"}
    with atomic_path(path) as partial, pq.ParquetWriter(partial, schema, **options) as writer:
        yield add
        if waiting:
            flush()


def read_features(path: Path, cells: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """The feature columns and their values for these cells, each of which the file must have."""
    with pq.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith(METADATA)]
        stored = file.read([METADATA + name for name in KEYS]).to_pandas()
        lines = pd.Series(stored.index, pd.MultiIndex.from_frame(stored, names=KEYS))
        lines = lines.loc[pd.MultiIndex.from_frame(cells[list(KEYS)])].to_numpy()
        values, end = np.empty((len(cells), len(names)), np.float32), 0
        for group in range(file.num_row_groups if names else 0):
            block = np.column_stack(file.read_row_group(group, names).columns)
            start, end = end, end + len(block)
            wanted = (start <= lines) & (lines < end)
            values[wanted] = block[lines[wanted] - start]
    return names, values
