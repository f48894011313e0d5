"""Feature values with their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class FeatureTable:
    """One row for each cell. `values` is finite."""

    names: tuple[str, ...]
    values: NDArray[np.float32]
    #: What is not a single number (local descriptors, pixels): an array for each cell.
    arrays: Mapping[str, Sequence[np.ndarray]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, indices: np.ndarray) -> "FeatureTable":
        """The cells picked by an index array or a boolean mask."""
        indices = np.arange(len(self))[indices]
        arrays = {name: [each[i] for i in indices] for name, each in self.arrays.items()}
        return FeatureTable(self.names, self.values[indices], arrays)

    @staticmethod
    def stack(tables: Sequence["FeatureTable"]) -> "FeatureTable":
        """The cells of several tables with the same features."""
        first = tables[0]
        arrays = {name: [a for t in tables for a in t.arrays[name]] for name in first.arrays}
        return FeatureTable(first.names, np.concatenate([t.values for t in tables]), arrays)

    @staticmethod
    def join(tables: Sequence["FeatureTable"]) -> "FeatureTable":
        """The features of several tables about the same cells."""
        return FeatureTable(
            tuple(name for table in tables for name in table.names),
            np.concatenate([table.values for table in tables], axis=1),
            {name: each for table in tables for name, each in table.arrays.items()},
        )
