"""Simulated fields of cells, for the demo and for tests. Nothing here is real data."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from protloc.core.field import Image, Labels, Mask


@dataclass(frozen=True)
class SimulatedField:
    protein: np.ndarray
    nucleus: np.ndarray
    cells: Labels
    nuclei: Labels


@dataclass(frozen=True)
class _Cell:
    body: Mask
    nucleus: Mask
    nucleoli: Mask
    #: The nucleus's radius in pixels.
    radius: float
    rng: np.random.Generator

    def grain(self, size: float, strength: float) -> Image:
        """A mottled factor around 1; `size` is a share of the nucleus's radius."""
        noise = _blur(self.rng.normal(size=self.body.shape), size * self.radius)
        return np.exp(strength * noise / noise.std())

    def thickness(self) -> Image:
        """Cytoplasm thins out towards the cell's edge."""
        depth = cv2.distanceTransform(self.body.astype(np.uint8), cv2.DIST_L2, 3)
        return np.minimum(depth / (0.7 * self.radius), 1) ** 0.5 * ~self.nucleus


def _blur(image: np.ndarray, sigma: float) -> Image:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def _dots(cell: _Cell, where: Mask, count: int, size: float) -> Image:
    image = np.zeros(where.shape, np.float32)
    image.flat[cell.rng.choice(np.flatnonzero(where), count)] = cell.rng.uniform(0.5, 1, count)
    image = _blur(image, size * cell.radius)
    return image / image.max()


def _threads(cell: _Cell) -> Image:
    """Short wandering tubules, crowded near the nucleus."""
    image = np.zeros(cell.body.shape, np.float32)
    odds = cell.thickness().ravel().astype(float) ** 4
    for start in cell.rng.choice(odds.size, 45, p=odds / odds.sum()):
        heading = cell.rng.uniform(0, 2 * np.pi) + np.cumsum(
            cell.rng.normal(0, 0.5, cell.rng.integers(2, 7))
        )
        steps = 0.11 * cell.radius * np.column_stack([np.cos(heading), np.sin(heading)])
        path = np.unravel_index(start, image.shape)[::-1] + np.cumsum(steps, axis=0)
        cv2.polylines(image, [path.round().astype(np.int32)], False, cell.rng.uniform(0.5, 1.5))
    return _blur(image, 0.03 * cell.radius) * (cell.body & ~cell.nucleus) * 2


PATTERNS: dict[str, Callable[[_Cell], np.ndarray]] = {
    "Nucleoplasm": lambda c: c.nucleus * (1 - 0.7 * c.nucleoli) * c.grain(0.02, 0.2),
    "Cytosol": lambda c: c.thickness() * c.grain(0.025, 0.35) + 0.1 * c.nucleus,
    "Nucleoli": lambda c: c.nucleoli * c.grain(0.04, 0.15) + 0.08 * c.nucleus,
    "Mitochondria": _threads,
    "Vesicles": lambda c: _dots(c, c.body & ~c.nucleus, 30, 0.05),
    "none": lambda c: np.zeros(c.body.shape),
}


def _blob(rng: np.random.Generator, side: int, radius: float, roughness: float) -> Mask:
    y, x = np.mgrid[:side, :side] - side / 2
    angle = np.arctan2(y, x)
    waves = [
        rng.normal(0, roughness / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 4, 5)
    ]
    return np.hypot(y, x) < radius * np.clip(1 + np.sum(waves, axis=0), 0.75, 1.25)


def _new_cell(rng: np.random.Generator, side: int, radius: float) -> _Cell:
    nucleus = _blob(rng, side, radius, 0.1)
    nucleoli = np.zeros((side, side), np.uint8)
    for angle in rng.uniform(0, 2 * np.pi) + np.linspace(
        0, 2 * np.pi, rng.integers(2, 4), endpoint=False
    ):
        centre = side / 2 + rng.uniform(0.3, 0.5) * radius * np.array(
            [np.cos(angle), np.sin(angle)]
        )
        cv2.circle(
            nucleoli, centre.round().astype(int), round(rng.uniform(0.13, 0.2) * radius), 1, -1
        )
    return _Cell(_blob(rng, side, 2.1 * radius, 0.3), nucleus, nucleoli > 0, radius, rng)


def simulate_field(
    location: str, rng: np.random.Generator, *, grid: int = 3, radius: float = 30
) -> SimulatedField:
    """`grid` x `grid` cells with the protein in `location`: `PATTERNS` joined by `;`."""
    side = round(5.4 * radius)
    margin = side // 6
    protein, dna = np.zeros((2, grid * side + 2 * margin, grid * side + 2 * margin), np.float32)
    cells, nuclei = np.zeros((2, *protein.shape), np.int32)
    for number, place in enumerate(np.ndindex(grid, grid), 1):
        y, x = np.array(place) * side + rng.integers(margin // 2, margin + margin // 2, 2)
        box = np.s_[y : y + side, x : x + side]
        cell = _new_cell(rng, side, radius * rng.uniform(0.85, 1.05))
        pattern = np.sum([PATTERNS[name](cell) for name in location.split(";")], axis=0)
        protein[box] += rng.uniform(0.6, 1) * (pattern + 0.04 * cell.body * pattern.any())
        dna[box] += (
            rng.uniform(0.7, 1) * cell.nucleus * cell.grain(0.06, 0.18) * (1 - 0.5 * cell.nucleoli)
        )
        cells[box][cell.body], nuclei[box][cell.nucleus] = number, number
    return SimulatedField(_camera(protein, rng), _camera(dna, rng), cells, nuclei)


def _camera(light: Image, rng: np.random.Generator) -> np.ndarray:
    """Blur, stray light, shot noise and an offset, as 12 bits."""
    return (100 + 8 * rng.poisson(4 + 120 * _blur(light, 0.7))).clip(0, 4095).astype(np.uint16)
