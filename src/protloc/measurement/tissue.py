"""Whether a tissue's DAB is in the nuclei or around them."""

import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Image, Mask
from protloc.core.filters import dilate, distance_inside
from protloc.core.labels import (
    Box,
    boxes,
    components,
    nearest_objects,
    object_means,
    pad_box,
    touches_frame,
)
from protloc.core.locations import NO_SIGNAL
from protloc.core.records import Records, from_rows
from protloc.measurement.columns import COLUMNS
from protloc.measurement.ratio import compartment_of
from protloc.segmentation.tissue import REACH

#: The optical density of DAB from which a nucleus or its cytoplasm counts as stained. It is a root
#: mean square, so that a few dense granules count.
STAINED = 0.1
#: Added to both sides of the ratio: about what unstained tissue shows.
FLOOR = 0.01
#: The share of a cell, or of the tissue, under pigment or a fold, from which it is flagged.
OBSCURED = 0.05


def measure_tissue(field: Field, cells: Cells) -> Records:
    """A record for each cell, in the order of the ids.

    The nuclear ratio of a whole tissue is over its stained cells alone, since a marker may be in
    one cell of a thousand.
    """
    dab = field.channels["protein"]
    nuclei = np.zeros_like(cells.labels) if cells.nuclei is None else cells.nuclei
    inner, outer = _compartments(cells, nuclei > 0)
    rows = []
    for i, box in boxes(cells.labels):
        mask = cells.labels[box] == i
        if cells.unit == "image":
            stained = _stained_cells(dab[box], inner[box], outer[box], nuclei[box] > 0)
        else:
            stained = mask
        inside, around = dab[box][stained & inner[box]], dab[box][stained & outer[box]]
        parts = inside, around, dab[box][mask]
        ratio = np.nan
        if all(np.mean(part**2) < STAINED**2 for part in parts if part.size):
            compartment = NO_SIGNAL
        else:
            # If most of the DAB lies far from every nucleus, the stained ones were not found.
            accounted = (
                inside.sum() + around.sum() >= 0.15 * np.maximum(parts[2] - STAINED, 0).sum()
            )
            if inside.size and around.size and accounted:
                ratio = float(np.log2((inside.mean() + FLOOR) / (around.mean() + FLOOR)))
            compartment = compartment_of(ratio)
        y, x = np.nonzero(mask)
        place = x.mean() + box[1].start, y.mean() + box[0].start
        flags = _flags(field, cells, i, box)
        rows.append((i, *place, len(x), float(dab[box][mask].mean()), ratio, compartment, flags))
    return from_rows(rows, COLUMNS)


def _flags(field: Field, cells: Cells, i: int, box: Box) -> str:
    flags = ["border"] if cells.unit == "cell" and touches_frame(box, field.shape) else []
    if field.missing is not None:
        # What was left out is no longer in the outline, so it is sought around it.
        box = pad_box(box, round(0.25 * cells.scale), field.shape)
        mask, missing = cells.labels[box] == i, field.missing[box]
        near = dilate(mask, 0.25 * cells.scale) if cells.unit == "cell" else mask | missing
        if missing[near].mean() > OBSCURED:
            flags.append("obscured")
    return ";".join(flags)


def _compartments(cells: Cells, nuclei: Mask) -> tuple[Mask, Mask]:
    """The nuclei and the cytoplasm, without the rim where each blurs into the other."""
    distance = distance_inside(~nuclei)
    outer = (cells.labels > 0) & (distance > max(0.12 * cells.scale, 1))
    if cells.unit == "image":
        outer &= distance <= REACH * cells.scale
    return distance_inside(nuclei) > max(0.08 * cells.scale, 1), outer


def _stained_cells(dab: Image, inner: Mask, outer: Mask, nuclei: Mask) -> Mask:
    """The cells with DAB in either compartment; none if they are so few that it may be dirt."""
    cells = nearest_objects(components(nuclei))[0]
    count = cells.max() + 1
    level = np.maximum(
        *(object_means(cells[part], dab[part] ** 2, count) for part in (inner, outer))
    )
    stained = level >= STAINED**2
    return stained[cells] & (stained.sum() >= min(3, 0.1 * count))
