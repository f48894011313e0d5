"""The model's own locations: real stains, and drawn ones that widen their range.

The real cells are grainy antibody stains, and few show mitochondria or nucleoli. Drawn examples
add the smooth look of fluorescent proteins, and keep "drawn" from meaning "none of these".
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from training.starter.brush import Brush
from training.starter.cell import blur


@dataclass(frozen=True)
class Pattern:
    label: str
    paint: Callable[[Brush], np.ndarray]
    #: How many fields show it, in proportion to the others.
    weight: float = 1
    #: Whether it is a stain that was photographed.
    real: bool = False
    #: The location that its source cells must show, if any.
    source: str = ""
    #: Whether it takes a sharp picture to tell it from cytosol.
    fine: bool = False


def antibody(b: Brush) -> np.ndarray:
    """The cell's own protein, at times with less of its grain."""
    protein = b.cell.protein
    if b.chance(0.6):
        return protein
    smooth = blur(protein, b.between(1, 2))
    return smooth + b.rng.uniform(0.2, 0.8) * (protein - smooth)


def cytosol(b: Brush) -> np.ndarray:
    cell = b.cell
    nuclear = b.rng.uniform(0.03, 0.7) * (1 - b.rng.uniform(0, 0.7) * b.nucleoli)
    image = b.thickness() * blur(np.where(cell.nucleus, nuclear, 1), b.between(0.7, 3))
    if b.chance(0.5):  # Organelles displace it.
        holes = b.discs(b.points(b.around_nucleus(30), b.count(5, 120)), b.between(1, 2.5))
        image *= 1 - b.rng.uniform(0.2, 0.7) * np.minimum(holes, 1)
    return (
        image
        * b.mottle(12, b.between(0.03, 0.25))
        * b.mottle(b.between(1, 3), b.between(0.02, 0.2))
    )


def nucleoplasm(b: Brush) -> np.ndarray:
    cell = b.cell
    image = blur(cell.nucleus, 1) * (1 - b.rng.uniform(0, 0.95) * b.nucleoli)
    if b.chance(0.3):  # Bound to chromatin
        image *= cell.dna / cell.dna[cell.nucleus].mean()
    return image * b.mottle(b.between(0.7, 2), b.between(0.02, 0.25)) + b.haze(0.005, 0.25)


def nucleoli(b: Brush) -> np.ndarray:
    image = b.nucleoli * b.mottle(1.5, b.between(0.05, 0.4)) * b.mottle(10, 0.15)
    if b.chance(0.25):  # Brighter at their rims
        image *= 1 - 0.7 * blur(b.nucleoli, 2) ** 2
    return image + b.between(0.01, 0.3) * blur(b.cell.nucleus, 1) + b.haze(0.003, 0.1)


def mitochondria(b: Brush) -> np.ndarray:
    length, bend, order = b.between(7, 28), b.between(0.2, 0.55), b.between(0.6, 3)
    odds = b.around_nucleus(b.between(12, 70)) * b.mottle(15, b.rng.uniform(0.2, 1))
    odds *= (b.cell.depth > 3) * (b.cell.away > 0)
    starts = b.points(odds, round(b.between(0.04, 0.16) * b.cell.cytoplasm.sum() / length))
    paths = [
        b.path(p, b.outwards(p) + b.rng.normal(0, order), length * b.rng.lognormal(-0.1, 0.5), bend)
        for p in starts
    ]
    image = b.strokes(paths, b.between(1.2, 2.8)) * b.mottle(1.5, b.between(0.1, 0.45))
    return image * np.where(b.cell.nucleus, b.between(0.02, 0.4), 1) + b.haze(0.005, 0.12)


def membrane(b: Brush) -> np.ndarray:
    """An outline, as in a section through the cell, over an even sheet, as in a flat cell."""
    cell = b.cell
    edge = np.exp(-(((cell.depth - 2) / b.between(1.2, 3.5)) ** 2)) * b.mottle(
        8, b.between(0.15, 0.6)
    )
    sheet = b.between(0.04, 0.7) * b.mottle(b.between(1, 5), b.between(0.08, 0.3))
    return edge * b.mottle(1.5, 0.25) + sheet * np.where(cell.nucleus, b.rng.uniform(0.3, 1), 1)


def microtubules(b: Brush) -> np.ndarray:
    count = round(b.between(0.004, 0.01) * b.cell.body.sum())
    starts, order = b.points(b.around_nucleus(150), count), b.between(0.4, 1.5)
    paths = [b.path(p, b.outwards(p) + b.rng.normal(0, order), 80, 0.13) for p in starts]
    over = blur(np.where(b.cell.nucleus, b.between(0.15, 0.8), 1), 2)
    return b.strokes(paths, 1) * over * np.sqrt(b.thickness()) + b.haze(0.03, 0.3)


def reticulum_marker(b: Brush) -> np.ndarray:
    return _as_protein(b.cell.reticulum, b)


def tubulin_marker(b: Brush) -> np.ndarray:
    return _as_protein(b.cell.tubulin, b)


def _as_protein(stain: np.ndarray, b: Brush) -> np.ndarray:
    """A marker channel with the stray signal that an antibody would have."""
    image = stain + b.haze(0.005, 0.12)
    if b.chance(0.3):  # A thicker section also shows what lies over the nucleus.
        over = np.roll(stain, round(b.rng.choice([-1, 1]) * 45), axis=b.rng.integers(2))
        image += b.between(0.2, 0.7) * over * blur(b.cell.nucleus, 2)
    return image


PATTERNS = (
    Pattern("Cytosol", antibody, 4, real=True, source="Cytosol"),
    Pattern("Nucleoplasm", antibody, 2.5, real=True, source="Nucleoplasm"),
    Pattern("Nucleoli", antibody, 1.5, real=True, source="Nucleoli"),
    Pattern("Mitochondria", antibody, 1.5, real=True, source="Mitochondria"),
    Pattern("Plasma membrane", antibody, 2.5, real=True, source="Plasma membrane", fine=True),
    Pattern("Endoplasmic reticulum", reticulum_marker, 4, real=True, fine=True),
    Pattern("Microtubules", tubulin_marker, 4, real=True, fine=True),
    Pattern("Cytosol", cytosol, 2.5),
    Pattern("Nucleoplasm", nucleoplasm, 2),
    Pattern("Nucleoli", nucleoli, 2),
    Pattern("Mitochondria", mitochondria, 2.5),
    Pattern("Plasma membrane", membrane, 2, fine=True),
    Pattern("Microtubules", microtubules, 0.7, fine=True),
)
