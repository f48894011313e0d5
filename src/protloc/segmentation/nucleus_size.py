"""The size of an image's nuclei, from the network's own estimates at rising magnification."""

from dataclasses import dataclass, replace
from itertools import islice, product
from math import ceil

import cv2
import numpy as np

from protloc.core.labels import Box
from protloc.core.resampling import resize
from protloc.segmentation.nuclear_images import NuclearImage, TypicalNucleus, View

#: The search starts with this many pixels to one, which shows a nucleus of 400 pixels at 25.
COARSEST = 16
#: In the image's pixels: a larger object is a nucleus only if nothing better is found.
GREATEST = 480
#: The side of the window that the network is shown at each step, after reduction.
WINDOW = 96
#: The network judges nuclei well when they appear between these sizes.
SMALLEST, LARGEST = 7, 28
#: The search ends when a nucleus would appear this large.
FILLS = 56
#: The share of an earlier view's nuclei that a closer view must cover to overrule it.
SHARE = 0.35
#: The mean cover of a view's nuclei when the network is sure of them, and when it is guessing.
SURE, UNSURE = 0.88, 0.78
#: In a large field, the size is the median of this many regions.
REGIONS = 5
MANY = 4


@dataclass(frozen=True)
class _Estimate:
    nucleus: TypicalNucleus
    confidence: float
    #: Whether it was made at a size that the network judges well, and the network was not guessing.
    sound: bool
    #: One object that fills the image may be a colony, a piece of tissue or the well.
    giant: bool


def estimate_nucleus(image: NuclearImage) -> TypicalNucleus | None:
    """The typical nucleus, or None if there seem to be none."""
    searches = (_search(image.crop(box).clean()) for box in _regions(image.stain))
    found = sorted(islice(filter(None, searches), REGIONS), key=lambda typical: typical.diameter)
    return found[len(found) // 2] if found else None


def _regions(image: np.ndarray) -> list[Box]:
    """Squares that cover the image, those with the most contrast first."""
    side = COARSEST * 128
    starts = (np.linspace(0, max(n - side, 0), -(-n // side)).astype(int) for n in image.shape)
    boxes = [np.s_[y : y + side, x : x + side] for y, x in product(*starts)]
    if len(boxes) == 1:
        return boxes
    return sorted(boxes, key=lambda box: -np.ptp(np.quantile(image[box][::8, ::8], [0.5, 0.99])))


def _search(image: NuclearImage) -> TypicalNucleus | None:
    """Double the magnification step by step, each time on the part with the most nuclei.

    From afar a colony looks like one nucleus, and from close by a chromocentre does. So a closer
    view overrules an earlier one only if its nuclei cover a good share of the earlier one's and,
    once those are too large to judge, only if the network is about as sure of them.
    """
    shape, reduction = image.stain.shape, float(COARSEST)
    while reduction > 1 and max(shape) < 24 * reduction:
        reduction /= 2
    best, surest, claimed = None, 0.0, np.zeros((1, 1), np.float32)
    while True:
        view = image.view(1 / reduction)
        found, seen = view.maps.cover**2, _estimate(view, shape)
        surest = max(surest, seen.confidence if seen else 0, seen is not None and view.stands_out())
        claimed = resize(claimed, found.shape)
        confirmed = found.sum() > SHARE * claimed.sum()
        if seen and confirmed and _overrules(seen, best, reduction):
            best, claimed = seen, found * seen.sound * (0.2 if seen.giant else 1)
        elif best and not confirmed and best.nucleus.diameter < FILLS * reduction:
            best, claimed = replace(best, sound=False), 0 * claimed
        reduction /= 2
        if best and best.sound and not best.giant and best.nucleus.diameter > FILLS * reduction:
            return best.nucleus
        # Only the smallest nuclei are worth enlarging.
        if reduction < (0.5 if seen and seen.nucleus.diameter < 12 else 1):
            return best.nucleus if best and surest > image.least_confidence else None
        window = _richest_window(view, image.stain.shape, round(WINDOW * reduction))
        image = image.crop(window)
        rows, columns = (slice(int(s.start * view.zoom), ceil(s.stop * view.zoom)) for s in window)
        claimed = claimed[rows, columns]


def _estimate(view: View, shape: tuple[int, ...]) -> _Estimate | None:
    if (nucleus := view.typical_nucleus()) is None:
        return None
    confidence = view.confidence()
    sound = SMALLEST / view.zoom < nucleus.diameter < GREATEST and confidence > UNSURE
    return _Estimate(nucleus, confidence, sound, nucleus.diameter > 0.4 * min(shape))


def _overrules(closer: _Estimate, earlier: _Estimate | None, reduction: float) -> bool:
    return (
        earlier is None
        or (closer.sound and (earlier.giant or earlier.nucleus.diameter > GREATEST))
        or earlier.nucleus.diameter < LARGEST * reduction
        or closer.confidence > min(earlier.confidence - 0.02, SURE)
    )


def _richest_window(view: View, shape: tuple[int, ...], side: int) -> Box:
    """Where the view has the most nuclei and, if it has few, the most light."""
    light, nucleus = np.maximum(view.relief, 0), view.typical_nucleus()
    score = view.maps.cover**4
    # Among many nuclei, the brightest thing is debris.
    if nucleus is None or score.sum() < MANY * (nucleus.diameter * view.zoom) ** 2 / 2:
        score += (light / max(float(light.max()), 1e-30)) ** 4
    reach = 2 * round(side * view.zoom / 2) + 1
    # Filtered twice, so that a lone nucleus ends up in the middle of the window.
    for width in (reach, reach // 2 | 1):
        score = cv2.blur(score, (width, width), borderType=cv2.BORDER_CONSTANT)
    centre = (np.array(np.unravel_index(score.argmax(), score.shape)) + 0.5) / view.zoom
    top, left = np.clip(centre - side / 2, 0, np.maximum(np.subtract(shape, side), 0)).astype(int)
    return np.s_[top : top + side, left : left + side]
