"""Each cell's image, for the learners that are networks."""

from collections.abc import Collection, Sequence
from typing import Self

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.errors import SetupError
from protloc.core.field import Role
from protloc.core.table import FeatureTable
from protloc.features.base import FeatureSet
from protloc.learning.base import PIXELS, Encoder
from protloc.neural.squares import Square

SIDES = range(64, 1025, 32)
THUMBNAIL = 8


class Pixels(FeatureSet):
    """`pixels:SIDE`; the side is 224 unless it is given."""

    name = PIXELS
    uses = ("nucleus", "body")
    scale_free = True

    def __init__(self, option: str = "") -> None:
        super().__init__(option)
        if option not in ("", *map(str, SIDES)):
            raise SetupError(
                f"`pixels` cannot have a side of `{option}`",
                f"Give a multiple of {SIDES.step} from {SIDES[0]} to {SIDES[-1]}.",
            )
        self.side = int(option or 224)

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        return ()

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        shown = [role for role in (*self.needs, *self.uses) if role in roles]
        images = [self._image(crop, shown) for crop in crops]
        return FeatureTable((), np.empty((len(crops), 0), np.float32), {PIXELS: images})

    def _image(self, crop: Crop, roles: Sequence[Role]) -> np.ndarray:
        square = Square(crop, self.side)
        planes = np.array([square.image(crop.channels[role]) for role in roles])
        return np.rint(255 * planes).astype(np.uint8)


class Thumbnails(Encoder):
    """Shrinks the images to features, for a learner that is not a network."""

    kind = PIXELS

    def fit(self, arrays: Sequence[np.ndarray], images: np.ndarray) -> Self:
        return self

    def transform(self, arrays: Sequence[np.ndarray]) -> FeatureTable:
        size = THUMBNAIL, THUMBNAIL
        small = [cv2.resize(each[0], size, interpolation=cv2.INTER_AREA) for each in arrays]
        names = tuple(f"pixel_{i}" for i in range(THUMBNAIL**2))
        return FeatureTable(names, np.array(small, np.float32).reshape(len(arrays), len(names)))
