"""The user's own masks, as label images."""

from pathlib import Path

import numpy as np

from protloc.core.errors import InputError
from protloc.core.field import Labels
from protloc.io.channels.colour import without_alpha

_FIX = "Save a mask with 0 for background and a whole number for each object, as PNG or TIFF."
_FOREGROUND = (1, 255, 65535)
#: The share of a JPEG mask's pixels that may be neither dark nor bright.
_JPEG_RINGING = 0.02


def to_labels(mask: np.ndarray, source: Path, lossy: bool = False) -> Labels:
    """Keep the ids of a label image; number the objects of a binary or colour-coded one."""
    if mask.ndim == 3:
        mask = without_alpha(mask)
        if not lossy and (mask != mask[..., :1]).any():
            return _from_colours(mask, source)
        mask = mask.max(axis=2)
    if lossy:
        return _components(_from_jpeg(mask, source))
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask, posinf=0, neginf=0)
    low, high = mask.min(), mask.max()
    if low < 0:
        raise InputError("The mask has negative values", _FIX, source)
    if ((mask == 0) | (mask == high)).all():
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
    return mask.astype(np.int32)


def _components(values: np.ndarray) -> Labels:
    """Pixels that touch at a corner belong together, as in Fiji."""
    from skimage.measure import label

    return label(values, connectivity=2).astype(np.int32)


def _from_colours(mask: np.ndarray, source: Path) -> Labels:
    """Colours are used again for distant objects, so each patch of one colour is an object."""
    if mask.dtype != np.uint8 or mask.shape[2] != 3 or mask.any(axis=2).all():
        raise InputError("The mask is a colour picture with no black background", _FIX, source)
    labels = _components(mask.astype(np.int32) @ np.array([65536, 256, 1], np.int32))
    if labels.max() > np.count_nonzero(labels) / 4:
        raise InputError("The mask is a shaded picture, not patches of flat colour", _FIX, source)
    return labels


def _from_jpeg(mask: np.ndarray, source: Path) -> np.ndarray:
    if ((mask > 64) & (mask < 192)).mean() > _JPEG_RINGING or 0 < mask.max() < 192:
        raise InputError("JPEG compression has changed the mask's ids", _FIX, source)
    return mask > 127
