"""`protloc compare` on a real plate, against a lean pipeline in CellProfiler itself."""

import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import pandas as pd

from benchmarks.cost import command_cost, protloc_cost

PIPELINE = Path(__file__).with_name("lean.cppipe")
TURNS = 3


def write_load_data(sheet: Path, folder: Path) -> None:
    """The images, and their illumination functions, which CellProfiler need not compute."""
    table, columns = pd.read_csv(sheet), {}
    for name, role in (("GFP", "protein"), ("DNA", "nucleus")):
        files = [sheet.parent / file for file in table[f"{role}_image"]]
        mean = np.mean([cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in files], axis=0)
        smooth = cv2.GaussianBlur(mean, (0, 0), 100)
        np.save(folder / f"{name}.npy", smooth / smooth.min())
        columns[f"URL_Raw{name}"] = [file.as_uri() for file in files]
        columns[f"URL_Illum{name}"] = (folder / f"{name}.npy").as_uri()
    pd.DataFrame(columns).to_csv(folder / "images.csv", index=False)


def run(data: Path) -> str:
    program, sheet = (
        os.environ.get("CELLPROFILER", "cellprofiler"),
        data / "bbbc013-plate/sheet.csv",
    )
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()
    n_fields, seconds = len(pd.read_csv(sheet)), []
    with tempfile.TemporaryDirectory() as name:
        write_load_data(sheet, Path(name))
        peer = program, "-c", "-r", "-p", PIPELINE, "-i", name, "-o", name
        ours = "compare", sheet, "-o", "out", "--control", "untreated"
        # A shared machine's speed drifts, so the two take turns.
        for _ in range(TURNS):
            first = command_cost(*peer, "-f", "1", "-l", "1").cpu
            seconds.append((first, command_cost(*peer).cpu, protloc_cost(*ours).cpu))
        n_nuclei = len(pd.read_csv(Path(name) / "Nuclei.csv"))
    first, whole, own = map(median, zip(*seconds, strict=True))
    ratios = [theirs / mine for _, theirs, mine in seconds]
    return (
        "| Program | CPU-s for the plate | A field | Times as fast |\n|---|---|---|---|\n"
        f"| CellProfiler {version}, lean pipeline | {whole:.1f} | {whole / n_fields:.2f} | 1 |\n"
        f"| `protloc compare`, all defaults | {own:.1f} | {own / n_fields:.2f} "
        f"| {whole / own:.1f} ({min(ratios):.1f} to {max(ratios):.1f}) |\n\n"
        f"CellProfiler finds {n_nuclei:,} nuclei. It takes {first:.1f} s for the first field "
        f"alone, and {(whole - first) / (n_fields - 1):.2f} s for each further one."
    )
