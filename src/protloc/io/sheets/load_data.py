"""CellProfiler's LoadData sheets."""

import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from protloc.core.errors import InputError
from protloc.io.sheets.columns import LOAD_DATA_COLUMN, channel_column


def from_load_data(table: pd.DataFrame, source: Path) -> pd.DataFrame:
    """Turn each channel's `FileName_` and `PathName_`, or `URL_`, into one column of paths."""
    plain = {re.sub("^image_", "", column.casefold()): column for column in table.columns}
    paths: dict[str, pd.Series] = {}
    spent = []
    for column in table.columns:
        match = LOAD_DATA_COLUMN.fullmatch(column)
        # Illumination functions are arrays, not images.
        if not match or table[column].str.contains(r"(?i)\.(?:npy|mat)$").any():
            continue
        name, prefix = match["name"], (match["objects"] or "").casefold()
        folder = plain.get(f"{prefix}pathname_{name.casefold()}")
        if match["objects"]:
            target = _mask_column(name)
        else:
            target = channel_column(name)
            _refuse_single_planes(table, plain, name, source)
        if target is None:
            continue
        if match["kind"].casefold() == "url":
            paths.setdefault(target, _from_urls(table[column]))
        else:
            paths[target] = _join_paths(table[folder], table[column]) if folder else table[column]
        spent += [column, folder] if folder else [column]
    joined = pd.DataFrame(paths, index=table.index, dtype=str)
    return pd.concat([joined, table.drop(columns=spent)], axis=1) if paths else table


def _mask_column(objects: str) -> str | None:
    if objects.casefold().startswith("nucle") and not objects.casefold().startswith("nucleol"):
        return "nucleus_mask"
    return "mask" if objects.casefold() in ("cell", "cells") else None


def _join_paths(folders: pd.Series, names: pd.Series) -> pd.Series:
    return (folders.str.rstrip("/\\") + "/" + names).where((folders != "") & (names != ""), names)


def _from_urls(urls: pd.Series) -> pd.Series:
    local = urls.str.replace(r"^file:(?://)?(?:/([A-Za-z]:))?", r"\1", regex=True)
    return local.map(unquote)


def _refuse_single_planes(
    table: pd.DataFrame, plain: dict[str, str], name: str, source: Path
) -> None:
    for kind in ("series", "frame"):
        column = plain.get(f"{kind}_{name.casefold()}")
        if column and not table[column].isin(["", "0"]).all():
            raise InputError(
                f"The column `{column}` picks planes by CellProfiler's own count",
                "List each file once in an `image` column, and give its roles with --channels.",
                source,
            )
