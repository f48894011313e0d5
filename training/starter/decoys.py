"""Drawn patterns that stand for "none of these". The model learns them but never names them."""

import numpy as np

from training.starter.brush import Brush
from training.starter.cell import blur
from training.starter.patterns import Pattern

#: Keeps a decoy's name apart from any class that a user may teach.
PREFIX = "decoy: "
FAINT = PREFIX + "faint"
#: Cytoplasmic structures at a magnification too low to tell them apart.
UNRESOLVED = PREFIX + "unresolved"


def vesicles(b: Brush) -> np.ndarray:
    odds = b.around_nucleus(b.between(12, 200)) * b.mottle(15, b.rng.uniform(0, 0.8))
    points = b.points(odds, b.count(20, 300))
    image = (
        b.dots(points, b.between(0.6, 1.5)) if b.chance(0.6) else b.discs(points, b.between(0.7, 2))
    )
    return image + b.haze()


def bodies(b: Brush) -> np.ndarray:
    points = b.points(b.around_nucleus(b.between(20, 200)), b.count(3, 25))
    return b.discs(points, b.between(0.7, 3)) + b.haze()


def droplets(b: Brush) -> np.ndarray:
    points = b.points(b.around_nucleus(50) * b.mottle(12, 1.5), b.count(4, 50))
    return b.discs(points, b.between(1.8, 4.5), hollow=b.chance(0.7)) + b.haze()


def aggresome(b: Brush) -> np.ndarray:
    image = b.discs(b.beside_nucleus()[None], b.between(3, 10))
    return b.crumpled(image, 3, 1) * b.mottle(2, 0.25) + b.haze()


def centrosome(b: Brush) -> np.ndarray:
    place = b.beside_nucleus()
    image = b.dots(b.points(b.near(place, 2.5), b.count(1, 2.4)), b.between(0.8, 2))
    if b.chance(0.4):  # Satellites
        image += 0.5 * b.dots(b.points(b.near(place, b.between(4, 12)), b.count(6, 50)), 0.8)
    return image + b.haze(0.003, 0.12)


def golgi(b: Brush) -> np.ndarray:
    odds = b.near(b.beside_nucleus(), b.between(6, 20)) * b.around_nucleus(b.between(7, 25))
    length = b.between(3, 12)
    starts = b.points(odds**1.5, b.count(6, 35))
    image = b.strokes(
        [b.path(p, b.rng.uniform(0, 7), length, 0.7) for p in starts], b.between(1.5, 4)
    )
    if b.chance(0.4):
        image += b.between(0.1, 0.5) * b.dots(b.points(b.around_nucleus(40), b.count(10, 100)), 0.8)
    return image * b.mottle(1.5, 0.3) + b.haze()


def _nuclear_haze(b: Brush, low: float, high: float) -> np.ndarray:
    return b.between(low, high) * blur(b.cell.nucleus, 1) * (1 - 0.8 * b.nucleoli) + b.haze(
        0.003, 0.06
    )


def speckles(b: Brush) -> np.ndarray:
    points = b.points((b.cell.away < -3) * (b.nucleoli < 0.1), b.count(16, 60))
    image = blur(b.crumpled(b.discs(points, b.between(1.1, 2.4)), 2, 1.2), b.between(0.4, 1.2))
    return image + _nuclear_haze(b, 0.05, 0.6)


def nuclear_bodies(b: Brush) -> np.ndarray:
    points = b.points(b.cell.away < -3, b.count(1, 12))
    return b.discs(points, b.between(0.8, 2.4)) + _nuclear_haze(b, 0.005, 0.25)


def nuclear_foci(b: Brush) -> np.ndarray:
    points = b.points(b.cell.away < -2, b.count(10, 90))
    return b.dots(points, b.between(0.7, 1.3)) + _nuclear_haze(b, 0.01, 0.2)


def nuclear_rim(b: Brush) -> np.ndarray:
    rim = np.exp(-(((b.cell.away + b.rng.uniform(0, 2)) / b.between(1, 2.8)) ** 2))
    face = b.between(0.05, 0.6) * b.cell.nucleus * b.mottle(b.between(1, 4), 0.25)
    return rim * b.mottle(b.between(1, 8), 0.25) + face + b.haze()


def actin(b: Brush) -> np.ndarray:
    """Straight bundles in a few directions."""
    headings, length = b.rng.uniform(0, np.pi, b.count(1, 3)), b.between(25, 110)
    starts = b.points(b.mottle(20, b.rng.uniform(0, 1.2)), b.count(10, 90))
    paths = [
        b.path(
            p, b.rng.normal(b.rng.choice(headings), 0.12), length * b.rng.uniform(0.4, 1.4), 0.015
        )
        for p in starts
    ]
    cortex = b.between(0.02, 0.8) * np.exp(-b.cell.depth / 3) * b.mottle(12, 0.7)
    image = b.strokes(paths, b.between(1, 3)) * b.mottle(b.between(1, 10), b.between(0.2, 0.6))
    return image + cortex + b.haze(0.01, 0.3)


