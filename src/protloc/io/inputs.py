"""A sheet, a folder or one image file, as a Sheet."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from protloc.io.channels.columns import settle_roles
from protloc.io.folders.scan import scan_folder
from protloc.io.formats.axes import parse_axes
from protloc.io.formats.files import IMAGE_SUFFIXES, is_image, open_image
from protloc.io.options import ReadOptions
from protloc.io.sheets.columns import protein_header
from protloc.io.sheets.plate_map import join_plate_map
from protloc.io.sheets.reader import read_sheet
from protloc.io.sheets.series import one_row_a_series
from protloc.io.sheets.sheet import Sheet


def open_input(path: Path | str, options: ReadOptions | None = None) -> Sheet:
    """The rows to work on, with every image column under its role."""
    path, options = Path(path).expanduser().absolute(), options or ReadOptions()
    if options.axes:
        parse_axes(options.axes)  # A mistake stops the run now, and not in every row.
    return _with_proteins(_rows(path, options))


def _with_proteins(sheet: Sheet) -> Sheet:
    """Left unread, such a column would have different proteins pooled, and leak through folds."""
    found = protein_header(sheet.table)
    if "protein" in sheet.table or found is None:
        return sheet
    with_column = replace(sheet, table=sheet.table.assign(protein=sheet.table[found]))
    return with_column.noting(f"The column `{found}` is taken to name the protein.")


def _rows(path: Path, options: ReadOptions) -> Sheet:
    if path.is_dir():
        return scan_folder(path, options, need_roles=True)
    if is_image(path) or path.name.casefold().endswith(IMAGE_SUFFIXES):
        with open_image(path):  # The only file's fault is the run's, not a row's.
            sheet = one_row_a_series(Sheet(pd.DataFrame({"image": [path.name]}), path))
    else:
        sheet = read_sheet(path)
    sheet = settle_roles(sheet, options.channels)
    if options.plate_map:
        sheet = join_plate_map(sheet, Path(options.plate_map))
        sheet.check_numbers()
    return sheet
