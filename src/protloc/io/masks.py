"""The user's own masks, as label images."""

from pathlib import Path

import numpy as np

from protloc.core.errors import InputError
from protloc.core.field import Field, Labels
from protloc.io.channels.colour import without_alpha
from protloc.io.class_maps import has_nested_values, has_repeated_values
from protloc.io.mask_background import background_value

_FIX = "Save a mask with 0 for background and a whole number for each object, as PNG or TIFF."
_CLASS_FIX = "Save one class alone, white on black, or give each object a number of its own."
_NESTED = "The mask is a map of classes, not of objects: one of its values lies inside another"
_REPEATED = "The mask is a map of classes, not of objects: each of its values is in many places"
_NO_BLACK = "The mask is a colour image with no black background"
_NOT_ZERO = (
    "A mask whose background is white, or another value than 0, was read that way round, "
    "because the image is emptier there."
)
_FOREGROUND = (1, 255, 65535)
#: The share of a JPEG mask's pixels that may be neither dark nor bright.
_JPEG_RINGING = 0.02


def to_labels(
    mask: np.ndarray, source: Path, field: Field, of_nuclei: bool, lossy: bool = False
) -> tuple[Labels, tuple[str, ...]]:
    """The objects of a mask of this field, and notes for the report.

    A label image keeps its ids; the objects of a binary or colour-coded one are numbered.
    """
    in_colour = False
    if mask.ndim == 3:
        mask = without_alpha(mask)
        in_colour = not lossy and bool((mask != mask[..., :1]).any())
        mask = _colour_numbers(mask, source) if in_colour else mask.max(axis=2)
    mask = _from_jpeg(mask, source) if lossy else _checked(mask, source)
    notes: tuple[str, ...] = ()
    if background := background_value(mask, field, of_nuclei, source):
        mask, notes = _with_background(mask, background), (_NOT_ZERO,)
    labels = _from_colours(mask, source) if in_colour else _from_values(mask, source)
    return labels, notes


def _checked(mask: np.ndarray, source: Path) -> np.ndarray:
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask, posinf=0, neginf=0)
    if mask.min() < 0:
        raise InputError("The mask has negative values", _FIX, source)
    return mask


def _with_background(mask: np.ndarray, background: float) -> np.ndarray:
    """The background and 0 change places, since black is then an object."""
    result = mask.copy()
    result[mask == background] = 0
    result[mask == 0] = background
    return result


def _from_values(mask: np.ndarray, source: Path) -> Labels:
    low, high = mask.min(), mask.max()
    if np.count_nonzero(mask == high) == np.count_nonzero(mask):
        objects = _components(mask > 0)
        is_one_id = objects.max() == 1 and high not in _FOREGROUND and high % 1 == 0
        if not is_one_id:
            return objects
    elif low > 0 and ((mask == low) | (mask == high)).all():
        cause = f"The mask holds only {low:g} and {high:g}, so its background is unclear"
        raise InputError(cause, _FIX, source)
    if mask.dtype.kind == "f" and (mask % 1).any():
        raise InputError("The mask has fractional values, like a probability map", _FIX, source)
    if int(high) > np.iinfo(np.int32).max:
        raise InputError(f"The mask has an id as large as {int(high):,}", _FIX, source)
    if has_nested_values(mask):
        raise InputError(_NESTED, _CLASS_FIX, source)
    if has_repeated_values(mask):
        raise InputError(_REPEATED, _CLASS_FIX, source)
    return mask.astype(np.int32)


def _components(values: np.ndarray) -> Labels:
    """Pixels that touch at a corner belong together, as in Fiji."""
    from skimage.measure import label

    return label(values, connectivity=2).astype(np.int32, copy=False)


def _colour_numbers(mask: np.ndarray, source: Path) -> Labels:
    if mask.dtype != np.uint8 or mask.shape[2] != 3:
        raise InputError(_NO_BLACK, _FIX, source)
    numbers = np.zeros(mask.shape[:2], np.int32)
    for channel in range(3):
        numbers <<= 8
        numbers |= mask[..., channel]
    return numbers


def _from_colours(colours: Labels, source: Path) -> Labels:
    """Colours are used again for distant objects, so each patch of one colour is an object."""
    if colours.all():
        raise InputError(_NO_BLACK, _FIX, source)
    if has_nested_values(colours):
        raise InputError(_NESTED, _CLASS_FIX, source)
    labels = _components(colours)
    if labels.max() > np.count_nonzero(labels) / 4:
        raise InputError("The mask is a shaded image, not patches of flat colour", _FIX, source)
    return labels


def _from_jpeg(mask: np.ndarray, source: Path) -> np.ndarray:
    if ((mask > 64) & (mask < 192)).mean() > _JPEG_RINGING or 0 < mask.max() < 192:
        raise InputError("JPEG compression has changed the mask's ids", _FIX, source)
    return mask > 127