def filaments(b: Brush) -> np.ndarray:
    """A wavy tangle, densest at one side of the nucleus, like vimentin or keratin."""
    dense = b.near(b.beside_nucleus(), b.between(15, 45))
    odds = b.around_nucleus(b.between(15, 70)) * (dense + b.between(0.1, 1))
    bend = b.between(0.18, 0.45)
    starts = b.points(odds, b.count(35, 260))
    image = b.strokes(
        [b.path(p, b.rng.uniform(0, 7), 55, bend) for p in starts], b.between(0.8, 1.8)
    )
    image *= blur(np.where(b.cell.nucleus, b.between(0.2, 0.9), 1), 2) * (0.5 + dense)
    if b.chance(0.3):  # Real fibres, so that it is their course that sets them apart.
        tangle = b.crumpled(b.cell.tubulin, 3, 2.5) + b.crumpled(b.cell.tubulin, 12, 12)
        image = tangle * (0.25 + dense)
    return image + b.between(0.1, 1.2) * blur(image, 4) + b.haze()


def junctions(b: Brush) -> np.ndarray:
    stretch = np.clip(2 * (b.noise(25) - b.rng.uniform(0, 0.8)), 0, 1)
    edge = np.exp(-(((b.cell.depth - 2) / b.between(1, 3)) ** 2))
    return edge * stretch * b.mottle(1.2, b.between(0.3, 1)) + b.haze(0.01, 0.2)


def adhesions(b: Brush) -> np.ndarray:
    odds = np.exp(-b.cell.depth / b.between(3, 14)) * (b.cell.depth > 2) * b.mottle(12, 0.8)
    length = b.between(3, 11)
    paths = [
        b.path(p, b.outwards(p) + b.rng.normal(0, 0.3), length * b.rng.lognormal(0, 0.3), 0.05)
        for p in b.points(odds, b.count(10, 70))
    ]
    return b.strokes(paths, b.between(1.3, 3)) + b.haze(0.02, 0.35)


def rods(b: Brush) -> np.ndarray:
    paths = [
        b.path(p, b.rng.uniform(0, 7), b.between(8, 40), b.rng.choice([0.04, 0.15, 0.9]))
        for p in b.points(b.cell.cytoplasm, b.count(1, 12))
    ]
    return b.strokes(paths, b.between(1.3, 3.5)) + b.haze()


def spindle(b: Brush) -> np.ndarray:
    """Fibres or dots that gather over the DNA."""
    heading = b.rng.uniform(0, np.pi)
    starts = b.points(b.near(b.cell.centre, b.between(10, 24)), b.count(20, 80))
    length = b.between(2, 35)
    paths = [b.path(p, b.rng.normal(heading, 0.35), length, 0.04) for p in starts]
    return b.strokes(paths, b.between(1, 2.5)) + b.haze(0.02, 0.3)


def everywhere(b: Brush) -> np.ndarray:
    """Cytosol and nucleoplasm alike, as free GFP is."""
    nuclear = b.between(0.95, 1.6) * (1 - b.rng.uniform(0, 0.7) * b.nucleoli)
    image = b.thickness() * blur(np.where(b.cell.nucleus, nuclear, 1), b.between(0.7, 3))
    return image * b.mottle(12, b.between(0.03, 0.2)) * b.mottle(2, b.between(0.02, 0.15))


def faint(b: Brush) -> np.ndarray:
    """Stray staining and bleed-through, which the camera then barely records."""
    return b.haze(0.2, 1) + b.between(0.02, 1) * b.cell.dna + b.between(0.02, 1) * b.cell.tubulin


WEIGHTS = {
    vesicles: 2.5,
    bodies: 1,
    droplets: 0.8,
    aggresome: 0.7,
    centrosome: 1.2,
    golgi: 1.8,
    speckles: 1.3,
    nuclear_bodies: 1.3,
    nuclear_foci: 0.7,
    nuclear_rim: 1,
    actin: 1.8,
    filaments: 1.8,
    junctions: 1.2,
    adhesions: 1.2,
    rods: 1,
    spindle: 0.7,
    everywhere: 1.3,
    faint: 1.5,
}
DECOYS = tuple(
    Pattern(PREFIX + paint.__name__.replace("_", " "), paint, weight)
    for paint, weight in WEIGHTS.items()
)
