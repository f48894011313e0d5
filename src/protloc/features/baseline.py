"""The global features that Coelho et al. (2013) set their local ones against."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Mask, Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.compartments import REFERENCES
from protloc.features.cooccurrence import STATISTICS, cooccurrence, haralick_statistics
from protloc.features.ihc import DNA, dna_features
from protloc.features.morphology import OBJECTS, SKELETON, object_features, skeleton_features
from protloc.features.surf import eight_bit

GREY_LEVELS = 32
#: Texture is taken at full size and after shrinking by these factors.
SHRINKAGES = (1, 2, 4)
BANDS = ("around_mean", "above_low", "above_mean")
ADJACENCY = tuple(f"{no}{band}_{n}" for no in ("", "not_") for band in BANDS for n in range(9))
OVERLAP = (*DNA, "correlation")


class Baseline(CellwiseFeatureSet):
    """Haralick texture, threshold adjacency, objects, skeletons, and overlap with references."""

    name = "baseline"
    uses = REFERENCES

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return (
            *(f"haralick{factor}_{name}" for factor in SHRINKAGES for name in STATISTICS),
            *(f"tas_{name}" for name in ADJACENCY),
            *(f"objects_{name}" for name in OBJECTS),
            *(f"skeleton_{name}" for name in SKELETON),
            *(f"overlap_{role}_{name}" for role in self.uses if role in roles for name in OVERLAP),
        )

    def measure_one(self, crop: Crop) -> np.ndarray:
        grey = eight_bit(crop, "protein")
        threshold = cv2.threshold(grey[crop.mask], 0, 1, cv2.THRESH_OTSU)[0]
        alone = replace(crop, channels={"protein": grey}, nucleus=None)
        smaller = [alone.zoom(1 / factor) for factor in SHRINKAGES]
        references = [eight_bit(crop, role) for role in self.uses if role in crop.channels]
        return np.concatenate(
            [
                *(texture(each.channels["protein"], each.mask) for each in smaller),
                threshold_adjacency(grey, crop.mask, threshold),
                object_features(grey, grey > threshold),
                skeleton_features(grey, grey > threshold),
                *(overlap(grey, reference, crop.mask) for reference in references),
            ]
        )


def texture(grey: np.ndarray, mask: Mask) -> np.ndarray:
    """Haralick's statistics of the mask's pixels, averaged over the four directions."""
    levels = (grey.astype(np.uint8) // (256 // GREY_LEVELS) + 1) * mask
    return haralick_statistics(cooccurrence(levels, GREY_LEVELS + 1)).mean(axis=0)


def threshold_adjacency(grey: np.ndarray, mask: Mask, threshold: float) -> np.ndarray:
    """Parameter-free threshold adjacency statistics (Hamilton et al. 2007; Coelho et al. 2010).

    They equal those of mahotas, except that pixels outside the mask are not counted.
    """
    bright = grey[grey > threshold]
    mean, spread = (bright.mean(), bright.std()) if len(bright) else (0, 0)
    above_low = grey > mean - spread
    bands = [above_low & (grey < mean + spread), above_low, grey > mean]
    shares = []
    for band in [*bands, *(~band for band in bands)]:
        around = cv2.boxFilter(
            band.view(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_REFLECT
        )
        counts = np.bincount(around[mask & ~band], minlength=9)
        shares.append(counts / max(counts.sum(), 1))
    return np.concatenate(shares)


def overlap(protein: np.ndarray, reference: np.ndarray, mask: Mask) -> np.ndarray:
    """`OVERLAP` (Newberg and Murphy 2008), with the two unbounded ones as log(1 + x)."""
    area_ratio, area_overlap, intensity_overlap, distance = dna_features(protein, reference, mask)
    a, b = (each[mask] - each[mask].mean() for each in (protein, reference))
    correlation = a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9)
    return np.array(
        [np.log1p(area_ratio), area_overlap, intensity_overlap, np.log1p(distance), correlation]
    )
