"""Simulated cultures with a known nuclear ratio, from sparse to confluent."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

OFFSET = 200
SPARSE, COLONY, CONFLUENT = (3.4, 1.3, 0.5), (2.4, 1.8, 1.3), (2.3, 9, 0)


@dataclass
class Culture:
    cells: np.ndarray
    nuclei: np.ndarray
    rng: np.random.Generator

    def paint(self, nuclear, cytoplasmic, spread=0.15):
        """Light with a fine texture. Each cell has its own brightness."""
        gain = np.append(0, np.exp(self.rng.normal(0, spread, self.cells.max())))
        texture = np.exp(0.4 * gaussian_filter(self.rng.normal(size=self.cells.shape), 1.3))
        return gain[self.cells] * np.where(self.nuclei, nuclear, cytoplasmic) * texture

    def light(self, ratio):
        return {"nucleus": self.paint(900, 0), "protein": self.paint(250 * 2.0**ratio, 250)}

    def image(self, light, offset=OFFSET):
        return {
            role: (offset + self.rng.poisson(gaussian_filter(each, 1))).astype(np.uint16)
            for role, each in light.items()
        }

    def field(self, ratio, offset=OFFSET):
        return self.image(self.light(ratio), offset)


def culture(density=SPARSE, seed=0, grid=4, diameter=22, off_centre=0.0):
    """`density` is the cells' spacing, their reach and the bare margin, in nuclear diameters."""
    rng = np.random.default_rng(seed)
    spacing, reach, margin = (diameter * each for each in density)
    side = round(grid * spacing + 2 * margin)
    places = np.argwhere(np.ones((grid, grid))) + 0.5 + rng.uniform(-0.06, 0.06, (grid**2, 2))
    centres, pixels = margin + spacing * places, np.moveaxis(np.indices((side, side)), 0, -1)
    distance, nearest = KDTree(centres).query(pixels)
    cells = (nearest + 1) * (distance < reach)
    moved = centres + off_centre * diameter * rng.uniform(-1, 1, centres.shape)
    way = (pixels - moved[nearest]) @ [1, 1j] * np.exp(1j * rng.uniform(0, 3, grid**2))[nearest]
    nuclei = cells * (np.hypot(way.real / 1.1, way.imag * 1.1) < diameter / 2)
    return Culture(cells.astype(np.int32), nuclei.astype(np.int32), rng)
