"""Reading a finished run's files, whose tables a user may have sorted or filtered since."""

from pathlib import Path
from typing import Any

import pandas as pd

from protloc.core.errors import InputError
from protloc.io.tables import read_csv
from protloc.runs.folder import read_record

#: The columns of `cells.csv` that are text, whatever they look like.
TEXTS = ("fingerprint", "compartment", "flags", "predicted", "best_guess")


def finished_record(folder: Path) -> dict[str, Any]:
    """The `run.json` of a run that ended well, and whose cells can be reviewed or exported."""
    record = read_record(folder)
    command = record["identity"]["command"]
    if command not in ("locate", "segment", "measure"):
        fix = "Give the result of `locate`, `segment` or `measure`."
        raise InputError(f"This is the result of `protloc {command}`", fix, folder)
    if not record["finished"]:
        fix = "Repeat that command into this folder, which keeps any labels."
        raise InputError(f"This is an unfinished run of `protloc {command}`", fix, folder)
    return record


def read_images(folder: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """`images.csv` in the sheet's order. A row without `cells` that was deleted is blank."""
    path = folder / "images.csv"
    images = read_csv(path)
    if {"row", "status"} <= set(images) and images["row"].str.isdecimal().all():
        indices = images["row"].astype(int) - 1
        if indices.is_unique and (cells["row"] - 1).isin(indices).all():
            return images.set_axis(indices).reindex(
                range(max(indices, default=-1) + 1), fill_value=""
            )
    raise changed_file(path)


def changed_file(path: Path) -> InputError:
    fix = "Run protloc into this folder again, which keeps any labels."
    return InputError("This file no longer fits the rest of the run", fix, path)
