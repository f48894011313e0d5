"""How long a user waits: for help, for one field, for the demo, and for training on a screen."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.cost import protloc_cost
from protloc.io.inputs import open_input
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings

N_CELLS = 100_000


def command_seconds(*arguments: str | Path, repeats: int = 3) -> float:
    """The median, by the clock."""
    return median(protloc_cost(*arguments).wall for _ in range(repeats))


def first_run_seconds(*arguments: str | Path) -> float:
    """With no compiled kernels and no list of fonts, as after installing."""
    with tempfile.TemporaryDirectory() as folder:
        return protloc_cost(*arguments, NUMBA_CACHE_DIR=folder, MPLCONFIGDIR=folder).wall


def well_seconds(data: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for path in (data / "bbbc013-plate" / "images").glob("*-A-01.png"):
            shutil.copy(path, folder)
        return command_seconds("locate", folder, "-o", "out", "--channels", "protein=1,nucleus=2")


def training_seconds(data: Path) -> float:
    recipe, sheet = load_recipe(), open_input(data / "hpa-cells" / "sheet.csv")
    rng = np.random.default_rng(0)
    measured, _ = Dataset.measure(sheet, recipe, Settings.of({})).examples()
    many = measured.take(rng.integers(len(measured), size=N_CELLS * (1 + len(recipe.copies))))
    values = many.features.values
    values += 0.3 * values.std(axis=0) * rng.standard_normal(values.shape, np.float32)
    start = time.perf_counter()
    recipe.classifier().fit(many)
    return time.perf_counter() - start


def run(data: Path) -> str:
    field = "locate", data / "hpa-fields" / "images", "-o", "out"
    seconds = {
        "`protloc --help`": command_seconds("--help", repeats=7),
        "`protloc locate` on one well of `bbbc013-plate`, two channels of 640 x 640": well_seconds(
            data
        ),
        "`protloc locate` on `hpa-fields`, four channels of 2048 x 2048": command_seconds(*field),
        "The same, first after installing": first_run_seconds(*field),
        "`protloc demo`": command_seconds("demo", repeats=1),
        f"Fitting the default recipe to {N_CELLS:,} measured cells": training_seconds(data),
    }
    lines = [f"| {what} | {value:.2f} |" for what, value in seconds.items()]
    return "\n".join(["| | Seconds |", "|---|---|", *lines]) + (
        "\n\nCommands start in a new process on one core, with an empty cache. The "
        "training cells are simulated, by adding noise to the features of `hpa-cells`, and have "
        "their two altered copies each."
    )
