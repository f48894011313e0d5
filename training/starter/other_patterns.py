"""Drawn stains that are none of the model's locations, and specks that are no stain at all."""

import numpy as np

from training.starter.brush import Brush
from training.starter.noise import blur, ramp


def _cytoplasm(b: Brush) -> np.ndarray:
    return (b.layout.away > 3) & (b.layout.depth > 3)


def rods_and_rings(b: Brush) -> np.ndarray:
    starts = b.points(_cytoplasm(b), b.between(1, 7))
    rods = b.fibres(starts, b.any_heading(starts), b.between(10, 32), b.between(0.02, 0.12))
    rings = b.discs(b.points(_cytoplasm(b), b.between(0.3, 1.5)), b.between(2.5, 5), hollow=True)
    return 2 * blur(rods, b.between(0.6, 1)) + rings


def granules(b: Brush) -> np.ndarray:
    """Stress granules: large, uneven and few."""
    odds = _cytoplasm(b) * b.around_nucleus(b.between(12, 40), 0)
    image = b.discs(b.points(odds, b.between(6, 18) * b.room**0.4), b.between(1.8, 3.2))
    return blur(b.crumpled(image, 2, b.between(0.8, 1.6)), 0.8)


def cytoplasmic_bodies(b: Brush) -> np.ndarray:
    points = b.points(_cytoplasm(b) * b.around_nucleus(60, 0), b.between(4, 12))
    return b.discs(points, b.between(0.8, 1.6))


def bridges(b: Brush) -> np.ndarray:
    """Short thick bundles at the cell's edge, as between two daughters."""
    starts = b.points((b.layout.depth > 1) & (b.layout.depth < 5), 1, 0)
    starts = np.repeat(starts, 4, axis=0)
    walks = b.fibres(starts, b.along(b.radial, starts, 0.15), b.between(20, 45), 0.04)
    return blur(walks, b.between(0.7, 1.2))


def spindle(b: Brush) -> np.ndarray:
    """Fibres over the DNA."""
    layout = b.layout
    starts = b.points(layout.away < -6, b.between(20, 70))
    headings = b.along(b.by_cell(layout.axes), starts, 0.3)
    walks = b.fibres(starts, headings, b.between(8, 40), 0.04)
    return blur(walks, b.between(0.5, 1)) * ramp(layout.away, 10, -4)


def specks(b: Brush) -> np.ndarray:
    """Clumps of antibody and autofluorescent grains, on cells and off them."""
    anywhere = b.rng.uniform(0, len(b.cover), (round(b.between(3, 120)), 2))
    inside = b.points(b.over_nucleus(0.3) * b.layout.body, b.between(0.7, 14), 0.9)
    image = b.dots(np.vstack([anywhere, inside]), b.between(0.55, 1), 0.7)
    return image + b.discs(anywhere[: b.rng.integers(3)], b.between(1, 4))
