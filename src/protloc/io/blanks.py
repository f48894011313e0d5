"""A background that the user gives: a level, or an image with no cells."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from protloc.core.errors import SetupError
from protloc.core.field import Background, Field
from protloc.core.resampling import rescale

#: A blank image is averaged down to this side, so that its noise and dust are not subtracted.
SIDE = 48


def given_background(value: float | str, field: Field, read: Callable[[Path], Field]) -> Background:
    if field.stain.absorbs:
        raise SetupError(
            "Stained tissue is measured against its own glass", "Leave out --background."
        )
    if not isinstance(value, str):
        return Background(np.full((1, 1), value, np.float32), "given")
    blank = read(Path(value))
    if blank.shape != field.shape or "protein" not in blank.channels:
        raise SetupError(
            "The blank must show the protein channel, at the size of the images",
            "Take it with their settings, or give the background as a number.",
            value,
        )
    return Background(rescale(blank.channels["protein"], min(1, SIDE / max(blank.shape))), "given")
