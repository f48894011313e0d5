"""`protloc export`: a result folder in the formats of other tools."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.errors import InputError, SetupError
from protloc.core.field import Labels
from protloc.io.exports_anndata import require_anndata, write_anndata
from protloc.io.exports_geojson import Json, cell_object, outline, write_geojson
from protloc.io.sheet import Sheet
from protloc.io.tables import beside_results, read_csv
from protloc.report.colours import call_colours, rgb
from protloc.segmentation.objects import boxes
from protloc.workflows.feature_file import FEATURE_FILE, KEYS, read_features
from protloc.workflows.masks import count_series, read_masks
from protloc.workflows.run_tables import TEXTS, changed_file, finished_record, read_images
from protloc.workflows.settings import split_names

#: Each format's files, within the result folder.
FORMATS = {"anndata": "cells.h5ad", "geojson": "geojson/row*.geojson"}


def export(
    folder: Path | str, *, to: str | Sequence[str], overwrite: bool = False
) -> dict[str, Path]:
    """Write the result of `locate`, `segment` or `measure` as `anndata`, `geojson` or both.

    The files go into `folder`. For each format, the answer has its file or its folder of files.
    """
    folder, formats = Path(folder).absolute(), split_names(to)
    record = finished_record(folder)
    _check(folder, record["identity"]["command"], formats)
    earlier = [path for name in formats for path in sorted(folder.glob(FORMATS[name]))]
    if earlier and not overwrite:
        raise SetupError("This file exists", "Add --overwrite to replace it.", earlier[0])
    cells = _read_cells(folder / "cells.csv")
    images = read_images(folder, cells)
    written = {}
    if "anndata" in formats:
        written["anndata"] = _export_anndata(folder, record, cells, images)
    if "geojson" in formats:
        calls = cells["predicted" if record.get("model") else "compartment"]
        for path in folder.glob(FORMATS["geojson"]):
            path.unlink()
        written["geojson"] = _export_geojson(folder, cells, calls, images)
    return written


def _check(folder: Path, command: str, formats: Sequence[str]) -> None:
    for name in formats or [""]:
        if name not in FORMATS:
            raise SetupError(f"There is no format `{name}`", f"Choose from: {', '.join(FORMATS)}.")
    if "geojson" in formats and command == "measure":
        fix = "For GeoJSON, export the result of `locate` or `segment`."
        raise InputError("`protloc measure` keeps no outlines", fix, folder)
    if "anndata" in formats:
        require_anndata()


def _read_cells(path: Path) -> pd.DataFrame:
    """Every column, also any that the user added. The lines may have been sorted or filtered."""
    cells = read_csv(path)
    if cells.empty:
        raise InputError("This run found no cells, so there is nothing to export", file=path)
    for name in cells.columns.difference(TEXTS):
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


def _export_anndata(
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


def _export_geojson(
    folder: Path, cells: pd.DataFrame, calls: pd.Series, images: pd.DataFrame
) -> Path:
    target = (folder / FORMATS["geojson"]).parent
    colours = call_colours(calls.value_counts().index)
    by_row = cells.groupby("row").indices
    sheet = Sheet(images, folder)

    def objects(row: int, series: int, own: pd.DataFrame) -> Iterator[Json]:
        for frame, field in own.groupby("frame"):
            labels, nuclei = read_masks(folder, row, series, frame - 1)
            found = dict(boxes(labels))
            if not found.keys() >= set(field["cell"]):
                raise changed_file(folder / images.at[row - 1, "cell_mask_file"])
            for facts, call in zip(field.to_dict("records"), calls[field.index], strict=True):
                shapes = _outlines(labels, nuclei, facts["cell"], found[facts["cell"]])
                yield cell_object(*shapes, frame - 1, call, rgb(colours[call]), facts)

    for line, name in sheet.row_names()[sheet.texts("cell_mask_file") != ""].items():
        row, own = line + 1, cells.iloc[by_row.get(line + 1, [])]
        stem = f"row{row:05d}_" + re.sub(r"[^\w.-]+", "_", Path(name).stem)[:50]
        count = count_series(folder, row)
        if count == 1:
            write_geojson(objects(row, 0, own), target / f"{stem}.geojson")
            continue
        for series in range(count):
            path = target / f"{stem}_series{series + 1}.geojson"
            write_geojson(objects(row, series, own[own["series"] == series + 1]), path)
    return target


def _outlines(
    labels: Labels, nuclei: Labels | None, cell: int, box: tuple[slice, slice]
) -> tuple[Json, Json | None]:
    corner = box[1].start, box[0].start
    has_nucleus = nuclei is not None and (nucleus := nuclei[box] == cell).any()
    return outline(labels[box] == cell, *corner), outline(nucleus, *corner) if has_nucleus else None
