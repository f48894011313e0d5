"""The default features against CellProfiler's (cp_measure), on the same cells and masks."""

import os
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
from threadpoolctl import threadpool_limits

import protloc
from benchmarks.peers import brightest, cellprofiler, scaled
from benchmarks.start import command_seconds
from protloc.core.cells import Crop
from protloc.io.fields import read_fields
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions
from protloc.io.sheets.sheet import Row
from protloc.model.parts import feature_set
from protloc.model.recipe import load_recipe
from protloc.pipeline.segmented import Segmented

TURNS = 3


def _seconds(work: Callable, *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def _default_features(crops: list[Crop]) -> None:
    for name in load_recipe().features:
        feature_set(name).measure(crops, tuple(crops[0].channels))


def _decode(rows: list[Row]) -> None:
    for row in rows:
        list(read_fields(row, ReadOptions()))


def _measure_uncached(sheet: Path) -> None:
    with TemporaryDirectory() as name, patch.dict(os.environ, PROTLOC_CACHE=f"{name}/cache"):
        protloc.measure(sheet, Path(name) / "out", jobs=1)


def run(data: Path) -> str:
    cv2.setNumThreads(1)
    sheet, options = data / "hpa-cells" / "sheet.csv", ReadOptions()
    opened = open_input(sheet, options)
    rows, top = list(opened.rows()), brightest(opened)
    fields = (field for row in rows for field in read_fields(row, options))
    crops = [scaled(crop, top) for field in fields for crop in Segmented(field, None).crops]
    ours: dict[str, Callable[[], float]] = {
        "The default features": partial(_seconds, _default_features, crops),
        "`measure`: reading, segmenting, measuring, and writing tables and report": partial(
            _seconds, _measure_uncached, sheet
        ),
        "The same as a command, with Python's start and imports": partial(
            command_seconds, "measure", sheet, "-o", "out", "--jobs", "1", repeats=1
        ),
        "Decoding the files alone": partial(_seconds, _decode, rows),
    }
    peer, own = 0.0, dict.fromkeys(ours, 0.0)
    with threadpool_limits(1):
        # Imports and compilation come before the clock starts.
        cellprofiler(crops[0])
        _measure_uncached(data / "hpa-fields" / "images")
        # A shared machine's speed drifts, so the two take turns.
        for turn in range(TURNS):
            peer += _seconds(list, map(cellprofiler, crops[turn::TURNS]))
            own = {name: own[name] + work() / TURNS for name, work in ours.items()}
    times = {f"cp_measure {version('cp_measure')}, measuring alone": peer, **own}
    return "\n".join(
        [
            "| Work | ms a cell | Times faster than cp_measure |",
            "|---|---|---|",
            *(f"| {k} | {1000 * t / len(crops):.1f} | {peer / t:.1f} |" for k, t in times.items()),
            "",
            f"One run on one core, for the {len(crops)} cells of `hpa-cells`, four channels each, "
            "with an empty cache. cp_measure takes the features of the `peers` table in its "
            "fastest way: with Numba, and a cell's compartments in one call. The command "
            f"is timed by the clock, and the rest in CPU time. Ours are means of {TURNS} passes, "
            "between which cp_measure does its one.",
        ]
    )
