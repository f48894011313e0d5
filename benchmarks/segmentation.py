"""Outlines against the authors' masks, and model-free calls against their labels and ratios."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from protloc.core.field import Field
from protloc.core.resampling import rescale
from protloc.io.channels.unmixing import ihc_field
from protloc.io.fields import read_fields
from protloc.io.inputs import ReadOptions, open_input
from protloc.measurement.background import remove_background
from protloc.measurement.cells import measure_cells
from protloc.segmentation.cells import find_cells
from protloc.segmentation.nuclei import find_nuclei, find_tissue_nuclei

ZOOMS = (0.5, 1, 2)
#: The fold of `dsb2018` that the networks were neither trained nor tuned on.
TEST_FOLD = 5
TIMED = ("bbbc013-plate", "hpa-challenge", "hpa-cells", "nuclei")
OUTLINED = {
    "U2OS nuclei": ("nuclei", "u2os"),
    "NIH 3T3 nuclei": ("nuclei", "3t3"),
    "CHO cells, DIC": ("dic-cells", ""),
    "Yeast, phase contrast": ("yeast-phase", ""),
}


def fields(
    path: Path, channels: str | None = None, only: tuple[str, str] | None = None
) -> Iterator[tuple[pd.Series, Field]]:
    """Each field with its row of the sheet. `only` is a column and a pattern that it must hold."""
    options = ReadOptions(channels=channels)
    sheet = open_input(path, options)
    for row, (_, record) in zip(sheet.rows(), sheet.table.iterrows(), strict=True):
        if only is None or re.search(only[1], record[only[0]]):
            yield from ((record, field) for field in read_fields(row, options))


def matches(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The numbers of matched, found and true objects. Above an IoU of 0.5 a match is unique."""
    shape = int(found.max()) + 1, int(truth.max()) + 1
    both = np.bincount((found * shape[1] + truth).ravel(), None, np.prod(shape)).reshape(shape)
    found_area, true_area = both.sum(axis=1), both.sum(axis=0)
    matched = 2 * both > found_area[:, None] + true_area - both
    return np.array([np.count_nonzero(x) for x in (matched[1:, 1:], found_area[1:], true_area[1:])])


def object_f1(folder: Path, name: str = "", zoom: float = 1) -> float:
    """F1 over all objects of the fields whose mask has `name` in its path."""
    total = np.zeros(3)
    for record, field in fields(folder / "sheet.csv", only=("truth", name)):
        truth = cv2.imread(str(folder / record["truth"]), cv2.IMREAD_UNCHANGED).astype(int)
        channels = {role: rescale(image, zoom) for role, image in field.channels.items()}
        cells = find_cells(replace(field, channels=channels))
        found = cells.labels if cells.nuclei is None else cells.nuclei
        total += matches(at_size_of(truth, found), truth)
    return 2 * total[0] / (total[1] + total[2])


