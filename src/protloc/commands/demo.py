"""`protloc demo`: the real pipeline on a small simulated experiment."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from protloc.commands.locate import locate
from protloc.core.errors import SetupError
from protloc.io.simulation import simulate_field
from protloc.io.tables import csv_bytes, write_csv
from protloc.runs.result import Result

#: Where each invented protein is drawn, in each condition.
EXPERIMENT = {
    "SIM1": {"control": "Cytosol", "drug": "Nucleoplasm"},
    "SIM2": {"control": "Nucleoli", "drug": "Nucleoli"},
    "SIM3": {"control": "Mitochondria", "drug": "Mitochondria"},
    "SIM4": {"control": "Vesicles", "drug": "Vesicles"},
}
REPLICATES = 3


def demo(out: Path | str = "protloc-demo", *, overwrite: bool = False) -> Result:
    """Draw simulated images and their sheet into `out/simulated`, and locate their proteins."""
    sheet = Path(out).absolute() / "simulated" / "sheet.csv"
    table = _sheet()
    if sheet.exists() and not overwrite and sheet.read_bytes() != csv_bytes(table):
        raise SetupError(
            "This sheet is not the demo's own",
            "Choose another folder with -o, or add --overwrite.",
            sheet,
        )
    write_csv(table, sheet)
    rng = np.random.default_rng(0)
    for name, location in zip(table["image"], table["location"], strict=True):
        field = simulate_field(location, rng)
        metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
        tifffile.imwrite(
            sheet.with_name(name), np.stack([field.nucleus, field.protein]), metadata=metadata
        )
    result = locate(sheet, out, overwrite=overwrite)
    return replace(
        result, summary=(f"These images are simulated. Their sheet is {sheet}", *result.summary)
    )


def _sheet() -> pd.DataFrame:
    return pd.DataFrame(
        {
            "image": f"{protein}_{condition}_{replicate}.ome.tif",
            "protein": protein,
            "condition": condition,
            "replicate": f"{condition}-{replicate}",
            "location": location,
            "simulated": "yes",
        }
        for protein, conditions in EXPERIMENT.items()
        for (condition, location), replicate in product(
            conditions.items(), range(1, REPLICATES + 1)
        )
    )
