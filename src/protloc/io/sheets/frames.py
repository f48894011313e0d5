"""A sheet from a DataFrame, a dictionary of roles or one array."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.field import ROLES
from protloc.io.formats.arrays import ImageArray, is_array
from protloc.io.sheets.columns import (
    FILE_COLUMNS,
    IMAGE_COLUMNS,
    file_synonym,
    holds_files,
    standard_name,
)
from protloc.io.sheets.reader import clean_sheet
from protloc.io.sheets.sheet import Sheet

#: The column that each key of a dictionary stands for.
KEY_COLUMNS = {role: f"{role}_image" for role in (*ROLES, "ihc")}
_KEYS = ", ".join([*KEY_COLUMNS, "mask", "nucleus_mask"])


def sheet_of_roles(images: Mapping[Any, Any], axes: str | None) -> Sheet:
    """One row. Keys that are not roles, such as `pixel_size_um`, are its further columns."""
    row = {KEY_COLUMNS.get(key, key): value for key, value in images.items() if value is not None}
    for column, value in row.items():
        if column in FILE_COLUMNS and not (is_array(value) or isinstance(value, str | os.PathLike)):
            cause = f"The {column.removesuffix('_image')} is of type {type(value).__name__}"
            raise InputError(cause, "Give an array, or the path of an image file.")
    if not row.keys() & set(IMAGE_COLUMNS):
        keys = ", ".join(map(repr, images)) or "none"
        raise InputError(f"The dictionary holds no image (its keys: {keys})", f"Use: {_KEYS}.")
    return _sheet([(name, [value]) for name, value in row.items()], axes, Path("<arrays>"))


def sheet_of_frame(frame: pd.DataFrame, axes: str | None) -> Sheet:
    """Its image columns hold arrays, or paths that start at the working folder."""
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    columns = [(name, list(values)) for name, values in frame.items()]
    return _sheet(columns, axes, Path("<DataFrame>"))


def _sheet(columns: list[tuple[Any, list[Any]]], axes: str | None, source: Path) -> Sheet:
    arrays: dict[str, ImageArray] = {}
    headers, texts = [], []
    for name, values in columns:
        header = str(name).strip()
        if any(map(is_array, values)):
            header = _array_column(header, values)
        cells = []
        for number, value in enumerate(values, 1):
            if is_array(value) and holds_files(header):
                text = f"{header.removesuffix('_image')} array" + f" {number}" * (len(values) > 1)
                arrays[text] = ImageArray.of(value, _axes_of(header, axes), text)
            else:
                text = _text(value)
            cells.append(text)
        headers.append(header)
        texts.append(pd.Series(cells, range(1, len(cells) + 1), "str"))
    table = pd.concat(texts, axis=1).set_axis(headers, axis=1) if texts else pd.DataFrame()
    return replace(clean_sheet(table, source, arrays=arrays), arrays=arrays, in_memory=True)


def _array_column(header: str, values: list[Any]) -> str:
    column = KEY_COLUMNS.get(header) or standard_name(header) or file_synonym(header) or header
    if holds_files(column):
        return column
    if any(len(getattr(value, "shape", ())) > 1 for value in values):
        raise InputError(f"`{header}` holds images, but is not a role", f"Use: {_KEYS}.")
    return header


def _axes_of(column: str, axes: str | None) -> str | None:
    """Stained tissue is always in colour, which arrays have last."""
    return axes or ("YXS" if column == "ihc_image" else None)


def _text(value: Any) -> str:
    """A list, such as a row's locations, is joined as a sheet has it."""
    if is_array(value) or isinstance(value, set | frozenset):
        return ";".join(sorted(map(str, value)))
    return "" if pd.isna(value) else str(value).strip()
