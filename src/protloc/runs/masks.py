"""A run's label images: in its folder, or in memory if it has none."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np
import tifffile

from protloc.core.cells import Cells, Unit
from protloc.core.errors import InputError
from protloc.core.field import Field, Labels
from protloc.core.files import atomic_path
from protloc.core.labels import compact
from protloc.core.text import count_of
from protloc.io.mask_files import MaskKind
from protloc.io.sheets.sheet import Row

KINDS: tuple[MaskKind, ...] = get_args(MaskKind)
Reader = Callable[[int, int], tuple[Labels, Labels | None]]


def mask_name(row: int, kind: MaskKind) -> str:
    return f"masks/row{row:05d}_{kind}.tif"


@dataclass(frozen=True)
class MaskStore:
    folder: Path | None
    _held: dict[tuple[int, MaskKind], bytes] = field(default_factory=dict, repr=False)

    def add(self, row: int, files: Mapping[MaskKind, bytes]) -> dict[str, str]:
        """Keep a row's files, and give their names for `images.csv`."""
        if self.folder is None:
            self._held.update({(row, kind): content for kind, content in files.items()})
            return {}
        for kind in KINDS:
            path = self.folder / mask_name(row, kind)
            if kind in files:
                with atomic_path(path, durable=False) as partial:
                    partial.write_bytes(files[kind])
            else:  # An earlier attempt at this run may have left one.
                path.unlink(missing_ok=True)
        return {f"{kind}_mask_file": mask_name(row, kind) for kind in files}

    def has(self, row: int, kind: MaskKind = "cell") -> bool:
        if self.folder is None:
            return (row, kind) in self._held
        return (self.folder / mask_name(row, kind)).is_file()

    def count_series(self, row: int) -> int:
        with self._check(row, "cell"), self._tiff(row, "cell") as tiff:
            return len(tiff.series)

    def read(self, row: int, series: int, frame: int) -> tuple[Labels, Labels | None]:
        """The cells and nuclei of one of a row's series at one time point, both counted from 0."""
        with self.reader(row) as read:
            return read(series, frame)

    @contextmanager
    def reader(self, row: int) -> Iterator[Reader]:
        """`read` for many of a row's fields, since opening a file lists all of its pages."""
        with ExitStack() as files:
            tiffs = {}

            def page(kind: MaskKind, series: int, frame: int) -> Labels:
                with self._check(row, kind):
                    if kind not in tiffs:
                        tiffs[kind] = files.enter_context(self._tiff(row, kind))
                    return compact(tiffs[kind].asarray(key=frame, series=series))

            has_nuclei = self.has(row, "nucleus")
            yield lambda *at: (page("cell", *at), page("nucleus", *at) if has_nuclei else None)

    def outlines(self, row: Row, view: Field, unit: Unit) -> Cells:
        """Those of one of a row's fields, for drawing, which needs no scale."""
        # A row that names one series has only that in its files.
        series = view.series if row.series is None else 0
        return Cells(*self.read(row.number, series, view.frame), unit, np.nan)

    def read_series(self, row: int, kind: MaskKind) -> list[Labels]:
        """Each series of a row: YX, or TYX for a film."""
        with self._check(row, kind), self._tiff(row, kind) as tiff:
            stacks = [each.asarray(squeeze=False) for each in tiff.series]
            shapes = [each.keyframe.shape for each in tiff.series]
        films = [
            s.reshape(-1, *shape).astype(np.int32) for s, shape in zip(stacks, shapes, strict=True)
        ]
        return [film if len(film) > 1 else film[0] for film in films]

    def _tiff(self, row: int, kind: MaskKind) -> tifffile.TiffFile:
        path = self.folder and self.folder / mask_name(row, kind)
        return tifffile.TiffFile(path or io.BytesIO(self._held[row, kind]))

    @contextmanager
    def _check(self, row: int, kind: MaskKind) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, RuntimeError):
            path = self.folder and self.folder / mask_name(row, kind)
            cause = "These outlines are missing or damaged"
            raise InputError(cause, "Run protloc into this folder again.", path) from None


@dataclass(frozen=True, repr=False)
class Masks(Sequence[dict[str, Any]]):
    """Each row's label images by kind, read when they are asked for. A failed row has none."""

    store: MaskStore
    n_rows: int
    #: Raises if the store no longer holds this run's masks.
    check: Callable[[], None]

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, index: Any) -> Any:
        rows = range(1, self.n_rows + 1)[index]
        if isinstance(rows, range):
            return [self[row - 1] for row in rows]
        self.check()
        found = {k: self.store.read_series(rows, k) for k in KINDS if self.store.has(rows, k)}
        return {kind: series if len(series) > 1 else series[0] for kind, series in found.items()}

    def __repr__(self) -> str:
        return f"<masks of {count_of(self.n_rows, 'row')}: masks[0]['cell'] is the first>"
