"""Small simulated experiments on disk."""

import numpy as np
import pandas as pd
import tifffile

from protloc.io.simulation import simulate_field


def write_sheet(folder, rows, seed=0, grid=2, radius=16, name="sheet.csv"):
    """Draw a field for each row (a dict of sheet columns) and write their sheet.

    A row shows its `drawn` pattern, or else its `location`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng, records = np.random.default_rng(seed), []
    for number, row in enumerate(rows, 1):
        field = simulate_field(row.get("drawn") or row["location"], rng, grid=grid, radius=radius)
        files = {f"{role}_image": f"s{seed}_{number}_{role}.tif" for role in ("protein", "nucleus")}
        tifffile.imwrite(folder / files["protein_image"], field.protein)
        tifffile.imwrite(folder / files["nucleus_image"], field.nucleus)
        records.append(files | row)
    pd.DataFrame(records).to_csv(folder / name, index=False)
    return folder / name


def edit_sheet(sheet, name, change):
    """A changed copy of a sheet, beside it. `change` takes and returns a table of text."""
    change(pd.read_csv(sheet, dtype=str, na_filter=False)).to_csv(
        sheet.with_name(name), index=False
    )
    return sheet.with_name(name)
