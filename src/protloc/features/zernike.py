"""Zernike moments (Khotanzad and Hong 1990) of a cell mapped to a circle."""

from collections.abc import Collection
from functools import cache

import numpy as np
from scipy.special import eval_jacobi

from protloc.core.cells import Crop
from protloc.core.field import Role
from protloc.features.base import CellwiseFeatureSet
from protloc.features.circle import map_to_circle
from protloc.features.grey_levels import unit_levels

ORDER = 12
MOMENTS = tuple((n, m) for n in range(ORDER + 1) for m in range(n % 2, n + 1, 2))
#: Every cell is drawn on a disc of this radius, so the polynomials are computed only once.
RADIUS = 48
SIDE = 2 * RADIUS + 1


class Zernike(CellwiseFeatureSet):
    """The 49 magnitudes up to order 12, which do not change when the cell turns."""

    name = "zernike"

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return tuple(f"zernike_{n}_{m}" for n, m in MOMENTS)

    def measure_one(self, crop: Crop) -> np.ndarray:
        return zernike_magnitudes(draw_on_disc(crop))


def draw_on_disc(crop: Crop) -> np.ndarray:
    """The cell's protein, stretched along each direction until it fills the disc."""
    radius, angle, reach = map_to_circle(crop.mask)
    # A pixel's area after stretching is 1 / reach^2.
    mass = unit_levels(crop)[crop.mask] / reach**2
    radius = radius * (RADIUS - 0.75)  # rounding must not push a pixel off the disc
    y = np.rint(radius * np.sin(angle)).astype(int) + RADIUS
    x = np.rint(radius * np.cos(angle)).astype(int) + RADIUS
    return np.bincount(y * SIDE + x, mass, SIDE * SIDE).reshape(SIDE, SIDE)


def zernike_magnitudes(disc: np.ndarray) -> np.ndarray:
    """The magnitudes of `MOMENTS` for an image of side `SIDE`, scaled to a sum of 1."""
    inside, polynomials = _basis()
    mass = disc[inside]
    real, imaginary = (polynomials @ mass).reshape(2, -1) / (mass.sum() or 1.0)
    return np.hypot(real, imaginary)


@cache
def _basis() -> tuple[np.ndarray, np.ndarray]:
    """The disc's pixels, and the polynomials on them: real parts above imaginary parts."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    inside = x * x + y * y <= RADIUS**2
    radius, angle = np.hypot(x, y)[inside] / RADIUS, np.arctan2(y, x)[inside]
    polynomials = np.array(
        [(n + 1) / np.pi * _radial(n, m, radius) * np.exp(-1j * m * angle) for n, m in MOMENTS]
    )
    return inside, np.concatenate([polynomials.real, polynomials.imag])


def _radial(n: int, m: int, radius: np.ndarray) -> np.ndarray:
    return radius**m * eval_jacobi((n - m) // 2, 0, m, 2 * radius**2 - 1)
