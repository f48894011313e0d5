"""A simulated result of 100,000 cells: one measured field, copied a thousand times."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import tifffile

import protloc
from protloc.core.field import Field, fingerprint
from protloc.io.simulation import simulate_field
from protloc.io.tables import read_csv, write_csv

N_CELLS = 100_000


def _sheet(folder: Path, locations: list[str], grid: int) -> Path:
    folder.mkdir()
    rng, rows = np.random.default_rng(grid), []
    for number, location in enumerate(locations):
        field = simulate_field(location, rng, grid=grid, radius=12)
        files = {f"{role}_image": f"{role}{number}.tif" for role in ("protein", "nucleus")}
        for name, image in zip(files.values(), (field.protein, field.nucleus), strict=True):
            tifffile.imwrite(folder / name, np.minimum(image // 8, 255).astype(np.uint8))
        rows.append(files | {"location": location, "protein": f"P{number}"})
    write_csv(pd.DataFrame(rows), folder / "sheet.csv")
    return folder / "sheet.csv"


def write_large_run(folder: Path) -> Path:
    """Each copy is a file of its own, with other pixels in its top line and so its own hash."""
    training = _sheet(folder / "training", ["Cytosol", "Nucleoplasm"] * 3, grid=3)
    model = protloc.train(training, folder / "simulated.model", jobs=1).path
    sheet = _sheet(folder / "images", ["Cytosol"], grid=10)
    out = protloc.locate(sheet, folder / "result", model=model, jobs=1).path
    cells, features = read_csv(out / "cells.csv"), pq.read_table(out / "features.parquet")
    rows = np.arange(1, -(-N_CELLS // len(cells)) + 1)
    image, rng, hashes = (
        tifffile.imread(sheet.with_name("protein0.tif")),
        np.random.default_rng(0),
        [],
    )
    for row in rows:
        image[0] = rng.permutation(image[0])
        tifffile.imwrite(sheet.with_name(f"protein{row}.tif"), image)
        hashes.append(fingerprint(Field({"protein": image})))
        for kind in ("cell", "nucleus") if row > 1 else ():
            shutil.copy(out / f"masks/row00001_{kind}.tif", out / f"masks/row{row:05d}_{kind}.tif")
    names = {
        "protein_image": [f"protein{row}.tif" for row in rows],
        "protein": [f"P{row}" for row in rows],
    }
    write_csv(pd.concat([read_csv(sheet)] * len(rows)).assign(**names), sheet)
    images = pd.concat([read_csv(out / "images.csv")] * len(rows))
    write_csv(images.assign(row=rows, **names), out / "images.csv")
    numbers = rows.repeat(len(cells))
    copies = pd.concat([cells] * len(rows))
    write_csv(
        copies.assign(row=numbers, fingerprint=np.repeat(hashes, len(cells))), out / "cells.csv"
    )
    table = pa.concat_tables([features] * len(rows)).set_column(
        0, "Metadata_row", pa.array(numbers)
    )
    pq.write_table(table, out / "features.parquet", row_group_size=5000)
    return out
