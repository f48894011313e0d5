"""Inputs of a chosen size. Each function writes one into a folder, and gives its path."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile

from protloc.io.simulation import simulate_field

LOCATIONS = "Cytosol", "Nucleoplasm", "Nucleoli", "Mitochondria", "Vesicles"
WELLS = [f"{row}{column:02d}" for row, column in product("ABCDEFGHIJKLMNOP", range(1, 25))]


def _draw(location: str, rng: np.random.Generator, grid: int, radius: int = 10) -> np.ndarray:
    field = simulate_field(location, rng, grid=grid, radius=radius)
    return np.stack([field.nucleus, field.protein])


def _noisy(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (image + 8 * rng.poisson(2, image.shape)).astype(np.uint16)


def _write(path: Path, image: np.ndarray, axes: str = "CYX") -> Path:
    labels = ["DAPI", "GFP"] * int(np.prod(image.shape[:-3]))
    tifffile.imwrite(path, image, imagej=True, metadata={"axes": axes, "Labels": labels})
    return path


def _sheet(folder: Path, rows: list[dict]) -> Path:
    pd.DataFrame(rows).to_csv(folder / "sheet.csv", index=False)
    return folder / "sheet.csv"


def field(folder: Path, cells: int, data: Path) -> Path:
    image = _draw("Cytosol;Vesicles", np.random.default_rng(0), round(cells**0.5))
    return _write(folder / "field.tif", image)


def stack(folder: Path, planes: int, data: Path) -> Path:
    """25 cells, which fade away from the middle plane."""
    rng = np.random.default_rng(0)
    light = _draw("Cytosol", rng, 5, 36) - 100.0
    fading = np.exp(-(np.linspace(-2, 2, planes) ** 2))
    image = np.stack([_noisy(100 + share * light, rng) for share in fading])
    return _write(folder / "stack.tif", image, "ZCYX")


def film(folder: Path, frames: int, data: Path) -> Path:
    """Nine cells, whose protein enters the nucleus."""
    rng = np.random.default_rng(0)
    dna, protein = _draw("Cytosol", rng, 3)
    shares = np.linspace(0, 0.8, frames)
    image = _noisy(np.array([[dna, (1 - s) * protein + s * dna] for s in shares]), rng)
    return _write(folder / "film.tif", image, "TCYX")


def core(folder: Path, side: int, data: Path) -> Path:
    """The middle of a real tissue core."""
    image = cv2.imread(str(data / "hpa-tissue/images/7921_A_1_1.jpg"))
    start = (len(image) - side) // 2
    cv2.imwrite(str(folder / "core.png"), image[start : start + side, start : start + side])
    return _sheet(folder, [{"ihc_image": "core.png"}])


def plates(folder: Path, fields: int, data: Path) -> Path:
    """Copies of a real plate, each turned and shifted so that the cache cannot serve it."""
    source = data / "bbbc013-plate"
    plate, rows = pd.read_csv(source / "sheet.csv").to_dict("records"), []
    for number in range(fields):
        copy, index = divmod(number, len(plate))
        row = plate[index] | {"plate": f"plate{copy + 1}"}
        for column in ("protein_image", "nucleus_image"):
            image = cv2.imread(str(source / row[column]), cv2.IMREAD_UNCHANGED)
            row[column] = f"{number}_{column}.png"
            cv2.imwrite(str(folder / row[column]), np.rot90(image, copy)[copy // 4 :])
        rows.append(row)
    return _sheet(folder, rows)


def _wells(folder: Path, rows: list[dict]) -> Path:
    """A field of nine cells for each row, with the protein in its `location`."""
    rng = np.random.default_rng(0)
    drawn = {name: [_draw(name, rng, 3, 16) for _ in range(4)] for name in LOCATIONS}
    for row, well in zip(rows, WELLS, strict=False):
        image = _noisy(drawn[row["location"]][rng.integers(4)], rng)
        row |= {"image": _write(folder / f"{well}.tif", image).name, "well": well}
    return _sheet(folder, rows)


def labelled(folder: Path, fields: int, data: Path) -> Path:
    return _wells(folder, [{"location": LOCATIONS[n % len(LOCATIONS)]} for n in range(fields)])


def screen(folder: Path, wells: int, data: Path) -> Path:
    """Eight control wells, and two for each drug. One drug in 16 moves the protein."""
    rows = [{"condition": "control", "location": "Cytosol"} for _ in range(8)]
    for drug in np.arange(wells - len(rows)) // 2:
        rows.append(
            {"condition": f"drug {drug}", "location": "Cytosol" if drug % 16 else "Nucleoli"}
        )
    return _wells(folder, rows)


def names(folder: Path, files: int, data: Path) -> Path:
    """A plate's files in two channels, of which `scan` reads few."""
    image = np.random.default_rng(0).integers(100, 200, (16, 16), np.uint16)
    for number in range(files // 2):
        site, well = divmod(number, len(WELLS))
        for stain in ("DAPI", "GFP"):
            tifffile.imwrite(folder / f"{WELLS[well]}_s{site + 1}_{stain}.tif", image)
    return folder
