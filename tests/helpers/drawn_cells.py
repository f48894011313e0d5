"""Simulated fields whose outlines and levels are known."""

from dataclasses import dataclass

import cv2
import numpy as np

from protloc.core.field import Field


@dataclass
class Drawing:
    """A grid of elliptical nuclei, each in a round cell."""

    cells: np.ndarray
    nuclei: np.ndarray
    diameter: float

    def paint(self, nuclear, cytoplasmic=0.0):
        """A noiseless channel. Each level is one number, or one for each cell."""
        count = self.cells.max()
        inner, outer = (np.append(0, np.broadcast_to(x, count)) for x in (nuclear, cytoplasmic))
        image = np.where(self.nuclei > 0, inner[self.nuclei], outer[self.cells])
        return cv2.GaussianBlur(image.astype(np.float32), (0, 0), max(0.6, self.diameter / 40))

    def field(self, nuclear=100.0, cytoplasmic=100.0, body=False, **more):
        channels = {"nucleus": self.paint(200), "protein": self.paint(nuclear, cytoplasmic)}
        if body:
            channels["body"] = self.paint(60, 120)
        return Field(
            {role: noisy(x, seed=n) for n, (role, x) in enumerate(channels.items())}, **more
        )


def draw_cells(diameter=24, rows=3, columns=3, spacing=3.0, seed=0):
    rng = np.random.default_rng(seed)
    step = spacing * diameter
    y, x = np.mgrid[: round(rows * step + diameter), : round(columns * step + diameter)]
    cells, nuclei = np.zeros((2, *y.shape), np.int32)
    nearest = np.full(y.shape, 1.15 * diameter)
    for n, place in enumerate(np.ndindex(rows, columns), 1):
        centre = (np.add(place, 0.5) + rng.uniform(-0.03, 0.03, 2)) * step + diameter / 2
        z = ((x - centre[1]) + 1j * (y - centre[0])) * np.exp(1j * rng.uniform(0, np.pi))
        cells[np.abs(z) < nearest] = n
        nearest = np.minimum(nearest, np.abs(z))
        nuclei[(np.hypot(z.real / 1.1, z.imag * 1.1) < diameter / 2) & (cells == n)] = n
    return Drawing(cells, nuclei, diameter)


def noisy(image, sigma=3.0, offset=50.0, seed=0):
    noise = np.random.default_rng(seed).normal(offset, sigma, image.shape)
    return np.rint(image + noise).astype(np.float32)


def overlaps(found, truth):
    """For each true object, its best intersection over union with a found one."""
    best = []
    for i in np.unique(truth[truth > 0]):
        mask = truth == i
        others = (found == j for j in np.unique(found[mask]) if j)
        best.append(max(((mask & o).sum() / (mask | o).sum() for o in others), default=0))
    return np.array(best)


def count(labels):
    return len(np.unique(labels[labels > 0]))