def at_size_of(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    return cv2.resize(found, truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def read_stain(path: Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return (image[..., :3].max(axis=2) if image.ndim == 3 else image).astype(np.float32)


def dsb_f1(data: Path, histology: bool = False, zoom: float = 1) -> float:
    """F1 over all nuclei of the test fold."""
    folder, total = data / "dsb2018", np.zeros(3)
    sheet = pd.read_csv(folder / ("histology.csv" if histology else "sheet.csv"))
    for row in sheet[sheet.fold == TEST_FOLD].itertuples():
        if histology:
            stains = ihc_field(cv2.imread(str(folder / row.image))[..., ::-1]).channels
            found = find_tissue_nuclei(*(rescale(stains[n], zoom) for n in ("protein", "nucleus")))
        else:
            found = find_nuclei(rescale(read_stain(folder / row.nucleus_image), zoom))
        truth = read_stain(folder / row.truth).astype(int)
        total += matches(at_size_of(truth, found), truth)
    return 2 * total[0] / (total[1] + total[2])


def seconds_a_field(folder: Path) -> float:
    """The mean CPU time that `find_nuclei` takes on the set's first 40 fields."""
    names = pd.read_csv(folder / "sheet.csv").nucleus_image[:40]
    images = [read_stain(folder / name) for name in names]
    find_nuclei(images[0])
    start = time.process_time()
    for image in images:
        find_nuclei(image)
    return (time.process_time() - start) / len(images)


def described(field: Field) -> pd.DataFrame:
    cells = find_cells(field)
    return pd.DataFrame(measure_cells(field, remove_background(field, cells), cells))


def largest_cells_compartment(field: Field) -> str:
    table = described(field)
    return table.compartment[table.area.idxmax()] if len(table) else "no cell"


def piximi_agreement(data: Path) -> tuple[pd.Series, pd.Series]:
    """Whether each located crop gets Piximi's label, and whether each `NoGFP` one has no signal."""
    crops = fields(data / "bbbc013/sheet.csv", "protein=1,nucleus=2", ("piximi_label", "GFP"))
    names = {"NuclearGFP": "nuclear", "CytoplasmicGFP": "cytoplasmic", "NoGFP": "no signal"}
    calls = pd.DataFrame(
        [
            (names[record["piximi_label"]], largest_cells_compartment(field))
            for record, field in crops
        ]
    )
    right = calls[0] == calls[1]
    return right[calls[0] != "no signal"], right[calls[0] == "no signal"]


def ktr_correlation(data: Path) -> float:
    frames = fields(data / "ktr-timelapse/ktr.tif", "nucleus=1,protein=2")
    ours = [described(field).nuclear_ratio.median() for _, field in frames]
    authors = pd.read_csv(data / "ktr-timelapse/authors_ratios.csv")
    return np.corrcoef(ours, authors.groupby("Time")["Math_RatioGreen"].median())[0, 1]


def run(data: Path) -> str:
    lines = ["| Object F1 at IoU 0.5 | Half size | As taken | Double size |", "|---|---|---|---|"]
    for title, histology in ("DNA stains", False), ("histology", True):
        scores = (f"{dsb_f1(data, histology, zoom):.3f}" for zoom in ZOOMS)
        lines.append(f"| `dsb2018` test fold, {title} | {' | '.join(scores)} |")
    for title, (folder, name) in OUTLINED.items():
        scores = (f"{object_f1(data / folder, name, zoom):.3f}" for zoom in ZOOMS)
        lines.append(f"| {title} | {' | '.join(scores)} |")
    lines += ["", "| Finding nuclei | CPU ms a field |", "|---|---|"]
    lines += [f"| `{name}` | {1000 * seconds_a_field(data / name):.0f} |" for name in TIMED]
    located, blank = piximi_agreement(data)
    lines += [
        "",
        "| Without a model | Result |",
        "|---|---|",
        f"| `bbbc013`: `compartment` is Piximi's label | {located.sum()} of {len(located)} |",
        f"| `bbbc013`: `NoGFP` is `no signal` | {blank.sum()} of {len(blank)} |",
        "| `ktr-timelapse`: correlation of the median `nuclear_ratio` with the authors' "
        f"cytoplasm/nucleus ratio | {ktr_correlation(data):.3f} |",
    ]
    for name in ("hpa-cells", "cho", "hela", "randtag"):
        calls = [largest_cells_compartment(field) for _, field in fields(data / name / "sheet.csv")]
        lost = sum(call in ("no signal", "no cell") for call in calls)
        lines.append(f"| `{name}`: `no signal` or no cell found | {lost} of {len(calls)} |")
    note = (
        "One setting throughout. Objects are pooled over fields, those at the frame included, and "
        "a crop is judged by its largest cell. The nucleus networks were not trained on the test "
        "fold, U2OS or 3T3, and their thresholds were set on the training folds. But errors on "
        "those three prompted changes to the method, so this is not a blind test. The other "
        "methods were developed on these images."
    )
    return "\n".join([*lines, "", note])
