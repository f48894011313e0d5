"""A shift between the protein and the nuclear stain, as filter cubes and two cameras cause."""

from dataclasses import replace

import cv2
import numpy as np

from protloc.core.field import Field, Image, Labels
from protloc.core.filters import gaussian
from protloc.core.labels import boxes, pad_box
from protloc.core.resampling import rescale

#: Nuclei are reduced to at most this many pixels across.
DIAMETER = 28
#: The largest shift that is looked for, in nuclear diameters.
REACH = 0.3
#: One or two cells may have a Golgi on the same side. Many agree only through the optics.
FEWEST_NUCLEI, MOST_NUCLEI = 4, 24
#: The least correlation between an outline and the protein's edges. A crescent reaches 0.5.
LEAST_FIT = 0.62


def find_shift(protein: Image, nuclei: Labels, scale: float) -> tuple[int, int]:
    """How far down and right the protein shows the nuclei's outlines. (0, 0) unless that is clear.

    The nuclei may be brighter or darker than the cytoplasm, each for itself.
    """
    zoom = min(1, DIAMETER / scale)
    reach = max(round(REACH * scale * zoom), 2)
    margin = round((reach + 3) / zoom)
    height, width = nuclei.shape
    whole = [
        (i, box)
        for i, box in boxes(nuclei)
        if min(box[0].start, box[1].start, height - box[0].stop, width - box[1].stop) >= margin
    ]
    if len(whole) < FEWEST_NUCLEI:
        return 0, 0
    step = -(-len(whole) // MOST_NUCLEI)
    chosen = [(i, pad_box(box, margin, nuclei.shape)) for i, box in whole[::step]]
    fits = np.array(
        [_fits(rescale(protein[b], zoom), rescale(nuclei[b] == i, zoom), reach) for i, b in chosen]
    )
    fits = np.abs(np.nan_to_num(fits))
    # Cells that do not show their nucleus fit nowhere, and have no say.
    fits = fits[fits.max(axis=(1, 2)) > LEAST_FIT]
    if len(fits) < FEWEST_NUCLEI:
        return 0, 0
    mean = fits.mean(axis=0)
    y, x = np.unravel_index(mean.argmax(), mean.shape)
    gains = fits[:, y, x] - fits[:, reach, reach]
    is_inside = 0 < y < 2 * reach and 0 < x < 2 * reach
    if not is_inside or mean[y, x] < LEAST_FIT or np.quantile(gains, 0.2) <= 0.02:
        return 0, 0
    down, right = y + _vertex(*mean[y - 1 : y + 2, x]), x + _vertex(*mean[y, x - 1 : x + 2])
    return round((down - reach) / zoom), round((right - reach) / zoom)


def align(field: Field, shift: tuple[int, int]) -> Field:
    """The field with its protein moved back by `shift`, and the markers along with it."""
    if shift == (0, 0):
        return field
    return replace(
        field,
        channels={**field.channels, "protein": move_back(field.channels["protein"], shift)},
        markers={name: move_back(image, shift) for name, image in field.markers.items()},
    )


def move_back(image: Image, shift: tuple[int, int]) -> Image:
    """By whole pixels, since interpolation would smooth the texture."""
    (down, right), (height, width) = shift, image.shape
    kept = image[max(down, 0) : height + min(down, 0), max(right, 0) : width + min(right, 0)]
    return np.pad(kept, [(max(-n, 0), max(n, 0)) for n in shift], mode="symmetric")


def _fits(protein: Image, nucleus: Image, reach: int) -> np.ndarray:
    """For each shift, the correlation of the protein's edges with the nucleus's outline."""
    edges, outline = (gaussian(each, 1) - gaussian(each, 2) for each in (protein, nucleus))
    template = outline[reach:-reach, reach:-reach]
    return cv2.matchTemplate(edges, template, cv2.TM_CCOEFF_NORMED)


def _vertex(before: float, top: float, after: float) -> float:
    """Where a parabola through three neighbours peaks, from the middle one."""
    return float((after - before) / max(2 * (2 * top - before - after), 1e-9))
