"""The interface of a feature set. Recipes find one through `registry`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

import numpy as np

from protloc.core.cells import Cells, Crop
from protloc.core.field import Image, Role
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

    def notes(self, cells: Cells) -> tuple[str, ...]:
        """Sentences for the report, on what this set cannot see in a field."""
        return ()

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


class FieldFeatureSet(FeatureSet):
    """A set that measures all the cells of a field at once, so that no pixel is seen twice."""

    scale_free = True

    @abstractmethod
    def measure_field(self, channels: Mapping[Role, Image], cells: Cells) -> np.ndarray:
        """A row for each cell, in the order of the ids. The background has been removed."""

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        """Each crop as a field of its own."""
        names = self.names(roles)
        fields = (
            (crop.channels, Cells(crop.mask.astype(np.int32), None, crop.unit, crop.scale))
            for crop in crops
        )
        rows = [self.measure_field(*field) for field in fields]
        return FeatureTable(names, np.vstack([np.empty((0, len(names)), np.float32), *rows]))
