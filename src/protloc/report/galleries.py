"""Choosing the fields and cells that a report shows, and drawing them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from protloc.report.page import Run
from protloc.report.pictures import data_uri, field_picture, jpeg, portrait

MAX_FIELDS = 9
#: The columns of `cells.csv` that say which field a cell is in.
FIELD = ["row", "series", "frame"]


def spread(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` lines, evenly from first to last."""
    return table.iloc[np.linspace(0, len(table) - 1, min(count, len(table))).round().astype(int)]


def from_many_images(cells: pd.DataFrame, count: int) -> pd.DataFrame:
    """The first lines, taking a second cell of an image only when every image has given one."""
    return cells.iloc[np.argsort(cells.groupby("row").cumcount().to_numpy(), kind="stable")[:count]]


def outlined_fields(
    run: Run, cells: pd.DataFrame, colours: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Fields from all over the run, each cell outlined in the colour of its `predicted`."""
    if cells.empty:
        return []
    shown = []
    for row, series, frame in (
        spread(cells[FIELD].drop_duplicates(), MAX_FIELDS).to_numpy().tolist()
    ):
        if seen := run.look(row, series, frame):
            of_row = cells[cells["row"] == row]
            own = of_row[(of_row["series"] == series) & (of_row["frame"] == frame)]
            by_id = {
                i: colours[call]
                for i, call in zip(own["cell"], own["predicted"], strict=True)
                if call in colours
            }
            parts = [
                f"{name} {n}"
                for name, n in (("series", series), ("frame", frame))
                if of_row[name].max() > 1
            ]
            picture = data_uri(jpeg(field_picture(*seen, by_id)))
            name = ", ".join([run.names[row - 1], *parts])
            shown.append({"row": row, "name": name, "n_cells": len(own), "picture": picture})
    return shown


def with_portraits(run: Run, *tables: pd.DataFrame) -> list[list[dict[str, Any]]]:
    """Each table's lines of `cells.csv`, with a `picture` and a `name`. A field is read once."""
    lists = [table.to_dict("records") for table in tables]
    for cell in sorted(
        (cell for each in lists for cell in each), key=lambda c: [c[k] for k in FIELD]
    ):
        if seen := run.look(*(cell[key] for key in FIELD)):
            cell["picture"] = data_uri(jpeg(portrait(*seen, cell["cell"])))
            cell["name"] = run.names[cell["row"] - 1]
    return [[cell for cell in each if "picture" in cell] for each in lists]
