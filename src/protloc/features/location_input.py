"""What the location network is shown of a field. Its training uses the same functions."""

import cv2
import numpy as np

from protloc.core.field import Image, Labels
from protloc.core.filters import gaussian, soft_root
from protloc.core.labels import nearest_objects

#: The network was mostly trained on nuclei between these diameters, in pixels.
NARROWEST, WIDEST = 14, 40
#: The network's features have one position for each square of this side.
STRIDE = 8
#: Territories are drawn on squares of this side.
GRID = 4
#: Brightness is taken relative to its surroundings, within about so many pixels.
NEAR, FAR = 12, 48
#: A cell's territory reaches so many nuclear diameters past its outline.
FRINGE = 0.5


def input_planes(protein: Image, dna: Image | None, multiple: int = 1) -> np.ndarray:
    """The protein against near surroundings (coarse and fine) and far ones, and the DNA or zeros.

    The sides must be multiples of `STRIDE`, and are padded with zeros to those of `multiple`. Gain
    drops out, and so nearly does a cell's level of expression.
    """
    padded = np.zeros((4, *(side + -side % multiple for side in protein.shape)), np.float32)
    planes = padded[:, : protein.shape[0], : protein.shape[1]]
    protein, near, far = _levels(protein)
    local = _compress(protein, 0.5 * near + 0.08 * far)
    planes[0] = gaussian(local, 1.6)
    np.multiply(local - planes[0], 2.5, out=planes[1])
    np.multiply(_compress(protein, 0.4 * far), 0.7, out=planes[2])
    if dna is not None:
        dna, near, far = _levels(dna)
        planes[3] = _compress(dna, 0.3 * near + 0.4 * far)
    return padded


def _levels(image: Image) -> tuple[Image, Image, Image]:
    """The image with a peak of 1, and the level of its bright parts nearby and farther off."""
    image = image / np.float32(max(cv2.norm(image, cv2.NORM_INF), 1e-30))
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    step = 2 / STRIDE
    cubes = cv2.resize(np.abs(half) * half * half, None, None, step, step, cv2.INTER_AREA)
    near, far = (np.cbrt(gaussian(cubes, sigma / STRIDE)) for sigma in (NEAR, FAR))
    return image, near, far + np.float32(0.02 * far.max() + 1e-6)


def _compress(image: Image, level: Image) -> np.ndarray:
    """Linear below the level and like a square root far above it."""
    ratio = cv2.resize(1 / level, image.shape[::-1])
    ratio *= image
    return soft_root(ratio)


def territories(labels: Labels, diameter: float) -> Labels:
    """Outlines widened into free room, since junctions and adhesions often lie just outside."""
    if not labels.any():
        return labels
    nearest, distance = nearest_objects(labels)
    return nearest * (distance <= FRINGE * diameter)
