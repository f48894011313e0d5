"""Choosing the fields and cells that a report shows, and drawing them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.field import Field
from protloc.core.locations import NO_SIGNAL
from protloc.report.page import Run
from protloc.report.pictures import channel_picture, data_uri, field_picture, jpeg, portrait
from protloc.segmentation.filters import thinned

MAX_FIELDS = 9
#: The columns of `cells.csv` that say which field a cell is in.
FIELD = ["row", "series", "frame"]


def spread(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` lines, evenly from first to last."""
    return table.iloc[np.linspace(0, len(table) - 1, min(count, len(table))).round().astype(int)]


def from_many_images(cells: pd.DataFrame, count: int) -> pd.DataFrame:
    """The first lines, taking a second cell of an image only when every image has given one."""
    return cells.iloc[np.argsort(cells.groupby("row").cumcount().to_numpy(), kind="stable")[:count]]


def signal_white(cells: pd.DataFrame) -> float:
    """About where the run's cells with signal are shown white: the contrast for those without."""
    typical = cells.loc[cells["compartment"] != NO_SIGNAL, "intensity"].median()
    return -np.inf if pd.isna(typical) else 2 * float(typical)


def outlined_fields(
    run: Run, cells: pd.DataFrame, colours: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Fields from all over the run, each cell outlined in the colour of its `predicted`.

    The one that best shows which channel is which also has `channels`, a picture of each.
    """
    if cells.empty:
        return []
    shown: list[dict[str, Any]] = []
    clearest: tuple[float, int, Field] | None = None
    white = signal_white(cells)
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
            is_blank = bool((own["compartment"] == NO_SIGNAL).all())
            picture = field_picture(*seen, by_id, white if is_blank else -np.inf)
            likeness = np.inf if is_blank else _likeness(seen[0])
            if clearest is None or likeness < clearest[0]:
                clearest = likeness, len(shown), seen[0]
            shown.append(
                {
                    "place": (row, series, frame),
                    "name": _field_name(run, row, series, frame, of_row[FIELD].max()),
                    "n_cells": len(own),
                    "picture": data_uri(jpeg(picture)),
                    "roles": list(seen[0].channels),
                    "is_blank": is_blank,
                    "channels": [],
                }
            )
    if clearest and len(clearest[2].origins) > 1:
        shown[clearest[1]]["channels"] = _channels(clearest[2])
    return shown


def _field_name(run: Run, row: int, series: int, frame: int, last: Mapping[str, int]) -> str:
    numbers = {"series": series, "frame": frame}
    return ", ".join([run.names[row - 1], *(f"{k} {n}" for k, n in numbers.items() if last[k] > 1)])


def _likeness(field: Field) -> float:
    """The correlation of the first two channels. Where it is high, a swap would not show."""
    first, *others = (thinned(image) for image in field.channels.values())
    if not others or not np.ptp(first) or not np.ptp(others[0]):
        return 1.0
    return float(np.corrcoef(first, others[0])[0, 1])


def _channels(field: Field) -> list[dict[str, str]]:
    return [
        {
            "role": role,
            "origin": origin,
            "picture": data_uri(jpeg(channel_picture(field.channels[role]))),
        }
        for role, origin in field.origins.items()
    ]


def with_portraits(
    run: Run, *tables: pd.DataFrame, among: pd.DataFrame | None = None
) -> list[list[dict[str, Any]]]:
    """Each table's lines of `cells.csv`, with a `picture` and a `name`. A field is read once.

    `among` is all the run's cells, which tell its films and its contrast better than a few do.
    """
    lists = [table.to_dict("records") for table in tables]
    wanted = sorted((cell for each in lists for cell in each), key=lambda c: [c[k] for k in FIELD])
    if not wanted:
        return lists
    among = pd.DataFrame(wanted) if among is None else among
    last, white = among[FIELD].groupby("row").max(), signal_white(among)
    for cell in wanted:
        row, series, frame = (cell[key] for key in FIELD)
        if seen := run.look(row, series, frame):
            own_white = white if cell["compartment"] == NO_SIGNAL else -np.inf
            cell["picture"] = data_uri(jpeg(portrait(*seen, cell["cell"], own_white)))
            cell["name"] = _field_name(run, row, series, frame, last.loc[row])
    return [[cell for cell in each if "picture" in cell] for each in lists]
