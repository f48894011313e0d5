"""A field of view, with its channels named by role."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from protloc.core.stains import FLUORESCENCE, Stain

Role = Literal["protein", "nucleus", "body", "reference", "brightfield"]
ROLES: tuple[Role, ...] = get_args(Role)

Image = NDArray[np.float32]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Field:
    """One 2-D view of a sample at one time point.

    Channels are finite, share one shape, and keep the file's own units: nothing downstream may
    depend on bit depth. Signal is bright on dark, except in `brightfield`.
    """

    channels: Mapping[Role, Image]
    pixel_size_um: float | None = None
    #: The user's own masks, with the user's ids; binary masks are already split into objects.
    mask: Labels | None = None
    nucleus_mask: Labels | None = None
    #: Pixels that were NaN or infinite in the file, and hold their channel's minimum here.
    missing: Mask | None = None
    stain: Stain = FLUORESCENCE
    #: Which scene or stage position of its file, and which time point; both count from 0.
    series: int = 0
    frame: int = 0
    #: Seconds since the first frame, if the file says.
    seconds: float | None = None
    #: Where each role's picture was read from, as a person would say it.
    origins: Mapping[Role, str] = dataclasses.field(default_factory=dict, compare=False)
    #: What was decided while reading (roles from names, projection), as sentences for the report.
    notes: tuple[str, ...] = dataclasses.field(default=(), compare=False)

    @property
    def shape(self) -> tuple[int, int]:
        height, width = next(iter(self.channels.values())).shape
        return height, width


def fingerprint(field: Field) -> str:
    """The same for one picture under any name, bit depth or gain. Label stores keep it."""
    image = field.channels.get("protein", next(iter(field.channels.values())))
    rises = image[:, 1:] > image[:, :-1]
    header = repr((rises.dtype.str, rises.shape)).encode()
    return hashlib.sha256(header + rises.tobytes()).hexdigest()[:16]
