"""The sample sheet: one row for each field of view."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from protloc.core.errors import InputError
from protloc.core.field import ROLES

FILE_COLUMNS = ("image", *(f"{r}_image" for r in ROLES), "ihc_image", "mask", "nucleus_mask")


@dataclass(frozen=True)
class Row:
    number: int
    files: Mapping[str, Path]
    pixel_size_um: float | None = None
    series: int | None = None


@dataclass(frozen=True)
class Sheet:
    table: pd.DataFrame
    source: Path
    notes: tuple[str, ...] = ()
    unplaced: tuple[str, ...] = ()

    def rows(self) -> Iterator[Row]:
        base = self.source if self.source.is_dir() else self.source.parent
        columns = [c for c in FILE_COLUMNS if c in self.table]
        sizes = self.numbers("pixel_size_um")
        for i, cells in enumerate(self.table[columns].itertuples(index=False)):
            files = {c: base / text for c, text in zip(columns, cells, strict=True) if text}
            yield Row(i + 1, files, None if np.isnan(sizes[i]) else float(sizes[i]))

    def numbers(self, column: str) -> np.ndarray:
        if column not in self.table:
            return np.full(len(self.table), np.nan)
        text = self.table[column]
        values = pd.to_numeric(text, errors="coerce").to_numpy(float)
        for i in np.flatnonzero(np.isnan(values) & (text != "")):
            raise InputError(f"`{text[i]}` in row {i + 1} is not a number", file=self.source)
        return values
