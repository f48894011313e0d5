"""How much of the nuclear stain's fine texture shows in the protein channel."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from protloc.core.cells import Crop
from protloc.core.filters import distance_inside, gaussian

#: Nuclei are reduced to at most this many pixels across.
DIAMETER = 40
FEWEST_NUCLEI = 3


@dataclass(frozen=True)
class BleedThrough:
    """All 0 unless the protein clearly follows the stain. A protein on the chromatin does too."""

    #: The protein's brightness for each unit of the stain's.
    slope: float = 0
    #: The share of the nuclei's protein that this accounts for.
    share: float = 0
    #: Of the two textures, without their noise.
    correlation: float = 0


def bleed_through(crops: Iterable[Crop]) -> BleedThrough:
    sums = np.array([found for crop in crops if (found := _sums(crop))])
    if len(sums) < FEWEST_NUCLEI:
        return BleedThrough()
    both, stain, protein, stain_level, protein_level = sums.mean(axis=0)
    error = sums[:, 0].std(ddof=1) / np.sqrt(len(sums))
    if both <= 3 * error or stain <= 0 or protein_level <= 0:
        return BleedThrough()
    correlation = both / max(np.sqrt(stain * max(protein, 0)), both)
    return BleedThrough(both / stain, both / stain * stain_level / protein_level, correlation)


def _sums(crop: Crop) -> tuple[float, ...] | None:
    """The textures' covariance and variances, and the two means, well inside the nucleus."""
    if crop.nucleus is None or not {"protein", "nucleus"} <= crop.channels.keys():
        return None
    crop = crop.zoom(min(1, DIAMETER / crop.scale))
    assert crop.nucleus is not None
    # Any nuclear protein fades with the stain at the rim.
    core = distance_inside(crop.nucleus) > 2 + 0.08 * crop.scale
    pairs = core[:, 1:] & core[:, :-1]
    if np.count_nonzero(pairs) < 12:
        return None
    images = crop.channels["protein"], crop.channels["nucleus"]
    sigma = 0.12 * crop.scale
    weight = np.maximum(gaussian(core, sigma), 1e-6)
    protein, stain = (image - gaussian(image * core, sigma) / weight for image in images)

    def covariance(a: np.ndarray, b: np.ndarray) -> float:
        """Between neighbouring pixels, whose noise is independent."""
        return float((a[:, 1:] * b[:, :-1] + b[:, 1:] * a[:, :-1])[pairs].mean() / 2)

    return (
        *(covariance(*pair) for pair in ((protein, stain), (stain, stain), (protein, protein))),
        float(images[1][core].mean()),
        float(images[0][core].mean()),
    )
