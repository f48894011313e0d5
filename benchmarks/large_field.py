"""`protloc locate` on the largest field that the manual promises, under a cap on its memory."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile

from protloc.io.simulation import simulate_field

SIDE, CAP = 20_000, 8 * 10**9
#: A patch of cells starts at every so many pixels.
PITCH = 2000


def write_field(path: Path) -> int:
    """Simulated patches of cells on noisy glass. Gives the number of cells."""
    rng = np.random.default_rng(0)
    patch = simulate_field("Nucleoplasm;Cytosol", rng, grid=5, radius=14)
    tile = (100 + 8 * rng.poisson(4, (2, PITCH, PITCH))).astype(np.uint16)
    height, width = patch.protein.shape
    tile[:, 100 : 100 + height, 100 : 100 + width] = patch.nucleus, patch.protein
    count = SIDE // PITCH
    metadata = {"axes": "CYX", "Labels": ["DAPI", "GFP"]}
    tifffile.imwrite(path, np.tile(tile, (1, count, count)), imagej=True, metadata=metadata)
    return int(patch.cells.max()) * count**2


def run(data: Path) -> str:
    with TemporaryDirectory() as name:
        folder = Path(name)
        drawn = write_field(folder / "field.tif")
        subprocess.run(
            [sys.executable, "-m", "protloc", "locate", folder / "field.tif", "-o", folder / "out"],
            check=True,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PROTLOC_CACHE": str(folder / "cache")},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        )
        found = pd.read_csv(folder / "out/images.csv")["n_cells"][0]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (
        f"`protloc locate` on a simulated two-channel 16-bit field of {SIDE:,} x {SIDE:,} pixels, "
        f"with its address space capped at {CAP / 1e9:.0f} GB, finds {found:,} of {drawn:,} cells "
        f"in {used.ru_utime + used.ru_stime:.0f} CPU-s. It peaks at {used.ru_maxrss / 1e6:.1f} GB."
    )
