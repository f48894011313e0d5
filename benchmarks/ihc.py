"""Tissue: the untrained nuclear ratio, and the cost of the features of a large section."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

import protloc
from protloc.core.crops import crop_cells
from protloc.features.ihc import Ihc
from protloc.io.channels.unmixing import ihc_field
from protloc.measurement.tissue import measure_tissue
from protloc.segmentation.tissue import find_tissue

SIDE = 3000


def large_section(path: Path) -> tuple[float, float, float]:
    """CPU seconds before and for the features, and peak gigabytes, in a process of its own."""
    tile = np.asarray(Image.open(path))
    large = np.pad(tile, [(0, SIDE - tile.shape[0]), (0, SIDE - tile.shape[1]), (0, 0)], "reflect")
    for picture in (tile[:200, :200], large):  # The small one loads the compiled kernels.
        start = process_time()
        field = ihc_field(picture)
        cells = find_tissue(field)
        measure_tissue(field, cells)
        found = process_time()
        Ihc().measure(crop_cells(field, cells), Ihc.needs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return found - start, process_time() - found, peak / (1e9 if sys.platform == "darwin" else 1e6)


def run(data: Path) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        finding, measuring, peak = pool.submit(
            large_section, data / "ihc/images/ki67_03.jpg"
        ).result()
    lines = [
        "| Unmixing | AUROC | No ratio (counted as 0) | Ki-67 ratios | Called nuclear "
        "| HER2 ratios | Called cytoplasmic |",
        "|---|---|---|---|---|---|---|",
    ]
    for unmixing in ("density", "linear"):
        with TemporaryDirectory() as folder:
            images = protloc.locate(
                data / "ihc" / "sheet.csv", folder, unmixing=unmixing, jobs=1
            ).images
        auroc = roc_auc_score(images["protein"] == "Ki-67", images["nuclear_ratio"].fillna(0))
        figures = [f"{auroc:.3f}", str(images["nuclear_ratio"].isna().sum())]
        for protein, compartment in (("Ki-67", "nuclear"), ("HER2", "cytoplasmic")):
            own = images[images["protein"] == protein]
            figures += [
                f"{own['nuclear_ratio'].min():.2f} to {own['nuclear_ratio'].max():.2f}",
                f"{(own['compartment'] == compartment).sum()} of {len(own)}",
            ]
        lines.append(f"| {unmixing} | {' | '.join(figures)} |")
    return "\n".join(
        [
            *lines,
            "",
            "`protloc locate` on `ihc`, with no model. The nucleus finder's thresholds were set "
            "while looking at these images and at simulated ones, and each marker comes from one "
            "laboratory, so this checks the measurement and is no estimate of accuracy.",
            "",
            f"One `ihc` image, mirrored out to {SIDE} x {SIDE} pixels, takes {measuring:.1f} CPU-s "
            f"for all ten feature sets, after {finding:.1f} CPU-s to unmix it and find its nuclei. "
            f"The process peaks at {peak:.2f} GB.",
        ]
    )
