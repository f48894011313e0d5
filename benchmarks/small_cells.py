"""The recipes `default` and `deep` on small, noisy cells that show the protein alone."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile

from benchmarks.accuracy import measured
from benchmarks.deep import scores
from benchmarks.peers import best_scores, dinov2
from protloc.core.cells import Crop
from protloc.core.labels import boxes
from protloc.io.fields import read_fields
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions
from protloc.model.recipe import load_recipe
from protloc.pipeline.segmented import Segmented

SETS = ("cho", "hela", "randtag")
#: The longer side of a cell, in pixels.
SIDE = 70
#: That of the largest single cells in these sets. A longer outline holds several that touch.
LONGEST = 300
#: In photons: the brightest percent of a cell, the background, and the camera's noise.
BRIGHTEST, BACKGROUND, READ_NOISE = 20, 5, 2


def main_cells(sheet: Path) -> Iterator[Crop]:
    """The outline with the most protein in each image. Without masks, it is protloc's."""
    for row in open_input(sheet).rows():
        crops = Segmented(next(read_fields(row, ReadOptions())), "cell").crops
        yield max(crops, key=lambda crop: crop.channels["protein"][crop.mask].sum())


def shrink(crop: Crop, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The protein with simulated noise, and the mask."""
    ((_, box),) = boxes(crop.mask.astype(np.int32))
    small = crop.zoom(SIDE / min(max(crop.mask[box].shape), LONGEST))
    protein = np.maximum(small.channels["protein"], 0)
    photons = BACKGROUND + BRIGHTEST * protein / np.percentile(protein[small.mask], 99)
    counts = 100 + rng.poisson(photons) + rng.normal(0, READ_NOISE, photons.shape)
    return np.rint(counts).astype(np.uint16), small.mask.astype(np.uint8)


def write_small_set(source: Path, folder: Path) -> Path:
    """A folder with the shrunk cells, and a sheet with their labels and folds."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    sheet = pd.read_csv(source / "sheet.csv").filter(["location", "protein", "fold"])
    sheet["protein_image"] = [f"{number}.tif" for number in sheet.index]
    sheet["mask"] = [f"{number}_mask.tif" for number in sheet.index]
    for number, crop in enumerate(main_cells(source / "sheet.csv")):
        for column, image in zip(("protein_image", "mask"), shrink(crop, rng), strict=True):
            tifffile.imwrite(folder / sheet.loc[number, column], image)
    sheet.to_csv(folder / "sheet.csv", index=False)
    return folder


def line(folder: Path) -> str:
    alone = [load_recipe(features=name) for name in ("pooled", "pooled-48")]
    recipes = *alone, load_recipe(), load_recipe("deep")
    accuracy, f1 = best_scores(measured(folder), dinov2)
    columns = [f"{accuracy:.3f} / {f1:.3f}", *(scores(folder, each) for each in recipes)]
    return f"| `{folder.name}` | {' | '.join(columns)} |"


def run(data: Path) -> str:
    with TemporaryDirectory() as name:
        lines = [line(write_small_set(data / each, Path(name) / each)) for each in SETS]
    return "\n".join(
        [
            "| Shrunk | Plain DINOv2 | `pooled` alone | `pooled-48` alone | `default` | `deep` |",
            "|---|---|---|---|---|---|",
            *lines,
            "",
            "Accuracy / macro-F1 on the sheets' folds. The outline with the most protein in each "
            f"image is shrunk to {SIDE} pixels and given as a mask. The noise is simulated: "
            f"{BRIGHTEST} photons in the brightest percent, {BACKGROUND} of background, and a read "
            f"noise of {READ_NOISE}. DINOv2 is run as in `peers`.",
        ]
    )
