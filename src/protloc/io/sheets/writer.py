"""Writing a sheet as CSV, TSV or XLSX."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.files import atomic_path
from protloc.io.sheets.columns import PLANE_SEPARATOR, holds_files
from protloc.io.sheets.sheet import Sheet
from protloc.io.tables import write_csv

_EXCEL_ROWS = 1_048_575


def with_paths_from(sheet: Sheet, destination: Path | None) -> Sheet:
    """The sheet with paths that start at another folder, or with absolute ones."""
    table, origin = sheet.table.copy(), sheet.folder.resolve()

    def rebase(text: str) -> str:
        names = filter(None, text.split(PLANE_SEPARATOR))
        return PLANE_SEPARATOR.join(_relative(origin / name, destination) for name in names)

    for column in filter(holds_files, table.columns):
        table[column] = table[column].map(rebase)
    return replace(sheet, table=table)


def write_sheet(sheet: Sheet, path: Path) -> Sheet:
    """Write XLSX, TSV or CSV, by the suffix, with paths that start at the new file's folder."""
    table = with_paths_from(sheet, path.parent.resolve()).table
    suffix = path.suffix.casefold()
    if suffix == ".xlsx":
        _write_workbook(table, path)
    else:
        write_csv(table, path, separator="\t" if suffix == ".tsv" else ",")
    return replace(sheet, table=table, source=path, lines=())


def _relative(file: Path, folder: Path | None) -> str:
    # Windows has no relative path from one drive to another.
    if folder is None or file.drive != folder.drive:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell import Cell, WriteOnlyCell

    if len(table) > _EXCEL_ROWS:
        raise InputError(f"A workbook holds {_EXCEL_ROWS:,} rows at most", "Write CSV.", path)
    book = openpyxl.Workbook(write_only=True)
    worksheet = book.create_sheet("images")

    def as_text(text: str) -> Cell:
        """No formula, and no date when someone types SEPT2 over it."""
        cell = WriteOnlyCell(worksheet, text)
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in [table.columns, *table.itertuples(index=False, name=None)]:
        worksheet.append([as_text(text) for text in row])
    with atomic_path(path) as partial:
        book.save(partial)
