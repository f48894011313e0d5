"""The size of the reports of simulated 384-well plates of large cells."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

import protloc
from benchmarks.scaled_inputs import LOCATIONS, WELLS
from protloc.io.simulation import simulate_field


def write_plate(folder: Path) -> pd.DataFrame:
    """The wells share ten fields, which the cache then measures once."""
    rng, fields = np.random.default_rng(0), []
    for number, location in enumerate(2 * LOCATIONS):
        field = simulate_field(location, rng, radius=50)
        fields.append({})
        for role in ("protein", "nucleus"):
            fields[-1][f"{role}_image"] = path = str(folder / f"{role}{number}.tif")
            tifffile.imwrite(path, getattr(field, role))
    # Of every four wells, the first and third show one location and the others the next.
    chosen = ((n // 4 + n % 2) % 5 + 5 * (n // 2 % 2) for n in range(len(WELLS)))
    return pd.DataFrame(fields[number] for number in chosen).assign(well=WELLS)


def run(data: Path) -> str:
    lines = ["| Simulated plate | Cards | Report, MB |", "|---|---|---|"]
    with tempfile.TemporaryDirectory() as name:
        folder, numbers = Path(name), pd.Series(range(len(WELLS)))
        plate = write_plate(folder)
        proteins = plate.assign(protein=numbers.map("P{}".format))
        screen = plate.assign(
            protein=(numbers // 4).map("P{}".format),
            condition=["control", "drug"] * (len(WELLS) // 2),
        )
        results = {
            "`locate`: a protein in each well": protloc.locate(proteins, folder / "a", jobs=1),
            "`compare`: 96 proteins, which all move": protloc.compare(
                screen, folder / "b", control="control", jobs=1
            ),
        }
        for title, result in results.items():
            page = (result.path / "report.html").read_bytes()
            cards = page.count(b'<tbody id="entry-')
            lines.append(f"| {title} | {cards} | {len(page) / 1e6:.1f} |")
    return "\n".join(lines) + (
        "\n\nThe wells share ten simulated fields of nine cells, each about 200 pixels wide."
    )
