"""The readers against reference readers, and the time that large input takes."""

import json
import math
import tempfile
import time
from pathlib import Path

from protloc.io.formats.files import describe_file
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions

ROWS = 1_000_000


def _agrees(ours: dict, theirs: dict) -> bool:
    size = (theirs["pixel_size_um"] or {}).get("X", 0)
    return (
        ours["sizes"] == dict(zip(theirs["axes"], theirs["shape"], strict=True))
        and all(ours[key] == theirs[key] for key in ("dtype", "channel_names", "channel_sums"))
        and math.isclose(ours["pixel_size_um"] or 0, size)
    )


def _timed(path: Path, options: ReadOptions) -> str:
    start = time.process_time()
    rows = len(open_input(path, options).table)
    return f"{rows:,} rows in {time.process_time() - start:.1f} s"


def run(data: Path) -> str:
    expected = json.loads((data / "formats/expected.json").read_text())
    agreeing = 0
    for name, reference in expected.items():
        ours, theirs = describe_file(data / "formats" / name)["series"], reference["series"]
        agreeing += len(ours) == len(theirs) and all(map(_agrees, ours, theirs))
    with tempfile.TemporaryDirectory() as scratch:
        sheet, plate = Path(scratch, "sheet.csv"), Path(scratch, "plate")
        with sheet.open("w") as file:
            file.write("protein_image,nucleus_image,protein,condition,well,dose\n")
            for n in range(ROWS):
                file.write(f"i/{n}_g.tif,i/{n}_b.tif,P{n % 5000},c{n % 2},A{n % 24 + 1},{n % 8}\n")
        plate.mkdir()
        for n in range(384 * 9 * 4):
            well, field, channel = n // 36, n // 4 % 9 + 1, n % 4 + 1
            place = f"r{well // 24 + 1:02}c{well % 24 + 1:02}f{field:02}"
            (plate / f"{place}p01-ch{channel}sk1fk1fl1.tiff").touch()
        sheet_time = _timed(sheet, ReadOptions())
        plate_time = _timed(plate, ReadOptions(channels="protein=2,nucleus=1"))
    return (
        "| Input | Result |\n|---|---|\n"
        f"| Real files that agree with a reference reader | {agreeing} of {len(expected)} |\n"
        f"| A simulated CSV sheet of six columns | {sheet_time} |\n"
        f"| A simulated folder: 384 wells, 9 fields, 4 channels | {plate_time} |\n\n"
        "Agreement is on axes, type, channel names, pixel size and exact channel sums. "
        "Times are processor time, and do not include reading pixels."
    )
