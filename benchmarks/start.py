"""How long a user waits: for help, for one field, for the demo, and for training on a screen."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from protloc.io.inputs import open_input
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings

N_CELLS = 100_000


def command_seconds(*arguments: str | Path, repeats: int = 3) -> float:
    """The median over new processes, each in a new folder with an empty cache."""
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "protloc", *map(str, arguments)]
            environment = os.environ | {"PROTLOC_CACHE": f"{folder}/cache"}
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return median(times)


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
    field = data / "hpa-fields" / "images"
    seconds = {
        "`protloc --help`": command_seconds("--help", repeats=7),
        "`protloc locate` on `hpa-fields`, one field in four files": command_seconds(
            "locate", field, "-o", "out"
        ),
        "`protloc demo`": command_seconds("demo", repeats=1),
        f"Fitting the default recipe to {N_CELLS:,} measured cells": training_seconds(data),
    }
    lines = [f"| {what} | {value:.2f} |" for what, value in seconds.items()]
    return "\n".join(["| | Seconds |", "|---|---|", *lines]) + (
        "\n\nCommands start in a new process with an empty cache and compiled kernels. The "
        "training cells are simulated, by adding noise to the features of `hpa-cells`, and have "
        "their two altered copies each."
    )
