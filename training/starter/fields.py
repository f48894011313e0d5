"""Simulated fields of real cells, each showing one pattern."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from protloc.core.field import Field, Image, Role
from training.starter.brush import Brush, spread
from training.starter.cell import blur
from training.starter.decoys import DECOYS, FAINT, UNRESOLVED
from training.starter.microscope import Microscope
from training.starter.packing import SIDE, pack
from training.starter.patterns import PATTERNS, Pattern
from training.starter.sources import FOLDS, Source

#: Past this `Microscope.resolution`, a `Pattern.fine` is only a glow in the cytoplasm.
COARSE = 1.8
#: For a pattern of weight 1.
FIELDS_A_ROUND = 8


@dataclass(frozen=True)
class Shot:
    """A field that is yet to be simulated. The same shot always gives the same pixels."""

    pattern: Pattern
    fold: int
    seed: tuple[int, ...]


def plan_shots(rounds: int) -> list[Shot]:
    """Each round shows every pattern in every fold. Later rounds do not change earlier ones."""
    return [
        Shot(pattern, number % FOLDS, (turn, kind, number))
        for turn in range(1, rounds + 1)
        for kind, pattern in enumerate((*PATTERNS, *DECOYS))
        for number in range(round(FIELDS_A_ROUND * pattern.weight))
    ]


def simulate(shot: Shot, sources: Sequence[Source]) -> tuple[Field, str]:
    """The field, with a body stain half of the time, and the label of all its cells."""
    rng, pattern = np.random.default_rng(shot.seed), shot.pattern
    cells = [s.cell for s in sources if s.fold == shot.fold and pattern.source in ("", s.location)]
    protein, dna, body = stains = np.zeros((3, SIDE, SIDE), np.float32)
    unevenness = spread(rng, 0.08, 0.45)
    mouse = rng.random() < 0.12
    for cell, box in pack(cells, not pattern.real, rng):
        brush = Brush(cell, rng)
        painted = pattern.paint(brush) * np.minimum(2 * blur(cell.body, 0.7), 1)
        if not pattern.source and brush.chance(0.5):
            painted = _grainy(painted, brush)
        protein[box] += painted * rng.lognormal(0, unevenness)
        dna[box] += (_with_chromocentres(brush) if mouse else cell.dna) * rng.lognormal(0, 0.15)
        body[box] += cell.tubulin * rng.lognormal(0, 0.2)
    microscope = Microscope.random(rng)
    roles: tuple[Role, ...] = ("protein", "nucleus", "body")
    images = microscope.record(list(stains), pattern.label == FAINT, rng)
    field = Field(dict(zip(roles[: rng.integers(2, 4)], images, strict=False)))
    unresolved = pattern.fine and microscope.resolution > COARSE
    return field, UNRESOLVED if unresolved else pattern.label


def _with_chromocentres(brush: Brush) -> np.ndarray:
    """The DNA as in mouse cells."""
    points = brush.points(brush.cell.away < -3, brush.count(8, 30))
    return brush.cell.dna * (1 + brush.between(0.4, 1.5) * brush.discs(points, 2.2))


def _grainy(image: np.ndarray, brush: Brush) -> Image:
    """As single antibodies would show it, so that grain alone tells no class from another."""
    level = float((image**2).sum() / max(image.sum(), 1e-6)) + 1e-6
    molecules = brush.between(1, 25) / level
    return blur(brush.rng.poisson(image * molecules), brush.between(0.5, 0.8)) / molecules
