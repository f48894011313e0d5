"""The cut-out cells of the Human Protein Atlas that all training fields are made of."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from protloc.core.field import Image, Mask
from protloc.io.tables import read_csv
from training.starter.cell import DIAMETER, Cell, blur

COLUMNS = ("protein_image", "nucleus_image", "body_image", "reference_image")
#: Brings the files' nuclei to about `DIAMETER`.
ZOOM = 0.6
FOLDS = 4


@dataclass(frozen=True)
class Source:
    cell: Cell
    #: Empty if the protein does not clearly show its location: the cell still lends its shape.
    location: str
    #: A simulated field draws on one fold, so no copy of a cell is on both sides of a split.
    fold: int


def load_sources(folder: Path) -> list[Source]:
    """The cells of `folder/sheet.csv` that have one whole nucleus and some cytoplasm."""
    sources: list[Source] = []
    for _, row in read_csv(folder / "sheet.csv").iterrows():
        cell = _outlined([_read(folder / row[column]) for column in COLUMNS])
        if cell is not None:
            location = row["location"] if shows(cell, row["location"]) else ""
            earlier = sum(source.location == location for source in sources)
            sources.append(Source(cell, location, earlier % FOLDS))
    return sources


def _read(path: Path) -> Image:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    return cv2.resize(image, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_AREA)


def _largest(mask: Mask) -> Mask:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    if count == 1:
        return mask
    return binary_fill_holes(labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax())


def _outlined(stains: list[Image]) -> Cell | None:
    stains = [stain / max(float(np.quantile(stain[::2, ::2], 0.995)), 20) for stain in stains]
    protein, dna, tubulin, reticulum = stains
    bright = blur(dna, 2) > 0.3
    nucleus = _largest(bright)
    body = _largest((blur(protein + tubulin + reticulum, 1.5) > 0.07) | nucleus)
    area = np.count_nonzero(nucleus)
    usual = np.pi / 4 * DIAMETER**2
    whole = 0.35 * usual < area < 2.2 * usual and area > 0.9 * np.count_nonzero(bright)
    if not whole or np.count_nonzero(body) < 1.7 * area or not body[nucleus].all():
        return None
    return Cell(protein, dna, tubulin, reticulum, body, nucleus)


def shows(cell: Cell, location: str) -> bool:
    """Whether the cell bears out its label, which was given to a whole picture."""
    smooth = blur(cell.protein, 1.5)
    nuclear = smooth[cell.away < -2]
    around = smooth[cell.body & (cell.away > 2) & (cell.away < 25)]
    match location:
        case "Nucleoplasm":
            return bool(nuclear.mean() > 2 * around.mean())
        case "Nucleoli":
            return bool(np.quantile(nuclear, 0.97) > 2.5 * max(np.median(nuclear), around.mean()))
        case "Mitochondria":
            return bool(np.quantile(around, 0.95) > 2.4 * max(np.median(around), nuclear.mean()))
        case "Cytosol":
            return bool(nuclear.mean() < 1.1 * around.mean())
        case "Plasma membrane":
            edge = smooth[cell.body & (cell.depth < 8)]
            return bool(max(nuclear.mean(), edge.mean()) > 0.7 * around.mean())
    return False
