"""`protloc scan`: a sheet from the names of a folder's files."""

from pathlib import Path
from typing import Unpack

from protloc.core.errors import InputError, SetupError
from protloc.core.files import check_writable
from protloc.io.fields import read_fields
from protloc.io.folders.scan import scan_folder
from protloc.io.sheets.sheet import Sheet
from protloc.io.sheets.writer import write_sheet
from protloc.pipeline.settings import Options, Settings

SUFFIXES = (".csv", ".tsv", ".xlsx")


def scan(folder: Path | str, out: Path | str, **options: Unpack[Options]) -> Sheet:
    """Write a sheet for the user to check and extend.

    Returns it: `table` holds its rows, `notes` what was decided, `unplaced` the files left out.
    """
    settings, path = Settings.of(options), Path(out).absolute()
    if path.suffix.casefold() not in SUFFIXES or path.is_dir():
        fix = "Give -o a name that ends in .csv, .tsv or .xlsx."
        raise SetupError("The sheet cannot be written under this name", fix, path)
    check_writable(path, settings.overwrite)
    sheet = scan_folder(folder, settings.read)
    return write_sheet(sheet.noting(*_open_roles(sheet, settings)), path)


def _open_roles(sheet: Sheet, settings: Settings) -> list[str]:
    """A sheet cannot say which channel inside a file has which role."""
    if "image" not in sheet.table:
        return []
    try:
        next(read_fields(sheet.row(1), settings.read))
    except SetupError as error:
        return [f"Each command that reads this sheet needs --channels. {error.cause}. {error.fix}"]
    except InputError:
        return []  # That row will fail by itself.
    if channels := settings.read.channels:
        return [f"The sheet does not hold the roles: give each command --channels {channels}"]
    return []
