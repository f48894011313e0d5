"""Random spots, strokes and mottle, drawn into a real cell."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from protloc.core.field import Image
from training.starter.cell import Cell, blur

#: OpenCV takes coordinates with this many binary places.
SHIFT = 3


def spread(rng: np.random.Generator, low: float, high: float) -> float:
    """A random number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], size: float) -> Image:
    """Noise of standard deviation 1 with grains about `size` in radius."""
    coarse = [int(side / max(size, 1)) + 3 for side in shape]
    noise = blur(rng.standard_normal(coarse, np.float32), min(size, 1))
    return cv2.resize(noise / noise.std(), shape[::-1], interpolation=cv2.INTER_CUBIC)


@dataclass(frozen=True)
class Brush:
    cell: Cell
    rng: np.random.Generator

    def between(self, low: float, high: float) -> float:
        return spread(self.rng, low, high)

    def count(self, low: float, high: float) -> int:
        return round(self.between(low, high))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def noise(self, size: float) -> Image:
        return smooth_noise(self.rng, self.cell.body.shape, size)

    def mottle(self, size: float, strength: float) -> Image:
        """A factor around 1."""
        return np.exp(strength * self.noise(size))

    def points(self, odds: np.ndarray, count: int) -> np.ndarray:
        """The x and y of places in the cell, picked in proportion to `odds`."""
        total = np.cumsum((odds + 1e-9) * self.cell.body, dtype=float)
        picked = total.searchsorted(self.rng.random(count) * total[-1])
        return np.column_stack(np.unravel_index(picked, odds.shape)[::-1]).astype(float)

    def near(self, point: np.ndarray, radius: float) -> Image:
        """1 at the point, falling off as a Gaussian."""
        y, x = (np.arange(side, dtype=np.float32) for side in self.cell.body.shape)
        return np.outer(
            *(np.exp(-0.5 * ((v - p) / radius) ** 2) for v, p in ((y, point[1]), (x, point[0])))
        )

    def beside_nucleus(self) -> np.ndarray:
        """A place at the nucleus, on a side where there is room."""
        cell = self.cell
        return self.points(((cell.away > -3) & (cell.away < 9)) * cell.depth**2, 1)[0]

    def around_nucleus(self, reach: float) -> Image:
        """Odds that fall off from the nucleus, and are low over it."""
        away = self.cell.away
        return np.where(away > 0, np.exp(-np.abs(away) / reach), self.between(0.005, 0.25))

    def outwards(self, point: np.ndarray) -> float:
        """The heading that leads away from the nucleus."""
        return float(np.arctan2(*(point - self.cell.centre)[::-1]))

    def path(self, middle: np.ndarray, heading: float, length: float, bend: float) -> np.ndarray:
        """A random walk through `middle`, which turns by about `bend` radians every 3 pixels."""
        steps = max(round(length / 3), 1)
        turns = np.cumsum(self.rng.normal(0, bend, steps))
        angles = heading + turns - turns[steps // 2]
        moves = length / steps * np.column_stack([np.cos(angles), np.sin(angles)])
        path = np.vstack([[0, 0], np.cumsum(moves, axis=0)])
        return middle + path - path[len(path) // 2]

    def strokes(self, paths: Iterable[np.ndarray], width: float) -> Image:
        """Lines of varied brightness that partly add up where they cross."""
        layers = np.zeros((3, *self.cell.body.shape), np.uint8)
        thickness = 1 if width < 2.5 else 2
        for number, path in enumerate(paths):
            corners = [np.rint(path * 2**SHIFT).astype(np.int32)]
            level = self.rng.uniform(80, 255)
            cv2.polylines(layers[number % 3], corners, False, level, thickness, cv2.LINE_AA, SHIFT)
        return blur(layers.sum(axis=0, dtype=np.float32) / 150, 0.2 + 0.3 * width / thickness)

    def discs(self, points: np.ndarray, radius: float, hollow: bool = False) -> Image:
        """Round bodies of varied size and brightness."""
        image = np.zeros(self.cell.body.shape, np.uint8)
        for point in np.rint(points * 2**SHIFT).astype(int).tolist():
            size = round(radius * self.rng.lognormal(0, 0.28) * 2**SHIFT)
            level = self.rng.uniform(90, 255)
            cv2.circle(image, point, size, level, 1 if hollow else -1, cv2.LINE_AA, SHIFT)
        return blur(image, 0.6) / np.float32(200)

    def dots(self, points: np.ndarray, sigma: float) -> Image:
        """Spots too small to resolve."""
        image = np.zeros(self.cell.body.shape, np.float32)
        x, y = points.astype(int).T
        np.add.at(image, (y, x), self.rng.lognormal(0, self.rng.uniform(0.2, 0.6), len(points)))
        return blur(image, sigma) * (2 * np.pi * sigma**2)

    def crumpled(self, image: np.ndarray, size: float, shift: float) -> Image:
        """The image with every part moved by about `shift`, and parts `size` apart differently."""
        y, x = np.indices(image.shape, np.float32)
        moved = x + shift * self.noise(size), y + shift * self.noise(size)
        return cv2.remap(np.asarray(image, np.float32), *moved, cv2.INTER_LINEAR)

    @cached_property
    def nucleoli(self) -> Image:
        """A few uneven bodies, mostly where the real DNA stain has holes."""
        cell = self.cell
        inner = cell.away < 0.3 * cell.away.min()
        dna = blur(cell.dna, 2.5)
        odds = inner * np.exp(-np.clip(12 * dna / dna[inner].mean(), 6, 18))
        count = self.count(1.3, 7)
        radius = self.between(6, 12) / count**0.4
        bodies = self.discs(self.points(odds / odds.max(), count), radius) > 0.25
        return blur(self.crumpled(bodies, 3, self.between(0.4, 2)), 0.7) * cell.nucleus

    def thickness(self) -> Image:
        """How much cell there is at each place, up to 1."""
        cell = self.cell
        rise = np.minimum(cell.depth / self.between(3, 30), 1) ** 0.6
        return rise * np.exp(-np.maximum(cell.away, 0) / self.between(30, 300))

    def haze(self, low: float = 0.005, high: float = 0.15) -> Image:
        """The stray staining that lies under most patterns."""
        nuclear = np.where(self.cell.nucleus, self.between(0.3, 2.5), 1)
        grain = self.mottle(self.between(0.5, 1), self.rng.uniform(0, 0.8))
        return self.between(low, high) * self.thickness() * blur(nuclear, 1) * grain / grain.mean()
