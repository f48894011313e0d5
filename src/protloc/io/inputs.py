"""A sheet, a folder or one image file, as a Sheet."""

from pathlib import Path

import pandas as pd

from protloc.core.errors import InputError
from protloc.io.options import ReadOptions
from protloc.io.sheet import Sheet
from protloc.io.tables import read_csv


def open_input(path: Path | str, options: ReadOptions | None = None) -> Sheet:
    path = Path(path).absolute()
    if not path.is_file():
        raise InputError("There is no such file", file=path)
    if path.suffix == ".csv":
        return Sheet(read_csv(path), path)
    return Sheet(pd.DataFrame({"image": [path.name]}), path)
