"""Label images in a result folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from protloc.core.cells import Cells
from protloc.core.errors import InputError
from protloc.core.field import Field, Labels
from protloc.core.files import atomic_path


@dataclass(frozen=True)
class MaskPage:
    """A field's cells, and what their file says of the field."""

    cells: Cells
    series: int
    pixel_size_um: float | None
    seconds: float | None

    @staticmethod
    def of(field: Field, cells: Cells) -> "MaskPage":
        return MaskPage(cells, field.series, field.pixel_size_um, field.seconds)

    def labels(self, kind: str) -> Labels:
        labels = self.cells.labels if kind == "cell" else self.cells.nuclei
        return np.zeros_like(self.cells.labels) if labels is None else labels


def mask_name(row: int, kind: str) -> str:
    return f"masks/row{row:05d}_{kind}.tif"


def write_masks(folder: Path, row: int, pages: Sequence[MaskPage]) -> dict[str, str]:
    """Write a row's label TIFFs, a page for each field, and give their names for `images.csv`."""
    has_nuclei = any(page.cells.nuclei is not None for page in pages)
    kinds = ("nucleus", "cell") if has_nuclei else ("cell",)
    if not has_nuclei:  # An earlier go at this run may have had some.
        (folder / mask_name(row, "nucleus")).unlink(missing_ok=True)
    for kind in kinds:
        _write_pages(folder / mask_name(row, kind), pages, kind)
    return {f"{kind}_mask_file": mask_name(row, kind) for kind in kinds}


def _write_pages(path: Path, pages: Sequence[MaskPage], kind: str) -> None:
    """An ImageJ stack, or OME-TIFF for several series, which ImageJ's format cannot hold."""
    dtype = np.uint16 if max(page.cells.labels.max() for page in pages) < 2**16 else np.uint32
    stacks = [list(frames) for _, frames in groupby(pages, lambda page: page.series)]
    ome = len(stacks) > 1
    with (
        atomic_path(path, durable=False) as partial,
        tifffile.TiffWriter(partial, ome=ome) as writer,
    ):
        for frames in stacks:
            stack = np.stack([page.labels(kind) for page in frames], dtype=dtype, casting="unsafe")
            size, seconds = frames[0].pixel_size_um, frames[-1].seconds
            interval = seconds / (len(frames) - 1) if seconds else None
            writer.write(
                stack,
                photometric="minisblack",
                compression="zlib",
                compressionargs={"level": 1},
                **(_ome_tags(size, interval) if ome else _imagej_tags(stack, size, interval)),
            )


def _ome_tags(size: float | None, interval: float | None) -> dict[str, Any]:
    facts = {"axes": "TYX", "PhysicalSizeX": size, "PhysicalSizeY": size, "TimeIncrement": interval}
    return {"metadata": {name: fact for name, fact in facts.items() if fact}}


def _imagej_tags(stack: np.ndarray, size: float | None, interval: float | None) -> dict[str, Any]:
    # tifffile's own ImageJ mode refuses 32-bit ids.
    facts = {"unit": size and "um", "finterval": interval}
    known: dict[str, Any] = {name: fact for name, fact in facts.items() if fact}
    return {
        "description": tifffile.imagej_description(stack.shape, axes="TYX", **known),
        "resolution": (1 / size, 1 / size) if size else None,
        "resolutionunit": "NONE",
        "metadata": None,
    }


def count_series(folder: Path, row: int) -> int:
    with _opened(folder / mask_name(row, "cell")) as tiff:
        return len(tiff.series)


def read_masks(folder: Path, row: int, series: int, frame: int) -> tuple[Labels, Labels | None]:
    """The cells and nuclei of one of a row's series at one time point, both counted from 0."""

    def read(path: Path) -> Labels:
        with _opened(path) as tiff:
            return tiff.asarray(key=frame, series=series).astype(np.int32)

    cells, nuclei = (folder / mask_name(row, kind) for kind in ("cell", "nucleus"))
    return read(cells), read(nuclei) if nuclei.is_file() else None


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    try:
        with tifffile.TiffFile(path) as tiff:
            yield tiff
    except (OSError, ValueError, LookupError, RuntimeError):
        cause = "These outlines are missing or damaged"
        raise InputError(cause, "Run protloc into this folder again.", path) from None
