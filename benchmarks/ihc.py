"""Tissue: compartments and scores without a model, and the cost of a large section."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from PIL import Image

import protloc
from protloc.core.crops import crop_cells
from protloc.features.ihc import Ihc
from protloc.io.channels.unmixing import ihc_field
from protloc.measurement.tissue import measure_tissue
from protloc.segmentation.tissue import find_tissue, map_tissue, single_cells, without_artefacts
from tests.helpers.simulated_tissue import graded_section, true_scores

SIDE = 3000
#: The optical densities of equal shares of the cells.
MIXTURES = (0, 0, 0, 0, 0.8), (0, 0, 0.3, 0.5, 0.8), (0.1, 0.3), (0.5, 0.8)


def large_section(path: Path) -> tuple[float, float, float]:
    """CPU seconds before and for the features, and peak gigabytes, in a process of its own."""
    tile = np.asarray(Image.open(path))
    large = np.pad(tile, [(0, SIDE - tile.shape[0]), (0, SIDE - tile.shape[1]), (0, 0)], "reflect")
    for picture in (tile[:200, :200], large):  # The small one loads the compiled kernels.
        start = process_time()
        field = ihc_field(picture)
        mapped = map_tissue(field)
        cells, clean = find_tissue(field, mapped), without_artefacts(field, mapped.artefacts)
        measure_tissue(clean, cells, single_cells(field, mapped, clean.missing))
        found = process_time()
        Ihc().measure(crop_cells(field, cells), Ihc.needs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return found - start, process_time() - found, peak / (1e9 if sys.platform == "darwin" else 1e6)


def real_fields(data: Path) -> list[str]:
    lines = [
        "| Images | Unmixing | Compartments | Nuclear ratio | Positive, % | H-score |",
        "|---|---|---|---|---|---|",
    ]
    for folder, unmixing in (("ihc", "density"), ("ihc", "linear"), ("hpa-tissue", "density")):
        images = protloc.locate(data / folder / "sheet.csv", unmixing=unmixing, jobs=1).images
        for protein, own in images.groupby("protein", sort=False):
            counts = own["compartment"].replace("", "not scored").value_counts()
            figures = [
                ", ".join(f"{count} {name}" for name, count in counts.items()),
                *(
                    f"{own[name].min():.{digits}f} to {own[name].max():.{digits}f}"
                    for name, digits in (
                        ("nuclear_ratio", 2),
                        ("percent_positive", 0),
                        ("h_score", 0),
                    )
                ),
            ]
            lines.append(f"| {len(own)} {protein} | {unmixing} | {' | '.join(figures)} |")
    return lines


def simulated_fields(folder: Path) -> list[str]:
    lines = [
        "| Simulated stain | Right compartment | Error in percent positive, mean / worst "
        "| Error in H-score, mean / worst |",
        "|---|---|---|---|",
    ]
    for part in ("nucleus", "cytoplasm", "membrane"):
        right, errors = [], []
        for seed, (densities, diameter) in enumerate(product(MIXTURES, (14, 32)), 1):
            image, truth = graded_section(
                part, densities, diameter=diameter, side=22 * diameter, wash=0.2, seed=seed
            )
            Image.fromarray(image).save(folder / "section.png")
            found = protloc.locate(folder / "section.png", channels="ihc", jobs=1).images.iloc[0]
            right.append(found["scored"] == part)
            errors.append(np.abs(found[["percent_positive", "h_score"]] - true_scores(truth)))
        figures = (f"{each.mean():.1f} / {each.max():.1f}" for each in np.array(errors, float).T)
        lines.append(f"| {part} | {sum(right)} of {len(right)} | {' | '.join(figures)} |")
    return lines


def run(data: Path) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        finding, measuring, peak = pool.submit(
            large_section, data / "ihc/images/ki67_03.jpg"
        ).result()
    with TemporaryDirectory() as folder:
        simulated = simulated_fields(Path(folder))
    return "\n".join(
        [
            *real_fields(data),
            "",
            "`protloc locate` on `ihc` and `hpa-tissue`, with no model. The limits of the nucleus "
            "finder and of a membrane were set on these images, and each marker comes from one "
            "laboratory, so this checks the measurement and is no estimate of accuracy. No "
            "pathologist's scores are at hand for them.",
            "",
            *simulated,
            "",
            "Simulated sheets of 100 cells with known grades, 20 to 100% of them positive, with "
            "nuclei 14 and 32 pixels across. Errors are in points.",
            "",
            f"One `ihc` image, mirrored out to {SIDE} x {SIDE} pixels, takes {finding:.1f} CPU-s "
            f"to unmix, outline and score, and {measuring:.1f} CPU-s for all ten feature sets. "
            f"The process peaks at {peak:.2f} GB.",
        ]
    )
