"""Simulated cell bodies around given nuclei."""

import numpy as np
from numpy.random import Generator

from protloc.core.field import Image, Labels
from protloc.core.labels import nearest_objects
from training.nuclei.textures import blur, clouds


def grow_cells(rng: Generator, nuclei: Labels, diameter: float) -> tuple[Labels, Image]:
    """Each nucleus's cell, and how far out in it each pixel lies, from 0 to 1."""
    nuclei = np.maximum(nuclei, 0).astype(np.int32)
    if not nuclei.any():
        return nuclei, np.ones(nuclei.shape, np.float32)
    nearest, distance = nearest_objects(nuclei)
    reach = diameter * rng.uniform(0.25, 1.2) * rng.uniform(0.8, 1.2, nuclei.max() + 1)
    ragged = np.exp(
        rng.choice([0, 0.05, 0.15, 0.3, 0.5]) * clouds(rng, nuclei.shape, 1.2 * diameter)
    )
    outward = (distance / (reach[nearest] * ragged)).astype(np.float32)
    return nearest * (outward < 1), np.minimum(outward, 1)


def stain_cytoplasm(rng: Generator, nuclei: Labels, levels: np.ndarray, diameter: float) -> Image:
    """A stain of whole cells that follows `levels`, the brightness of each nucleus."""
    cells, outward = grow_cells(rng, nuclei, diameter)
    levels = levels * np.exp(rng.normal(0, rng.uniform(0, 0.2), len(levels)))
    levels[0] = 0
    stain = levels[cells] * (1 - rng.choice([0, 0, 0.5, 0.9]) * outward)
    grain = diameter * rng.uniform(0.08, 0.4)
    stain *= np.exp(rng.choice([0, 0.04, 0.1, 0.2, 0.3]) * clouds(rng, cells.shape, grain))
    stain[nuclei > 0] *= rng.uniform(0.8, 1)
    return blur(stain, diameter * rng.uniform(0.02, 0.06))
