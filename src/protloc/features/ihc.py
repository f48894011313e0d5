"""The tissue features of Xu, Yang, Zhang and Shen (2015), after Newberg and Murphy (2008).

Each Daubechies wavelet has 1,096: 26 of the protein's texture, 810 of its wavelet bands, 4 of its
overlap with DNA and 256 local binary patterns. Only the 810 depend on the wavelet; their names
start with `ihc_db4_` and the like.
"""

from collections.abc import Collection

import cv2
import numpy as np
import pywt

from protloc.core.cells import Crop
from protloc.core.errors import SetupError
from protloc.core.field import Image, Mask, Role
from protloc.core.filters import distance_inside
from protloc.features.base import CellwiseFeatureSet
from protloc.features.cooccurrence import STATISTICS, cooccurrence, haralick_statistics

WAVELETS = tuple(f"db{order}" for order in range(1, 11))
DEPTH = 10
GREY_LEVELS = 32
BANDS = ("horizontal", "vertical", "diagonal")
TEXTURE = tuple(f"{name}_{way}" for way in ("straight", "oblique") for name in STATISTICS)
DNA = ("area_ratio", "area_overlap", "intensity_overlap", "distance")
#: The neighbours of a pixel, clockwise from the top left; each is one bit of its pattern.
NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))


class Ihc(CellwiseFeatureSet):
    """`ihc:db4` is one wavelet's set; plain `ihc` is all ten, with the shared columns once."""

    name = "ihc"
    needs = ("protein", "nucleus")

    def __init__(self, option: str = "") -> None:
        super().__init__(option)
        if option and option not in WAVELETS:
            raise SetupError(
                f"Feature set `ihc` has no wavelet `{option}`", "Write ihc:db1 to ihc:db10, or ihc."
            )
        self.wavelets = (option,) if option else WAVELETS

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return (
            *(f"ihc_texture_{name}" for name in TEXTURE),
            *(
                f"ihc_{wavelet}_level{level}_{band}_{name}"
                for wavelet in self.wavelets
                for level in range(1, DEPTH + 1)
                for band in BANDS
                for name in (*TEXTURE, "energy")
            ),
            *(f"ihc_dna_{name}" for name in DNA),
            *(f"ihc_lbp_{code}" for code in range(256)),
        )

    def measure_one(self, crop: Crop) -> np.ndarray:
        protein, dna = (_normalise(crop.channels[role], crop.mask) for role in self.needs)
        grey = _bytes(protein)
        return np.concatenate(
            [
                _textures([_cooccurrence(protein)]).ravel(),
                *(wavelet_features(protein, wavelet).ravel() for wavelet in self.wavelets),
                dna_features(grey, _bytes(dna), crop.mask),
                binary_patterns(grey, crop.mask),
            ]
        )


def wavelet_features(protein: Image, wavelet: str) -> np.ndarray:
    """For each detail band of each level, its 26 textures and its energy."""
    matrices, energies = [], []
    for _ in range(DEPTH):
        protein, bands = pywt.dwt2(protein, wavelet, mode="symmetric")
        matrices += [_cooccurrence(band) for band in bands]
        energies += [cv2.norm(band) for band in bands]
    return np.column_stack([_textures(matrices), energies])


def dna_features(protein: np.ndarray, dna: np.ndarray, mask: Mask) -> np.ndarray:
    """`DNA`, from two 8-bit images. All are 0 if either stain is absent."""
    protein, dna = _above_threshold(protein, mask), _above_threshold(dna, mask)
    has_protein, has_dna = protein > 0, dna > 0
    if not has_protein.any() or not has_dna.any():
        return np.zeros(len(DNA))
    amounts, in_dna = protein[has_protein], has_dna[has_protein]
    return np.array(
        [
            len(amounts) / np.count_nonzero(has_dna),
            in_dna.mean(),
            amounts[in_dna].sum() / amounts.sum(),
            distance_inside(~has_dna)[has_protein].mean(),
        ]
    )


def binary_patterns(grey: np.ndarray, mask: Mask) -> np.ndarray:
    """The share of the mask's pixels with each pattern of neighbours at least as bright."""
    padded, (height, width) = np.pad(grey, 1, mode="edge"), grey.shape
    codes = np.zeros(grey.shape, np.uint8)
    for bit, (dy, dx) in enumerate(NEIGHBOURS):
        neighbour = padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
        codes |= (neighbour >= grey).view(np.uint8) << bit
    return np.bincount(codes[mask], minlength=256) / np.count_nonzero(mask)


def _normalise(image: Image, mask: Mask) -> Image:
    """From 0 to 1 inside the mask, and 0 outside."""
    inside = np.maximum(image, 0) * mask
    # Whole steps of 2^-16, so that the rounding errors of another gain do not reach the bands.
    return np.rint(inside / (inside.max() or 1) * 2**16) / 2**16


def _bytes(scaled: Image) -> np.ndarray:
    return cv2.convertScaleAbs(scaled, alpha=255)


def _cooccurrence(band: Image) -> np.ndarray:
    low, high = float(band.min()), float(band.max())
    # A flat band is all level 0, rather than its rounding errors stretched.
    gain = (GREY_LEVELS - 1) / (high - low) if high - low > 1e-4 else 0
    return cooccurrence(cv2.convertScaleAbs(band, alpha=gain, beta=-low * gain), GREY_LEVELS)


def _textures(matrices: list[np.ndarray]) -> np.ndarray:
    """`TEXTURE`: the statistics averaged over 0 and 90 degrees, then over 45 and 135."""
    statistics = haralick_statistics(np.array(matrices))
    return ((statistics[:, :2] + statistics[:, 2:]) / 2).reshape(len(matrices), -1)


def _above_threshold(grey: np.ndarray, mask: Mask) -> np.ndarray:
    """The image less its commonest value, and 0 up to Otsu's threshold."""
    mode = np.uint8(np.bincount(grey[mask]).argmax())
    grey = np.maximum(grey, mode) - mode
    threshold = cv2.threshold(grey[mask], 0, 1, cv2.THRESH_OTSU)[0]
    return grey * (grey > threshold)
