"""The location network's features of a whole field, pooled over each cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from protloc.core.field import Image, Labels
from protloc.core.labels import Box, resize_labels
from protloc.core.resampling import resize
from protloc.core.tiles import busiest_box, tiles
from protloc.features.location_input import (
    GRID,
    STRIDE,
    WIDEST,
    input_planes,
    territories,
)

#: The network halves an image five times.
MULTIPLE = 32
#: The longest side of a piece that the network is given, in its own pixels.
PIECE = 1600
#: No image is enlarged further.
MOST_ZOOM = 2.0
#: The least nuclear diameter in any view of a field, and the greatest in each.
LEAST_SIZE, SIZES = 20, (WIDEST, 48, 34, 44)
#: Further views are taken while all of them have less than this many times the image's pixels.
BUDGET = 2

#: From input planes (1, 4, Y, X) to features and maps, both (1, channels, Y / 8, X / 8).
Network = Callable[[np.ndarray], list[np.ndarray]]


class View(NamedTuple):
    zoom: float
    #: About the diagonal.
    mirrored: bool = False


def views_of(diameter: float) -> list[View]:
    """As many views as the image's pixels pay for. Their mean is steadier than any one."""
    zooms = [min(np.clip(diameter, LEAST_SIZE, size) / diameter, MOST_ZOOM) for size in SIZES]
    count = max(int(np.count_nonzero(np.cumsum(np.square(zooms)) < BUDGET)), 1)
    return [View(float(zoom), number % 2 == 1) for number, zoom in enumerate(zooms[:count])]


@dataclass(frozen=True)
class Stains:
    """A field's channels, with their background removed."""

    protein: Image
    dna: Image | None

    def run(self, network: Network, box: Box, view: View) -> list[np.ndarray]:
        """The network's outputs for one box, each (channels, Y, X)."""
        protein = self.protein[box]
        rows, columns = (max(round(side * view.zoom / STRIDE), 1) for side in protein.shape)
        shape = rows * STRIDE, columns * STRIDE
        dna = None if self.dna is None else resize(self.dna[box], shape)
        padded = input_planes(resize(protein, shape), dna, MULTIPLE)
        axes = (0, 2, 1) if view.mirrored else (0, 1, 2)
        outputs = network(np.ascontiguousarray(padded.transpose(axes))[None])
        return [output[0].transpose(axes)[:, :rows, :columns] for output in outputs]


def estimate_diameter(stains: Stains, network: Network, guess: float) -> float:
    """How wide the nuclei would be, for an image that has no nuclear stain."""
    for _ in range(3):
        zoom = views_of(guess)[0].zoom
        box = busiest_box(stains.protein, round(512 / zoom))
        log_diameter, _, cell = stains.run(network, box, View(zoom))[1][:3]
        weights = expit(cell) ** 2 + 1e-9
        guess = WIDEST * 2 ** float(np.average(log_diameter, weights=weights)) / zoom
        if abs(np.log2(views_of(guess)[0].zoom / zoom)) < 0.5:
            break
    return guess


def pool(
    stains: Stains, labels: Labels, ids: np.ndarray, diameter: float, view: View, network: Network
) -> np.ndarray:
    """For each of the sorted `ids`: the features' means over its territory, then their peaks.

    A peak is the fourth root of the mean fourth power. Unlike a maximum, it does not grow with
    the area.
    """
    sums, areas = np.zeros((len(ids), 1)), np.zeros((len(ids), 1))
    for box, core in tiles(labels.shape, diameter, PIECE / view.zoom):
        own = labels[box]
        if not own.any():
            continue
        features = stains.run(network, box, view)[0]
        shares = _shares(own, core, ids, diameter * view.zoom, features.shape[1:])
        values = cv2.transpose(features.reshape(len(features), -1))
        plain = shares @ values
        fourth = np.square(np.square(values, out=values), out=values)
        sums = sums + np.hstack([plain, shares @ fourth])
        areas += shares.sum(axis=1)[:, None]
    means, powers = np.hsplit(sums / np.maximum(areas, 1e-9), 2)
    return np.hstack([means, (powers + 1e-6) ** 0.25]).astype(np.float32)


def _shares(
    labels: Labels, core: Box, ids: np.ndarray, diameter: float, shape: tuple[int, ...]
) -> csr_array:
    """How much of each of the network's positions, within the core, is each cell's."""
    finer = STRIDE // GRID
    small = resize_labels(labels.astype(np.int32, copy=False), (shape[0] * finer, shape[1] * finer))
    grid = territories(small, diameter / GRID)
    inside = tuple(
        slice(part.start * new // old, -(-part.stop * new // old))
        for part, new, old in zip(core, grid.shape, labels.shape, strict=True)
    )
    y, x = np.mgrid[inside].reshape(2, -1) // finer
    owners = grid[inside].ravel()
    taken = owners > 0
    places = ids.searchsorted(owners[taken]), (y * shape[1] + x)[taken]
    return csr_array((np.ones(taken.sum(), np.float32), places), (len(ids), shape[0] * shape[1]))
