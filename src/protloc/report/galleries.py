"""Choosing the fields and cells that a report shows, and drawing them."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import cv2
import numpy as np
import pandas as pd

from protloc.core.cells import FIELD, Cells
from protloc.core.field import Field
from protloc.core.filters import subsample
from protloc.core.locations import NO_SIGNAL
from protloc.core.records import evenly_spaced
from protloc.io.rendering import (
    CELL_SIDE,
    FIELD_SIDE,
    data_uri,
    jpeg,
    jpeg_within,
    render_cell,
    render_channel,
    render_field,
    render_puncta,
)
from protloc.measurement.puncta import counted_circles
from protloc.report.figures.files import Plot
from protloc.report.page import Run

MAX_FIELDS, FIELD_BYTES = 9, 180_000
#: The share of the map's colour, at its hottest.
OPACITY = 0.55


def from_many_images(cells: pd.DataFrame, count: int) -> pd.DataFrame:
    """The first cells, taking a second cell of an image only when every image has given one."""
    return cells.iloc[np.argsort(cells.groupby("row").cumcount().to_numpy(), kind="stable")[:count]]


def signal_white(cells: pd.DataFrame) -> float:
    """About where the run's cells with signal are shown white: the contrast for those without."""
    typical = cells.loc[cells["compartment"] != NO_SIGNAL, "intensity"].median()
    return -np.inf if pd.isna(typical) else 2 * float(typical)


def outlined_fields(
    run: Run, cells: pd.DataFrame, colours: Mapping[str, str], of_nuclei: bool = False
) -> list[dict[str, Any]]:
    """Fields from all over the run, each cell outlined in the colour of its `predicted`.

    The one that best shows which channel is which also has `channels`, a thumbnail of each.
    `of_nuclei` colours the outlines of the nuclei instead, which leaves a membrane in view.
    """
    if cells.empty:
        return []
    shown: list[dict[str, Any]] = []
    clearest: tuple[float, int, Field] | None = None
    white = signal_white(cells)
    for row, series, frame in (
        evenly_spaced(cells[FIELD].drop_duplicates(), MAX_FIELDS).to_numpy().tolist()
    ):
        if seen := run.load_field(row, series, frame):
            of_row = cells[cells["row"] == row]
            own = of_row[(of_row["series"] == series) & (of_row["frame"] == frame)]
            is_blank = _is_blank(own)
            thumbnail = draw_field(*seen, own, colours, white, of_nuclei)
            correlation = np.inf if is_blank else _channel_correlation(seen[0])
            if clearest is None or correlation < clearest[0]:
                clearest = correlation, len(shown), seen[0]
            shown.append(
                {
                    "place": (row, series, frame),
                    "name": field_name(run, row, series, frame, of_row[FIELD].max()),
                    "n_cells": len(own),
                    "card": own["card"].iat[0] if "card" in own else None,
                    "thumbnail": data_uri(jpeg_within(thumbnail, FIELD_BYTES)),
                    "roles": list(seen[0].channels),
                    "is_blank": is_blank,
                    "channels": [],
                }
            )
    if clearest and len(clearest[2].origins) > 1:
        shown[clearest[1]]["channels"] = _channels(clearest[2])
    return shown


def _is_blank(cells: pd.DataFrame) -> bool:
    return bool((cells["compartment"] == NO_SIGNAL).all())


def draw_field(
    field: Field,
    outlines: Cells,
    cells: pd.DataFrame,
    colours: Mapping[str, str],
    white: float,
    of_nuclei: bool,
    side: int = FIELD_SIDE,
) -> np.ndarray:
    """With `cells` outlined by their `predicted`. `white` is for a field with no signal."""
    calls = zip(cells["cell"], cells["predicted"], strict=True) if colours else ()
    by_id = {cell: colours[call] for cell, call in calls if call in colours}
    if of_nuclei and outlines.nuclei is not None:
        outlines = replace(outlines, labels=outlines.nuclei, nuclei=None)
    return render_field(field, outlines, by_id, white if _is_blank(cells) else -np.inf, side)


