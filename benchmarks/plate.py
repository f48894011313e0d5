"""Simulated wells with one worker and with two: time, memory and the size of the report."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tifffile

from protloc.io.simulation import PATTERNS, simulate_field

SIDE = 1024
FIELDS = [
    f"{row}{column:02d}_s{site}" for row, column, site in product("ABCD", range(1, 13), range(1, 5))
]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    report_bytes: int


def draw_plate(folder: Path) -> pd.DataFrame:
    """A few drawn fields, each shifted differently so that none is served from the cache."""
    rng = np.random.default_rng(0)
    drawn = [simulate_field(name, rng, grid=5, radius=36) for name in PATTERNS]
    for number, name in enumerate(FIELDS):
        field = drawn[number // 4 % len(drawn)]
        for role in ("protein", "nucleus"):
            image = np.roll(getattr(field, role), divmod(number, 40), axis=(0, 1))
            tifffile.imwrite(folder / f"{name}_{role}.tif", image[:SIDE, :SIDE])
    files = {
        f"{role}_image": [f"{name}_{role}.tif" for name in FIELDS]
        for role in ("protein", "nucleus")
    }
    return pd.DataFrame(files).assign(well=[name[:3] for name in FIELDS])


def resident_bytes(process: psutil.Process) -> int:
    """Of a process and its workers together; libraries that they share count in each."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            total += each.memory_info().rss
    return total


def locate_cost(folder: Path, rows: pd.DataFrame, jobs: int) -> Cost:
    rows.to_csv(folder / "sheet.csv", index=False)
    out, cache = folder / "out", folder / "cache"
    for used in (out, cache):
        shutil.rmtree(used, ignore_errors=True)
    command = [
        sys.executable,
        "-m",
        "protloc",
        "locate",
        f"{folder}/sheet.csv",
        "-o",
        str(out),
        "--jobs",
        str(jobs),
    ]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        command, env=os.environ | {"PROTLOC_CACHE": str(cache)}, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, peak, (out / "report.html").stat().st_size)


def run(data: Path) -> str:
    lines = [
        "| Fields | Jobs | Seconds | Seconds a field | Peak memory, MB | Report, MB |",
        "|---|---|---|---|---|---|",
    ]
    with tempfile.TemporaryDirectory() as name:
        plate = draw_plate(Path(name))
        locate_cost(Path(name), plate[:1], 1)  # Compiles what a first run must.
        for count, jobs in ((192, 1), (192, 2)):
            cost = locate_cost(Path(name), plate[:count], jobs)
            lines.append(
                f"| {count} | {jobs} | {cost.seconds:.0f} | {cost.seconds / count:.3f} "
                f"| {cost.peak_bytes / 1e6:.0f} | {cost.report_bytes / 1e6:.1f} |"
            )
    return "\n".join(lines) + (
        "\n\n`protloc locate` with the starter model and an empty cache, on simulated two-channel "
        "1024 x 1024 fields of 25 cells. Memory is the resident size of all its processes "
        "together, sampled five times a second."
    )
