"""What can be said about each cell without a model."""

from dataclasses import replace

import cv2
import numpy as np

from protloc.core.cells import Cells, Crop
from protloc.core.field import Field, Role
from protloc.core.records import Records, from_lines
from protloc.segmentation.crops import crop_cells
from protloc.segmentation.expression import clarity, is_speck
from protloc.segmentation.filters import depth
from protloc.segmentation.flags import edge_width, out_of_focus, pixel_flags
from protloc.segmentation.objects import boxes

COLUMNS: dict[str, type] = {
    "cell": int,
    "x": float,
    "y": float,
    "area": int,
    "intensity": float,
    "nuclear_ratio": float,
    "compartment": str,
    "flags": str,
}
MEASURED: tuple[Role, ...] = ("protein", "nucleus")
#: The nuclear ratios between which the protein is in both compartments. Cells are thickest at the
#: nucleus, so a protein that is everywhere alike has a ratio above 0.
CYTOPLASMIC, NUCLEAR = -0.2, 0.5
#: The ratio when one compartment is empty.
RATIO_LIMIT = 6
#: Cells are reduced so that a typical nucleus is at most this many pixels across.
DIAMETER = 32


def compartment_of(nuclear_ratio: float) -> str:
    if np.isnan(nuclear_ratio):
        return ""
    if nuclear_ratio > NUCLEAR:
        return "nuclear"
    return "cytoplasmic" if nuclear_ratio < CYTOPLASMIC else "both"


def describe_cells(field: Field, clean: Field, cells: Cells) -> Records:
    """A line for each cell, in the order of the ids. `clean` has its background removed."""
    if field.stain == "ihc":
        from protloc.segmentation.tissue import describe_tissue

        return describe_tissue(field, cells)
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
    return from_lines(lines, COLUMNS)


def nuclear_ratio(crop: Crop) -> float:
    """log2 of the protein's mean in the nucleus over that in the cytoplasm.

    The blurred boundary is left out. The cytoplasm's mean is that of a ring around the nucleus,
    where the cell is about as thick, unless the whole cytoplasm's is higher.
    """
    if crop.nucleus is None or not crop.nucleus.any() or crop.nucleus.all():
        return np.nan
    protein = crop.channels["protein"]
    inside, outside = depth(crop.nucleus), depth(~crop.nucleus)
    gap = max(0.07 * crop.scale, 1)
    nuclear = protein[inside > min(1.5 * gap, inside.max() / 2)].mean()
    ring = outside <= gap + max(0.25 * crop.scale, 2)
    cytoplasm = crop.mask & (outside > gap)
    if np.count_nonzero(cytoplasm) < 0.05 * np.count_nonzero(crop.nucleus):
        # The outline is the nucleus's own, so what lies around it stands in.
        cytoplasm = ring & (outside > min(gap, outside.max() / 2))
    cytoplasmic = max(protein[part].mean() for part in (cytoplasm, cytoplasm & ring) if part.any())
    least = max(nuclear, cytoplasmic) / 2**RATIO_LIMIT
    return float(np.log2(max(nuclear, least) / max(cytoplasmic, least))) if least > 0 else np.nan


def _reduced(crop: Crop) -> Crop:
    needed = {role: crop.channels[role] for role in MEASURED if role in crop.channels}
    return replace(crop, channels=needed).zoom(min(1, DIAMETER / crop.scale))
