"""A background that the user gives: a level, or an image with no cells."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from protloc.core.errors import SetupError
from protloc.core.field import Background, Field, Image
from protloc.core.resampling import rescale

#: A blank image is averaged down to this side, so that its noise and dust are not subtracted.
SIDE = 48


def given_background(value: float | str, field: Field, read: Callable[[Path], Field]) -> Background:
    if field.stain.absorbs:
        raise SetupError(
            "Stained tissue is measured against its own glass", "Leave out --background."
        )
    surface = (
        _blank_surface(value, field, read)
        if isinstance(value, str)
        else np.full((1, 1), value, np.float32)
    )
    return Background(surface + np.float32(field.noise_lift), "given", in_section=surface)


def _blank_surface(path: str, field: Field, read: Callable[[Path], Field]) -> Image:
    blank = read(Path(path))
    # An average of several blanks is saved as floats.
    types = {each.stored_as for each in (blank, field) if "int" in each.stored_as}
    if blank.shape != field.shape or "protein" not in blank.channels or len(types) > 1:
        raise SetupError(
            "The blank must show the protein channel, at the bit depth and size of the images",
            "Take it with their settings, or give the background as a number.",
            path,
        )
    return rescale(blank.channels["protein"], min(1, SIDE / max(blank.shape)))
