"""Finding a mask's background where it is not 0, with the help of the image under it."""

from pathlib import Path

import cv2
import numpy as np

from protloc.core.errors import InputError
from protloc.core.field import Field, Image, Role
from protloc.core.filters import fill_holes, gaussian, gradient_magnitude, quantile, subsample
from protloc.io.class_maps import spacing

#: How far from even the chance must be that one part of an image is darker than another.
CLEAR = 0.1
#: The optical density of both stains together, below which there is no tissue.
GLASS = 0.05
#: Those that show best where cells are come first.
_ROLES: tuple[Role, ...] = ("nucleus", "body", "reference", "protein", "brightfield")


def background_value(mask: np.ndarray, field: Field, of_nuclei: bool, source: Path) -> float:
    """0, unless another value surrounds the rest and the image is emptier under it."""
    value = _surrounding_value(mask)
    if not value:
        return 0
    step = spacing(mask)
    sample = mask[::step, ::step]
    around = sample == value
    # Beside a true background of 0, an object is weighed against that, not against other objects.
    blank = sample == 0
    rest = blank if 2 * np.count_nonzero(blank) > np.count_nonzero(~around) else ~around
    if not around.any() or not rest.any():
        return 0
    if of_nuclei and not {"nucleus", "brightfield"} & set(field.channels):
        # A protein may be the brighter on either side, but no nucleus surrounds other things.
        if (fill_holes(around, np.inf) & rest).sum() > 0.01 * around.size:
            raise _unclear(source)
        return 0
    parts = [(each[around], each[rest]) for each in _evidence(field, step, of_nuclei)]
    telling = [part for part in parts if abs(_chance_darker(*part) - 0.5) > CLEAR]
    emptier = [_chance_darker(*part) > 0.5 for part in telling]
    if not emptier and around.mean() > 0.5 and (fill_holes(around, np.inf) & rest).mean() > 0.05:
        raise _unclear(source)
    if not emptier or not emptier[0]:
        return 0
    if not all(emptier) or not (of_nuclei or _is_bare(*telling[0], field)):
        raise _unclear(source)
    return value


def _chance_darker(one: Image, other: Image) -> float:
    """That a pixel of one is darker than one of the other. Unlike means, it ignores specks."""
    one, other = subsample(one), np.sort(subsample(other))
    below = other.searchsorted(one, "left") + other.searchsorted(one, "right")
    return float(1 - below.mean() / (2 * len(other)))


def _is_bare(around: Image, rest: Image, field: Field) -> bool:
    """If cells lie there too, the mask may as well be of them, with holes over dense parts."""
    if field.stain.absorbs:
        return bool(quantile(around, 0.5) < GLASS)
    return bool(quantile(around, 0.95) < quantile(rest, 0.9))


def _surrounding_value(mask: np.ndarray) -> float:
    """The highest or the lowest value, if it runs round the frame as a background does; or 0."""
    frame = np.concatenate(_sides(mask))
    values, counts = np.unique(frame[frame > 0], return_counts=True)
    if not len(values):
        return 0
    value = values[counts.argmax()]
    if 2 * counts.max() < len(frame) and not all((side == value).any() for side in _sides(mask)):
        return 0
    if value != mask.max() and value != mask.min():
        return 0
    # Between crowded cells, little of the frame is background, but that is all of one piece.
    return value.item() if 2 * counts.max() >= len(frame) or _spans(mask, value) else 0


def _spans(mask: np.ndarray, value: float) -> bool:
    """Whether one patch of the value reaches from side to side in both directions."""
    step = spacing(mask)
    # Any pixel of a block counts, so that thin lines stay whole.
    where = np.array(
        [(mask[top : top + step] == value).any(axis=0) for top in range(0, len(mask), step)]
    )
    where = np.logical_or.reduceat(where, range(0, where.shape[1], step), axis=1)
    sizes = cv2.connectedComponentsWithStats(where.view(np.uint8))[2][1:, [3, 2]]
    return bool((sizes == where.shape).all(axis=1).any())


def _sides(mask: np.ndarray) -> list[np.ndarray]:
    return [mask[0], mask[-1], mask[:, 0], mask[:, -1]]


def _evidence(field: Field, step: int, of_nuclei: bool) -> list[Image]:
    """Small images that are brighter where cells are."""
    images = {role: image[::step, ::step] for role, image in field.channels.items()}
    if field.stain.absorbs:
        return [images["protein"] + images["nucleus"]]
    if "brightfield" in images:
        # Cells may be darker or brighter than the glass, but are always less even.
        images["brightfield"] = gradient_magnitude(np.ascontiguousarray(images["brightfield"]))
    roles = [role for role in _ROLES if role in images]
    if of_nuclei:
        roles = ["nucleus" if "nucleus" in images else "brightfield"]
    # Blurred, since a cell with a few bright spots is otherwise mostly as dark as the glass.
    return [gaussian(images[role], 0.005 * max(images[role].shape)) for role in roles]


def _unclear(source: Path) -> InputError:
    return InputError(
        "The mask's background is unclear: it may be white, but the image does not settle it",
        "If white is its background, invert it. If not, leave a black line round its edge.",
        source,
    )
