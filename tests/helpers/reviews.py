"""A simulated screen with a pattern that its model does not know, ready to be reviewed."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from helpers.sheets import write_sheet

import protloc
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.labelling import Labelling

KNOWN, NEW = ("Cytosol", "Nucleoplasm"), "Nucleoli"


@dataclass(frozen=True)
class Screen:
    training: Path
    model: Path
    #: Four cells a row. The proteins are C1 to C3 and P1 to P3 (KNOWN), N1 to N4 (NEW) and DARK.
    sheet: Path
    result: Path


@cache
def _screen(folder):
    rows = [{"location": name, "protein": f"{name} {i}"} for name in KNOWN for i in range(4)]
    training = write_sheet(folder / "training", rows)
    model = protloc.train(training, folder / "old.model", jobs=1).path
    drawn = [("C", KNOWN[0], 3), ("P", KNOWN[1], 3), ("N", NEW, 4)]
    rows = [{"drawn": name, "protein": f"{a}{i + 1}"} for a, name, n in drawn for i in range(n)]
    sheet = write_sheet(folder / "screen", [*rows, {"drawn": "none", "protein": "DARK"}], seed=1)
    result = protloc.locate(sheet, folder / "result", model=model, jobs=1).path
    return Screen(training, model, sheet, result)


def shared_screen(tmp_path_factory):
    """Made once for all tests, which must not change it."""
    return _screen(tmp_path_factory.getbasetemp() / "reviewed-screen")


def copied(folder, tmp_path):
    return Path(shutil.copytree(folder, tmp_path / folder.name))


def indices_of(run, *proteins):
    return np.flatnonzero(np.isin(run.of_rows("protein"), proteins)).tolist()


def label(folder, **proteins):
    """Label whole proteins, as in `label(folder, N1="Nucleoli")`."""
    labelling = Labelling(FinishedRun(folder))
    for protein, text in proteins.items():
        labelling.label(indices_of(labelling.run, protein), text.split(";"))
    return labelling