def field_name(run: Run, row: int, series: int, frame: int, last: Mapping[str, int]) -> str:
    numbers = {"series": series, "frame": frame}
    return ", ".join([run.names[row - 1], *(f"{k} {n}" for k, n in numbers.items() if last[k] > 1)])


def _channel_correlation(field: Field) -> float:
    """The correlation of the first two channels. Where it is high, a swap would not show."""
    first, *others = (subsample(image) for image in field.channels.values())
    if not others or not np.ptp(first) or not np.ptp(others[0]):
        return 1.0
    return float(np.corrcoef(first, others[0])[0, 1])


def _channels(field: Field) -> list[dict[str, str]]:
    return [
        {
            "role": role,
            "origin": origin,
            "thumbnail": data_uri(jpeg(render_channel(field.channels[role]))),
        }
        for role, origin in field.origins.items()
    ]


def with_thumbnails(
    run: Run,
    *tables: pd.DataFrame,
    among: pd.DataFrame | None = None,
    with_puncta: bool = False,
    most_bytes: float = np.inf,
) -> list[list[dict[str, Any]]]:
    """Each table's records from `cells.csv`, with a `thumbnail` and a `name`. A field is read once.

    `among` is all the run's cells, which tell its films and its contrast better than a few do.
    """
    lists = [table.to_dict("records") for table in tables]
    wanted = sorted((cell for each in lists for cell in each), key=lambda c: [c[k] for k in FIELD])
    if not wanted:
        return lists
    among = pd.DataFrame(wanted) if among is None else among
    last, white = among[FIELD].groupby("row").max(), signal_white(among)
    for (row, series, frame), group in groupby(wanted, lambda cell: [cell[key] for key in FIELD]):
        if not (seen := run.load_field(row, series, frame)):
            continue
        own = list(group)
        circles = counted_circles(*seen, own) if with_puncta else []
        for n, cell in enumerate(own):
            own_white = white if cell["compartment"] == NO_SIGNAL else -np.inf
            image = (
                render_puncta(*seen, cell["cell"], circles[n])
                if with_puncta
                else render_cell(*seen, cell["cell"], own_white)
            )
            cell["thumbnail"] = data_uri(jpeg_within(image, most_bytes))
            cell["name"] = field_name(run, row, series, frame, last.loc[row])
    return [[cell for cell in each if "thumbnail" in cell] for each in lists]


def preview(plot: Plot, most_bytes: float) -> Plot:
    """For a page: with a montage's lossless pixels as JPEG, if they take more bytes than this."""

    def compress(match: re.Match[bytes]) -> bytes:
        png = np.frombuffer(base64.b64decode(match[1]), np.uint8)
        if len(png) <= most_bytes:
            return match[0]
        image = cv2.cvtColor(cv2.imdecode(png, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
        return data_uri(jpeg_within(image, most_bytes)).encode()

    if plot.name[-1] != "montage":
        return plot
    return replace(plot, svg=re.sub(rb'data:image/png;base64,([^"]+)', compress, plot.svg))


def render_attention(protein: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The 8-bit square that the network saw, and beside it the same under its map from 0 to 1."""
    size = CELL_SIDE, CELL_SIDE
    protein, heat = (cv2.resize(each, size) for each in (protein, heat))
    grey = np.repeat(protein[..., None], 3, axis=2)
    opacity = OPACITY * np.sqrt(heat)[..., None]
    colours = cv2.applyColorMap((230 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    heated = (1 - opacity) * grey + opacity * colours
    return np.hstack([grey, heated.astype(np.uint8)])


def attention_gallery(
    maps: Iterable[tuple[dict[str, Any], np.ndarray, np.ndarray]],
) -> list[dict[str, Any]]:
    """Each cell's row of `cells.csv`, with a `thumbnail` of its protein and its map."""
    return [
        cell | {"thumbnail": data_uri(jpeg(render_attention(protein, heat)))}
        for cell, protein, heat in maps
    ]
