"""Finding bare glass, and telling it from cytoplasm and from a well's dark edge.

The darkest part of a field is not always glass: in a confluent one it is cytoplasm. Glass is a
level floor that lies away from the nuclei, or that cells with no protein lie on as well.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from protloc.core.field import Image, Mask
from protloc.core.filters import (
    coverage,
    dilate,
    erode,
    gaussian,
    noise_left,
    pixel_noise,
    quantile,
    subsample,
)
from protloc.core.labels import components, nearest_objects, object_means, on_frame
from protloc.segmentation.foreground import lower_surface

#: Distances from the nearest nucleus, in nuclear diameters: the ring that is surely cytoplasm,
#: what may lie between cells, and what few cells reach.
RING, OUTER, FAR = (0.12, 0.4), 0.5, 1.5
#: The share of a field that glass must cover to count at all, and to need no second opinion.
SCANT, AMPLE = 0.01, 0.1
#: If this share of the cells is no brighter than the floor, the floor holds no protein.
BLANK_CELLS = 0.3
SIGMA = 0.8


@dataclass(frozen=True)
class Glass:
    #: The pixels that may be glass, generously.
    bare: Mask
    #: The share of the field that surely is.
    share: float
    edge: Mask | None = None


class Surroundings:
    """Where each pixel of a reduced field lies with respect to its nuclei."""

    def __init__(self, nuclear: Mask, diameter: float) -> None:
        self.diameter, self.nuclei = diameter, components(nuclear)
        self.count = int(self.nuclei.max()) + 1
        self.nearest, distance = nearest_objects(self.nuclei)
        self.distance = distance / np.float32(diameter)
        gap = max(RING[0], 1.2 / diameter)
        self.ring = (self.distance > gap) & (self.distance <= gap + RING[1] - RING[0])
        self.nuclear = nuclear

    def nuclear_means(self, image: np.ndarray) -> np.ndarray:
        return object_means(self.nuclei, image, self.count, self.nuclear)

    def ring_means(self, image: np.ndarray) -> np.ndarray:
        return object_means(self.nearest, image, self.count, self.ring)


def find_glass(image: Image, usable: Mask, around: Surroundings) -> Glass | None:
    """None if no part of this channel is surely bare."""
    smooth = gaussian(image, SIGMA)
    dim = usable & (around.distance > RING[1]) & (smooth <= quantile(smooth, 0.5))
    noise = pixel_noise(image, dim) * noise_left(SIGMA)
    # A dark 8-bit image has no noise to see, only steps of one grey level.
    low, high = quantile(smooth, 0.01, 0.99)
    noise = max(noise, 0.002 * (high - low), 1e-5 * float(np.abs(smooth).max()), 1e-30)
    whole = _floor(smooth, usable, around, noise)
    dark = _dark_margin(smooth, usable, around, noise)
    if dark is not None:
        # Beside a colony the dark part is the glass, and under uneven light one floor fits it all.
        # It is an edge only if the rest has glass of its own, which that floor does not reach.
        rest = _floor(smooth, usable & ~dilate(dark, around.diameter), around, noise)
        if (
            rest
            and rest.share >= 3 * SCANT
            and not (
                whole and coverage(whole.bare, rest.bare) > 0.9 and coverage(whole.bare, dark) > 0.5
            )
        ):
            return replace(rest, edge=dilate(dark, 0.6 * around.diameter))
    if whole:
        return whole
    return Glass(np.zeros_like(usable), 0) if _has_holes(smooth, usable, around, noise) else None


def _has_holes(smooth: Image, usable: Mask, around: Surroundings, noise: float) -> bool:
    """Whether gaps too small to show a floor drop far below all cells. Their bottom is glass."""
    outside = usable & (around.distance > 2 * RING[0])
    if not outside.any() or not around.ring.any():
        return False
    bottom, dim = quantile(smooth, 0.002, 0.15, where=outside)
    holes = outside & (smooth < (bottom + dim) / 2)
    is_deep = dim - bottom > max(
        0.55 * (quantile(smooth, 0.5, where=around.ring) - bottom), 10 * noise
    )
    return bool(is_deep and holes.any() and (around.distance[holes] > RING[1]).mean() > 0.9)


def _floor(smooth: Image, usable: Mask, around: Surroundings, noise: float) -> Glass | None:
    far = usable & (around.distance > FAR)
    # The fit starts far from all cells, or it would rise into the middle of a colony.
    first = _fit(smooth, usable, far, around, noise) if coverage(far) > 3 * SCANT else None
    if (
        first
        and first.share >= AMPLE
        and coverage(first.bare, far) > 0.9
        and coverage(first.bare, usable & (around.distance > 1)) > 0.8
    ):
        return first
    second = _fit(smooth, usable, far | _gaps(smooth, around, noise), around, noise)
    return second if not first or (second and second.share > 1.25 * first.share) else first


def _fit(
    smooth: Image, usable: Mask, start: Mask, around: Surroundings, noise: float
) -> Glass | None:
    """A floor that grows from `start`, if it proves to be glass."""
    ring, outer, far = (
        usable & part for part in (around.ring, around.distance > OUTER, around.distance > FAR)
    )
    if not ring.any() or not outer.any():
        return None
    start = start & outer
    rest = smooth - lower_surface(smooth, start if coverage(start) > SCANT else outer)
    for _ in range(2):
        rest = smooth - lower_surface(
            smooth, outer & (rest < _tolerance(smooth, rest, ring, noise))
        )
    tolerance = _tolerance(smooth, rest, ring, noise)
    level = usable & (rest < tolerance)
    floor = erode(level, 1) & outer
    nuclear = around.nuclear_means(rest)[1:]
    if coverage(floor) < SCANT or np.median(nuclear) < -2 * tolerance:
        return None
    in_ring, in_far = coverage(level, ring), coverage(level, far) if coverage(far) > SCANT else 0.0
    # Thinning cytoplasm has a darkest part too, but its brightness does not pile up there.
    near = ~level & (rest < 3 * tolerance)
    piles_up = any(
        coverage(level & part) > 1.5 * coverage(near & part) + SCANT for part in (outer, far)
    )
    blank = np.mean((nuclear < tolerance) & (around.ring_means(rest)[1:] < tolerance))
    is_away = max(coverage(level, outer), in_far) > 2 * in_ring or in_far > 0.7
    if (piles_up and is_away) or blank >= BLANK_CELLS:
        return Glass(usable & (np.abs(rest) < 3 * tolerance), coverage(floor))
    return None


def _tolerance(smooth: Image, rest: Image, ring: Mask, noise: float) -> float:
    """How far glass may lie above its fit: by noise, or by little beside cytoplasm or shading."""
    low, high = quantile(subsample(smooth) - subsample(rest), 0.02, 0.98)
    return max(3 * noise, 0.08 * quantile(rest, 0.5, where=ring), 0.05 * (high - low))


def _gaps(smooth: Image, around: Surroundings, noise: float) -> Mask:
    """What is darker than the cytoplasm of every cell nearby."""
    rings = around.ring_means(smooth).astype(np.float32).take(around.nearest)
    window = np.ones((2 * round(around.diameter) + 1,) * 2, np.uint8)
    return smooth < cv2.erode(rings, window) - 4 * noise


def _dark_margin(smooth: Image, usable: Mask, around: Surroundings, noise: float) -> Mask | None:
    """A large region at the frame that is much darker than what lies between most cells."""
    between = usable & (around.distance > OUTER) & (around.distance < FAR)
    if not between.any():
        return None
    darkest, usual = quantile(smooth, 0.005, where=usable), quantile(smooth, 0.35, where=between)
    if usual - darkest < 15 * noise:
        return None
    pieces = components(usable & (smooth < darkest + 0.85 * (usual - darkest)))
    chosen = on_frame(pieces)
    deep = smooth < (darkest + usual) / 2
    chosen &= np.bincount(pieces[deep], minlength=len(chosen)) > 0.003 * pieces.size
    chosen[0] = False
    return chosen[pieces] if chosen.any() else None
