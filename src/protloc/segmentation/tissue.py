"""Tissue against the glass, and whether its DAB is in the nuclei or around them."""

import cv2
import numpy as np

from protloc.core.cells import Cells, Unit
from protloc.core.field import Field, Image, Mask
from protloc.core.locations import NO_SIGNAL
from protloc.core.records import Records, from_lines
from protloc.core.resampling import resized, zoomed
from protloc.segmentation.describe import COLUMNS, compartment_of
from protloc.segmentation.filters import blurred, depth, disc, filled
from protloc.segmentation.objects import (
    boxes,
    components,
    means,
    spread_out,
    touches_frame,
    typical_diameter,
)
from protloc.segmentation.pairing import pair_nuclei
from protloc.segmentation.tissue_nuclei import find_tissue_nuclei, nuclear_diameter

#: How far a cell reaches beyond its nucleus, in nuclear diameters.
REACH = 0.6
#: The optical density of DAB from which a nucleus or its cytoplasm counts as stained. It is a root
#: mean square, so that a few dense granules count.
STAINED = 0.1
#: Added to both sides of the ratio: about what unstained tissue shows.
FLOOR = 0.01


def find_tissue(field: Field, unit: Unit | None = None) -> Cells:
    """All of the tissue as cell 1 or, if the unit is the cell, each nucleus with its surroundings.

    The user's own masks replace the steps that they answer.
    """
    dab, haematoxylin = field.channels["protein"], field.channels["nucleus"]
    nuclei = field.nucleus_mask
    scale = None if nuclei is None else typical_diameter(nuclei)
    scale = scale or nuclear_diameter(dab, haematoxylin, field.pixel_size_um)
    if nuclei is None:
        nuclei = find_tissue_nuclei(dab, haematoxylin, scale)
    if field.mask is None:
        tissue = _tissue(dab + haematoxylin, scale) | (nuclei > 0)
    else:
        tissue = field.mask > 0
    if unit != "cell":
        return Cells(
            tissue.astype(np.int32), (tissue & (nuclei > 0)).astype(np.int32), "image", scale
        )
    if field.mask is not None:
        return Cells(field.mask, pair_nuclei(field.mask, nuclei), unit, scale)
    nearest, distance = spread_out(nuclei)
    return Cells(nearest * (tissue & (distance <= REACH * scale)), nuclei, unit, scale)


def describe_tissue(field: Field, cells: Cells) -> Records:
    """What `describe_cells` says of fluorescent cells.

    The nuclear ratio of a whole tissue is over its stained cells alone, since a marker may be in
    one cell of a thousand.
    """
    dab = field.channels["protein"]
    nuclei = np.zeros_like(cells.labels) if cells.nuclei is None else cells.nuclei
    inner, outer = _compartments(cells, nuclei > 0)
    lines = []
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
        flags = "border" if cells.unit == "cell" and touches_frame(box, field.shape) else ""
        lines.append((i, *place, len(x), float(dab[box][mask].mean()), ratio, compartment, flags))
    return from_lines(lines, COLUMNS)


def _tissue(density: Image, scale: float) -> Mask:
    """What is clearly stained, or faint but uneven: shaded glass is as faint, but smooth."""
    zoom = min(8 / scale, 1)
    small, diameter = zoomed(density, zoom), scale * zoom
    fine, coarse = blurred(small, diameter / 8), blurred(small, diameter / 2)
    uneven = blurred(np.abs(fine - coarse), diameter / 2) > 0.004
    mask = (fine > 0.15) | ((fine > 0.03) & uneven)
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disc(diameter / 2))
    mask = filled(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(diameter / 4)) > 0, 4 * diameter**2)
    return resized(blurred(mask, 1), density.shape) > 0.5


def _compartments(cells: Cells, nuclei: Mask) -> tuple[Mask, Mask]:
    """The nuclei and the cytoplasm, without the rim where each blurs into the other."""
    distance = depth(~nuclei)
    outer = (cells.labels > 0) & (distance > max(0.12 * cells.scale, 1))
    if cells.unit == "image":
        outer &= distance <= REACH * cells.scale
    return depth(nuclei) > 0.08 * cells.scale, outer


def _stained_cells(dab: Image, inner: Mask, outer: Mask, nuclei: Mask) -> Mask:
    """The cells with DAB in either compartment; none if they are so few that it may be dirt."""
    cells = spread_out(components(nuclei))[0]
    count = cells.max() + 1
    level = np.maximum(*(means(cells[part], dab[part] ** 2, count) for part in (inner, outer)))
    stained = level >= STAINED**2
    return stained[cells] & (stained.sum() >= min(3, 0.1 * count))
