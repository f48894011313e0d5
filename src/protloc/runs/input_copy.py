"""A copy of input that has no files of its own, so that its run can be reviewed and repeated."""

from dataclasses import replace
from pathlib import Path

from protloc.core.caching import digest
from protloc.io.sheets.columns import holds_files
from protloc.io.sheets.sheet import Sheet
from protloc.io.sheets.writer import write_sheet

FOLDER = "input-copy"
SHEET, MODEL = f"{FOLDER}/sheet.csv", f"{FOLDER}/run.model"


def content_digest(sheet: Sheet) -> str:
    """Tells one sheet in memory from another, as a path does for a file."""
    arrays = ((name, each.axes, each.pixels) for name, each in sheet.arrays.items())
    return (
        digest(*(part for array in arrays for part in array))
        if sheet.arrays
        else str(sheet.folder.absolute())
    )


def write_input(sheet: Sheet, folder: Path) -> None:
    """The sheet, and a TIFF for each of its arrays."""
    files = {name: folder / FOLDER / f"{name.replace(' ', '_')}.tif" for name in sheet.arrays}
    for name, path in files.items():
        sheet.arrays[name].write(path)
    paths = {name: str(path.resolve()) for name, path in files.items()}
    table = sheet.table.copy()
    for column in filter(holds_files, table):
        table[column] = [paths.get(text, text) for text in table[column]]
    write_sheet(replace(sheet, table=table), folder / SHEET)
