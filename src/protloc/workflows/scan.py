"""`protloc scan`: a sheet from the names of a folder's files."""

from pathlib import Path
from typing import Unpack

from protloc.core.errors import SetupError
from protloc.io.folders import scan_folder
from protloc.io.sheet import Sheet
from protloc.io.sheet_writer import write_sheet
from protloc.workflows.settings import Options, Settings

SUFFIXES = (".csv", ".tsv", ".xlsx")


def scan(folder: Path | str, out: Path | str, **options: Unpack[Options]) -> Sheet:
    """Write a sheet for the user to check and extend.

    Returns it: `table` holds its rows, `notes` what was decided, `unplaced` the files left out.
    """
    settings, path = Settings.of(options), Path(out).absolute()
    if path.suffix.casefold() not in SUFFIXES or path.is_dir():
        fix = "Give -o a name that ends in .csv, .tsv or .xlsx."
        raise SetupError("The sheet cannot be written under this name", fix, path)
    settings.check_writable(path)
    return write_sheet(scan_folder(folder, settings.read), path)
