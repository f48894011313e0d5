"""The default features against CellProfiler's (cp_measure), on the same cells and masks."""

import os
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
from cp_measure.bulk import get_core_measurements, get_correlation_measurements
from threadpoolctl import threadpool_limits

import protloc
from protloc.core.cells import Crop
from protloc.features.pooled import Pooled
from protloc.io.fields import read_fields
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions
from protloc.io.tables import read_csv, write_csv
from protloc.workflows.segmenting import Segmented

IMAGES = 60
FAMILIES = ("intensity", "texture", "granularity", "radial_distribution", "radial_zernikes")


def cellprofiler_features(crop: Crop) -> list[dict]:
    """`FAMILIES` of the protein in three compartments, and its correlation with each reference."""
    core, pearson = get_core_measurements(), get_correlation_measurements()["pearson"]
    images = {role: np.clip(image / 255, 0, 1) for role, image in crop.channels.items()}
    protein = images.pop("protein")
    masks = [
        m.astype(np.int32) for m in (crop.mask, crop.nucleus, crop.mask & ~crop.nucleus) if m.any()
    ]
    return [
        *(core[name](mask, protein) for mask in masks for name in FAMILIES),
        *(pearson(protein, image, masks[0]) for image in images.values()),
    ]


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _sample(folder: Path, count: int, path: Path) -> Path:
    table = read_csv(folder / "sheet.csv").sample(count, random_state=0)
    write_csv(f"{folder}/" + table.filter(like="_image"), path)
    return path


def _measure_uncached(sheet: Path) -> None:
    with TemporaryDirectory() as name, patch.dict(os.environ, PROTLOC_CACHE=f"{name}/cache"):
        protloc.measure(sheet, Path(name) / "out", jobs=1)


def run(data: Path, count: int = IMAGES) -> str:
    cv2.setNumThreads(1)
    with TemporaryDirectory() as name, threadpool_limits(1):
        sheet, options = _sample(data / "hpa-cells", count, Path(name) / "sheet.csv"), ReadOptions()
        rows = list(open_input(sheet, options).rows())

        def decode() -> list:
            return [field for row in rows for field in read_fields(row, options)]

        crops = [crop for field in decode() for crop in Segmented(field, None).crops]
        roles = tuple(crops[0].channels)
        # Imports and compilation are not timed.
        cellprofiler_features(crops[0])
        _measure_uncached(_sample(data / "hpa-cells", 2, Path(name) / "first.csv"))
        peer = _seconds(lambda: [cellprofiler_features(crop) for crop in crops])
        times = {
            f"cp_measure {version('cp_measure')}, measuring alone": peer,
            "The default features": _seconds(lambda: Pooled().measure(crops, roles)),
            "`protloc measure`: reading, segmenting, measuring and writing": _seconds(
                lambda: _measure_uncached(sheet)
            ),
            "Decoding the files alone": _seconds(decode),
        }
    return "\n".join(
        [
            "| Work | ms a cell | Times faster than cp_measure |",
            "|---|---|---|",
            *(f"| {k} | {1000 * t / len(crops):.1f} | {peer / t:.1f} |" for k, t in times.items()),
            "",
            f"CPU time on one core for {len(crops)} cells in {count} random `hpa-cells` images, "
            "four channels each, with an empty cache and without start-up. cp_measure takes "
            "intensity, texture, granularity, radial distribution and Zernike moments of the "
            "protein in cell, nucleus and cytoplasm, and Pearson's r with each other channel.",
        ]
    )
