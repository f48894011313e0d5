"""A result folder's tables and masks, written in each format."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.colours import call_colours
from protloc.core.errors import InputError, SetupError
from protloc.core.field import Labels
from protloc.core.labels import boxes
from protloc.io.rendering import rgb
from protloc.io.sheets.sheet import Sheet
from protloc.io.tables import beside_results, read_csv
from protloc.pipeline.calls import DESIGN_COLUMNS
from protloc.runs.exports.anndata import require_anndata, write_anndata
from protloc.runs.exports.geojson import Json, cell_object, outline, write_geojson
from protloc.runs.feature_file import FEATURE_FILE, KEYS, read_features
from protloc.runs.masks import MaskStore, Reader
from protloc.runs.tables import TEXTS, changed_file

#: Each format's files, within the result folder.
FORMATS = {"anndata": "cells.h5ad", "geojson": "geojson/row*.geojson"}


def check_formats(folder: Path, formats: Sequence[str]) -> None:
    for name in formats or [""]:
        if name not in FORMATS:
            raise SetupError(f"There is no format `{name}`", f"Choose from: {', '.join(FORMATS)}.")
    if "geojson" in formats and not any(folder.glob("masks/row*.tif")):
        raise InputError("This folder holds no outlines", "Run protloc into it again.", folder)
    if "anndata" in formats:
        require_anndata()


def read_all_columns(path: Path) -> pd.DataFrame:
    """The results, and any column that the user added. The rows may be sorted or filtered."""
    # Those of the design are the sheet's, and are taken from there as text.
    cells = read_csv(path).drop(columns=list(DESIGN_COLUMNS), errors="ignore")
    if cells.empty:
        raise InputError("This run found no cells, so there is nothing to export", file=path)
    for name in cells.columns.difference(
        [*TEXTS, "candidates", "scored", "user_label", "model_predicted"]
    ):
        if (truth := cells[name].str.lower()).isin(["true", "false"]).all():
            cells[name] = truth == "true"
        else:
            with suppress(ValueError):
                cells[name] = cells[name].replace("", None).astype(float)
    try:
        cells = cells.astype(dict.fromkeys(KEYS, int) | dict.fromkeys("xy", float))
        if not cells.duplicated(list(KEYS)).any() and set(TEXTS) <= set(cells):
            return cells
    except (KeyError, ValueError):
        pass
    raise changed_file(path)


def export_anndata(
    folder: Path, record: dict[str, Any], cells: pd.DataFrame, images: pd.DataFrame
) -> Path:
    path, feature_file = folder / FORMATS["anndata"], folder / FEATURE_FILE
    names: list[str] = []
    values = np.zeros((len(cells), 0), np.float32)
    if record["identity"]["command"] == "measure" or record.get("model"):
        try:
            names, values = read_features(feature_file, cells)
        except (LookupError, ValueError, OSError):
            raise changed_file(feature_file) from None
    # The sheet's own columns lie between these two.
    sheet = images.loc[:, "row":"status"].iloc[:, 1:-1]
    sheet = sheet.set_axis(beside_results(cells.columns, sheet.columns), axis=1)
    obs = pd.concat([cells, sheet.loc[cells["row"] - 1].set_axis(cells.index)], axis=1)
    keys = cells[["row", "series", "frame", "cell"]].itertuples(index=False)
    obs.index = ["r{}_s{}_t{}_c{}".format(*key) for key in keys]
    write_anndata(values, names, obs, {"run": json.dumps(record)}, path)
    return path


def export_geojson(
    folder: Path, cells: pd.DataFrame, calls: pd.Series, images: pd.DataFrame
) -> Path:
    target = (folder / FORMATS["geojson"]).parent
    colours = call_colours(calls.value_counts().index)
    by_row = cells.groupby("row").indices
    sheet, masks = Sheet(images, folder), MaskStore(folder)

    def objects(row: int, read: Reader, series: int, own: pd.DataFrame) -> Iterator[Json]:
        for frame, field in own.groupby("frame"):
            labels, nuclei = read(series, frame - 1)
            found = dict(boxes(labels))
            if not found.keys() >= set(field["cell"]):
                raise changed_file(folder / images.at[row - 1, "cell_mask_file"])
            for facts, call in zip(field.to_dict("records"), calls[field.index], strict=True):
                shapes = _outlines(labels, nuclei, facts["cell"], found[facts["cell"]])
                yield cell_object(*shapes, frame - 1, call, rgb(colours[call]), facts)

    for index, name in sheet.row_names()[sheet.texts("cell_mask_file") != ""].items():
        row, own = index + 1, cells.iloc[by_row.get(index + 1, [])]
        stem = f"row{row:05d}_" + re.sub(r"[^\w.-]+", "_", Path(name).stem)[:50]
        count = masks.count_series(row)
        with masks.reader(row) as read:
            for series in range(count):
                suffix = f"_series{series + 1}" if count > 1 else ""
                part = own[own["series"] == series + 1] if count > 1 else own
                write_geojson(objects(row, read, series, part), target / f"{stem}{suffix}.geojson")
    return target


def _outlines(
    labels: Labels, nuclei: Labels | None, cell: int, box: tuple[slice, slice]
) -> tuple[Json, Json | None]:
    corner = box[1].start, box[0].start
    has_nucleus = nuclei is not None and (nucleus := nuclei[box] == cell).any()
    return outline(labels[box] == cell, *corner), outline(nucleus, *corner) if has_nucleus else None
