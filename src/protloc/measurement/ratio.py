"""The nuclear ratio, and the compartment that it stands for."""

import numpy as np

from protloc.core.cells import Crop
from protloc.core.filters import distance_inside

#: The nuclear ratios between which the protein is in both compartments. Cells are thickest at the
#: nucleus, so a protein that is everywhere alike has a ratio above 0.
CYTOPLASMIC, NUCLEAR = -0.2, 0.5
#: The ratio when one compartment is empty.
RATIO_LIMIT = 6


def compartment_of(nuclear_ratio: float) -> str:
    if np.isnan(nuclear_ratio):
        return ""
    if nuclear_ratio > NUCLEAR:
        return "nuclear"
    return "cytoplasmic" if nuclear_ratio < CYTOPLASMIC else "both"


def nuclear_ratio(crop: Crop) -> float:
    """log2 of the protein's mean in the nucleus over that in the cytoplasm.

    The blurred boundary is left out. The cytoplasm's mean is that of a ring around the nucleus,
    where the cell is about as thick, unless the whole cytoplasm's is higher.
    """
    if crop.nucleus is None or not crop.nucleus.any() or crop.nucleus.all():
        return np.nan
    protein = crop.channels["protein"]
    inside, outside = distance_inside(crop.nucleus), distance_inside(~crop.nucleus)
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
