"""The measurements of each cell of a fluorescence field."""

from dataclasses import replace

import cv2
import numpy as np

from protloc.core.cells import Cells, Crop
from protloc.core.crops import crop_cells
from protloc.core.field import Field, Role
from protloc.core.labels import boxes
from protloc.core.records import Records, from_rows
from protloc.measurement.columns import COLUMNS
from protloc.measurement.expression import clarity, is_speck
from protloc.measurement.flags import edge_width, out_of_focus, pixel_flags
from protloc.measurement.ratio import compartment_of, nuclear_ratio

MEASURED: tuple[Role, ...] = ("protein", "nucleus")
#: Cells are reduced so that a typical nucleus is at most this many pixels across.
DIAMETER = 32


def measure_cells(field: Field, clean: Field, cells: Cells) -> Records:
    """A line for each cell, in the order of the ids. `clean` has its background removed."""
    crops = [_reduced(crop) for crop in crop_cells(clean, cells)]
    protein = clean.channels.get("protein")
    clear, top = np.full(len(crops), np.inf), 0.0
    if crops and protein is not None:
        clear, top = clarity(field, clean, cells, crops), float(field.channels["protein"].max())
    soft = out_of_focus(np.array([edge_width(crop) for crop in crops]), min(cells.scale, DIAMETER))
    mostly_blank = 2 * np.count_nonzero(clear < 1) > len(clear)
    lines = []
    for n, (i, box) in enumerate(boxes(cells.labels)):
        mask = cells.labels[box] == i
        moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
        area = int(moments["m00"])
        x, y = box[1].start + moments["m10"] / area, box[0].start + moments["m01"] / area
        intensity = np.nan if protein is None else float(protein[box][mask].mean())
        ratio = nuclear_ratio(crops[n]) if protein is not None and clear[n] >= 1 else np.nan
        compartment = compartment_of(ratio) if clear[n] >= 1 else "no signal"
        flags = pixel_flags(field, cells, box, mask, top) | {
            "dim": clear[n] < 1.5,
            "blurred": soft[n],
            # In most cells, one spot would be a centrosome; in a few, it is dirt.
            "speck": mostly_blank and clear[n] >= 1 and is_speck(crops[n]),
        }
        if flags["dim"]:  # A channel with a handful of grey levels has many pixels at its top one.
            flags["saturated"] = False
        raised = ";".join(name for name, is_raised in flags.items() if is_raised)
        lines.append((i, x, y, area, intensity, ratio, compartment, raised))
    return from_rows(lines, COLUMNS)


def _reduced(crop: Crop) -> Crop:
    needed = {role: crop.channels[role] for role in MEASURED if role in crop.channels}
    return replace(crop, channels=needed).zoom(min(1, DIAMETER / crop.scale))
