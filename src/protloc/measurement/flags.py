"""Reasons to distrust a cell's measurements."""

from dataclasses import replace

import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Image
from protloc.core.filters import frame_of, gaussian, gradient_magnitude
from protloc.core.resampling import resize
from protloc.measurement.patches import Columns, Patch, share
from protloc.measurement.ratio import Compartments

NO_BACKGROUND = "no background"
#: With a larger share of clipped pixels, a compartment's mean is only a lower limit.
CLIPPED = 0.05
#: Where no nucleus gives compartments: with a larger share, clipping could have made the pattern.
OVEREXPOSED, MOST_CLIPPED = "overexposed", 0.15


def pixel_columns(field: Field, patch: Patch, parts: Compartments, top: float) -> Columns:
    """What `pixel_flags` needs of the field as it was read, whose protein ends at `top`."""
    columns = {}
    if field.missing is not None:
        columns["missing"] = patch.sum(np.ascontiguousarray(field.missing[patch.box]))
    if "protein" in field.channels:
        protein = patch.cut(field.channels["protein"])
        low, high = patch.limits(protein)
        # Clipping shows as many pixels at exactly the maximum, whatever the bit depth.
        clipped = protein == np.float32(top)
        columns |= {"span": high - low, "clipped": patch.sum(clipped) * (top > 0)}
        if columns["clipped"].max() > 2:
            shares = parts.means(resize(clipped, parts.patch.shape))
            columns["clipped_nucleus"], columns["clipped_cytoplasm"] = shares[:2]
    return columns


def pixel_flags(cells: Cells, columns: Columns) -> Columns:
    area, single = columns["area"], cells.unit == "cell"
    saturated = columns["clipped"] > np.maximum(2, 0.01 * area)
    is_lost = (columns["clipped"] > MOST_CLIPPED * area) & (cells.nuclei is None)
    return {
        "border": np.isin(columns["cell"], frame_of(cells.labels)) & single,
        "tiny": area < max(12, 0.15 * cells.scale**2 * single),
        "no nucleus": columns["nucleus_area"] == 0,
        "missing pixels": columns["missing"] > 0,
        "flat": columns["span"] == 0,
        "saturated": saturated,
        OVEREXPOSED: saturated & is_lost,
    }


def edge_widths(patch: Patch, dna: Image) -> np.ndarray:
    """How far the DNA stain takes to fall at each nucleus's edge, in the patch's pixels."""
    stain, (nearest, outside) = gaussian(dna, 0.6), patch.nearest_nucleus
    near = ~patch.nuclear & (outside <= 0.4 * patch.scale)
    floor = replace(patch, labels=nearest).quantile(stain, near, 0.1, step=2)
    steepness = patch.quantile(gradient_magnitude(stain), patch.nuclear_rim, 0.5)
    return share(patch.quantile(stain, patch.nuclear, 0.5) - floor, steepness)


def out_of_focus(widths: np.ndarray, scale: float) -> np.ndarray:
    """Edges that are wide for a nucleus of this size, or far wider than the field's others."""
    known = widths[~np.isnan(widths)]
    usual = np.median(known) if known.size else np.inf
    return widths > min(max(0.33 * scale, 6), 1.7 * usual)


def survives_clipping(compartments: np.ndarray, columns: Columns) -> np.ndarray:
    """Whether each cell's compartment holds however bright the clipped pixels really were."""
    return ~((columns["clipped_nucleus"] > CLIPPED) & (compartments != "nuclear")) & ~(
        (columns["clipped_cytoplasm"] > CLIPPED) & (compartments != "cytoplasmic")
    )


def cell_flags(flags: str) -> str:
    """Without `NO_BACKGROUND`, which all cells of a field share, and so sets none apart."""
    return flags.removesuffix(NO_BACKGROUND).removesuffix(";")
