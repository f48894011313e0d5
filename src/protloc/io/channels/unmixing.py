"""Unmixing a colour image of tissue into DAB (the protein) and haematoxylin (the nuclei)."""

import cv2
import numpy as np

from protloc.core.errors import InputError
from protloc.core.field import Field, Hues, Image, Mask
from protloc.core.filters import gaussian
from protloc.core.stains import IHC
from protloc.io.options import Unmixing

#: Red, green and blue optical densities (Ruifrok and Johnston 2001).
DAB = np.array([0.268, 0.570, 0.776])
HAEMATOXYLIN = np.array([0.650, 0.704, 0.286])
#: The same in `white - RGB`, as Xu, Yang, Zhang and Shen (2015) unmix them.
LINEAR_STAINS = np.array([[0.457, 0.582, 0.672], [0.628, 0.622, 0.467]])

#: Below this share of the light, a camera records mostly noise and glare.
DARKEST = 0.02


def ihc_field(
    rgb: np.ndarray,
    pixel_size_um: float | None = None,
    unmixing: Unmixing = "density",
    glass: tuple[float, ...] | None = None,
) -> Field:
    """The field of a (Y, X, 3) image of any bit depth. Glass is 0 in both channels.

    `glass` is the colour of bare glass, for a tile that may show none.
    """
    light = np.array(rgb, np.float32, order="C")
    missing = np.zeros(light.shape[:2], bool)
    if rgb.dtype.kind == "f":
        missing |= ~np.isfinite(light).all(axis=2)
        light[missing] = 0
    blocks = _blocks(light)
    white = _glass(blocks) if glass is None else np.array(glass, np.float32)
    if white.min() <= 0 or np.median((blocks / white).max(axis=1)) < 0.15:
        raise InputError(
            "The image is mostly black, so it is not stained tissue on bright glass",
            "Give fluorescence as `image`, or crop away the black surround.",
        )
    is_grey = all(np.array_equal(light[..., 0], light[..., i]) for i in (1, 2))
    if is_grey and np.ptp(light[~missing, 0]) > 0:
        raise InputError(
            "The image is grey, so DAB cannot be told from haematoxylin",
            "Export it in colour.",
        )
    # Line by line, since NumPy is slow over an axis of three.
    light.reshape(len(light), -1)[:] /= np.tile(white, light.shape[1])
    light[np.nonzero(missing | _black_surround(light))] = 1
    hues = _hues(light)

    if unmixing == "linear":
        # Faint stains then have about the values that they have as optical densities.
        absorbed, stains = (1 - light) / np.float32(np.log(10)), LINEAR_STAINS
    else:
        absorbed = _densities(light)
        stains = np.array([DAB, _own_haematoxylin(_blocks(absorbed))])
    dab, haematoxylin = (
        np.maximum(absorbed @ weights.astype(np.float32), 0) for weights in np.linalg.pinv(stains).T
    )
    method = "linear unmixing" if unmixing == "linear" else "deconvolution in optical density"
    note = (
        f"Stains were separated by {method}, with the red, green and blue vectors "
        f"{_text(stains[0])} for DAB and {_text(stains[1])} for haematoxylin."
    )
    return Field(
        {"protein": dab, "nucleus": haematoxylin},
        pixel_size_um,
        missing=missing if missing.any() else None,
        hues=hues,
        stain=IHC,
        notes=(note,),
    )


def _densities(light: Image) -> Image:
    """Optical densities, in the place of the shares of light."""
    np.log10(np.maximum(light, DARKEST, out=light), out=light)
    return np.negative(light, out=light)


def _blocks(image: Image) -> np.ndarray:
    """Mean colours of small blocks, one a row: free of noise, JPEG fringes and sharpening."""
    height, width = image.shape[:2]
    side = int(np.clip(min(height, width) // 64, 1, 4))
    size = width // side, height // side
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA).reshape(-1, 3)


def _glass(blocks: np.ndarray) -> np.ndarray:
    """The colour of the brightest blocks."""
    brightness = blocks.sum(axis=1)
    return np.median(blocks[brightness >= np.percentile(brightness, 98)], axis=0)


def _black_surround(light: Image) -> Mask:
    """What a scanner left out or an eyepiece cut off, which would read as the strongest stain."""
    black = cv2.inRange(light, (-np.inf,) * 3, (0.06,) * 3)
    limit = max(0.005 * black.size, 2000)
    if np.count_nonzero(black) < limit:
        return np.zeros(black.shape, bool)
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(black)
    at_edge = np.unique(np.r_[regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    large = [i for i in at_edge if i and statistics[i, cv2.CC_STAT_AREA] >= limit]
    # Its edge is blurred, and so dark grey.
    return cv2.dilate(np.isin(regions, large).astype(np.uint8), np.ones((9, 9), np.uint8)) > 0


def _hues(light: Image) -> Hues:
    """Where the image is grey or brown: unmixing cannot tell grey from both stains at once."""
    red, green, blue = (_densities(gaussian(each, 0.7)) for each in cv2.split(light))
    least, most = (pick(pick(red, green), blue) for pick in (np.minimum, np.maximum))
    # The tissue under a pigment lends it some colour.
    is_neutral = least + 0.08 > 0.8 * most
    return Hues(grey=is_neutral & (least > 0.2), brown=blue > 1.2 * red + 0.06)


def _own_haematoxylin(densities: np.ndarray) -> np.ndarray:
    """The colour of the image's bluest blocks if it has enough of them, or else the standard one.

    Haematoxylin runs from cyan to grey-violet between laboratories, and with the standard vector
    the grey kind puts false DAB into every nucleus.
    """
    red, _, blue = densities.T
    pure = densities[(red > 0.12) & (red < 1.2) & (blue < 0.8 * red)]
    if len(pure) < max(0.005 * len(densities), 20):
        return HAEMATOXYLIN
    brownness = pure[:, 2] / pure[:, 0]
    vector = pure[brownness <= np.quantile(brownness, 0.2)].mean(axis=0)
    # No haematoxylin is browner than this: the rest is DAB that every nucleus has.
    vector = vector - DAB * max(vector[2] - 0.52 * vector[0], 0) / (DAB[2] - 0.52 * DAB[0])
    vector /= np.linalg.norm(vector)
    return vector if vector @ HAEMATOXYLIN > 0.85 else HAEMATOXYLIN


def _text(vector: np.ndarray) -> str:
    return "({:.2f}, {:.2f}, {:.2f})".format(*vector)
