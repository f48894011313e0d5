"""The interface of a feature set. Recipes find one through `registry`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import ClassVar

import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Role
from protloc.core.table import FeatureTable


class FeatureSet(ABC):
    """Measures cells. It is never fitted, so its results can be cached and shared between folds.

    Values must not depend on the image's bit depth or gain, and must be finite for any crop: flat,
    saturated or a single pixel.
    """

    name: ClassVar[str]
    #: Raised whenever values change, because stored models hold the version they were trained on.
    version: ClassVar[int] = 1
    #: Roles that it cannot do without, and those that it uses when the input has them.
    needs: ClassVar[tuple[Role, ...]] = ("protein",)
    uses: ClassVar[tuple[Role, ...]] = ()
    #: True if lengths follow `Crop.scale`. Other sets are given crops zoomed to the model's scale.
    scale_free: ClassVar[bool] = False

    def __init__(self, option: str = "") -> None:
        """`option` is what follows the colon in `name:option`."""
        self.option = option

    def roles_among(self, roles: Collection[Role]) -> tuple[Role, ...]:
        """Those of an input's roles that this set is given."""
        return tuple(role for role in roles if role in (*self.needs, *self.uses))

    def revision(self) -> str:
        """What else the values depend on, such as a hash of pretrained weights."""
        return ""

    @abstractmethod
    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        """The columns for input with these roles. `nucleus` is there if `Crop.nucleus` is."""

    @abstractmethod
    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        """One row for each crop. `crops` may be empty."""


class CellwiseFeatureSet(FeatureSet):
    """A set that measures one crop at a time, into one vector."""

    @abstractmethod
    def measure_one(self, crop: Crop) -> np.ndarray: ...

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        names = self.names(roles)
        values = np.empty((len(crops), len(names)), np.float32)
        for row, crop in zip(values, crops, strict=True):
            row[:] = self.measure_one(crop)
        return FeatureTable(names, values)
