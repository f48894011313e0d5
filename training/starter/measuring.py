"""Simulated fields, segmented and measured as a user's would be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from protloc.core.crops import crop_cells
from protloc.core.field import Field, Role
from protloc.core.locations import NO_SIGNAL
from protloc.core.table import FeatureTable
from protloc.features.pooled import Pooled
from protloc.measurement.background import remove_background
from protloc.measurement.cells import measure_cells
from protloc.segmentation.cells import find_cells
from training.starter.fields import Shot, simulate
from training.starter.sources import Source

ROLES: Sequence[Role] = ("protein", "nucleus")


@dataclass(frozen=True)
class Sample:
    features: FeatureTable
    #: For each line: its `label` and `fold`, whether its stain is `real`, and its field's `scale`.
    cells: pd.DataFrame

    def take(self, lines: pd.Series) -> "Sample":
        return Sample(self.features.take(lines.to_numpy()), self.cells[lines])

    @staticmethod
    def stack(parts: Sequence["Sample"]) -> "Sample":
        return Sample(
            FeatureTable.stack([part.features for part in parts]),
            pd.concat([part.cells for part in parts], ignore_index=True),
        )


def measure_shots(shots: Sequence[Shot], sources: Sequence[Source]) -> Sample:
    tables, lines = [], []
    for shot in shots:
        field, label = simulate(shot, sources)
        table, scale = measure(field)
        tables.append(table)
        lines += [(label, shot.fold, shot.pattern.real, scale)] * len(table)
    cells = pd.DataFrame(lines, columns=["label", "fold", "real", "scale"])
    return Sample(FeatureTable.stack(tables), cells)


def measure(field: Field) -> tuple[FeatureTable, float]:
    """The features of each cell that has signal, and the nuclei's typical diameter."""
    cells = find_cells(field, "cell")
    clean = remove_background(field, cells)
    signal = measure_cells(field, clean, cells)["compartment"] != NO_SIGNAL
    crops = [
        replace(crop, channels={role: crop.channels[role] for role in ROLES})
        for crop, has_signal in zip(crop_cells(clean, cells), signal, strict=True)
        if has_signal
    ]
    return Pooled().measure(crops, ROLES), cells.scale
