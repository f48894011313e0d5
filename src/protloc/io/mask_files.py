"""A row's outlines as label TIFFs, with a page for each field."""

import io
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, get_args

import numpy as np
import tifffile
from imagecodecs import zstd_decode, zstd_encode

from protloc.core.cells import Cells
from protloc.core.field import Field, Labels
from protloc.core.labels import boxes

MaskKind = Literal["cell", "nucleus"]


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

    def renumber(self, old: np.ndarray, new: np.ndarray) -> "MaskPage":
        """With these new ids. A cell whose new id is 0 is erased."""
        if np.array_equal(old, new):
            return self
        ids = dict(zip(old.tolist(), new.tolist(), strict=True))
        labels, nuclei = self.cells.labels, self.cells.nuclei
        nuclei = None if nuclei is None else _renumber(nuclei, ids)
        return replace(
            self, cells=replace(self.cells, labels=_renumber(labels, ids), nuclei=nuclei)
        )

    def labels(self, kind: MaskKind) -> Labels:
        labels = self.cells.labels if kind == "cell" else self.cells.nuclei
        return np.zeros_like(self.cells.labels) if labels is None else labels

    @property
    def has_nuclei(self) -> bool:
        return self.cells.nuclei is not None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.labels.shape

    @property
    def highest(self) -> int:
        return int(self.cells.labels.max())

    def pack(self) -> "PackedPage":
        return PackedPage(self)


class PackedPage:
    """A page that is held compressed, since a slide or a film has a thousand."""

    def __init__(self, page: MaskPage) -> None:
        self.series, self.seconds, self.highest = page.series, page.seconds, page.highest
        self.pixel_size_um, self.has_nuclei = page.pixel_size_um, page.has_nuclei
        self.shape, self._ids = page.shape, dict[int, int]()
        self._packed = {
            kind: bytes(zstd_encode(page.labels(kind).astype(np.int32).tobytes()))
            for kind in get_args(MaskKind)
        }

    def pack(self) -> "PackedPage":
        return self

    def renumber(self, old: np.ndarray, new: np.ndarray) -> "PackedPage":
        """As a `MaskPage` is, but only once. The ids change as it is unpacked."""
        page = copy(self)
        if not np.array_equal(old, new):
            page._ids = dict(zip(old.tolist(), new.tolist(), strict=True))
            page.highest = int(new.max())
        return page

    def labels(self, kind: MaskKind) -> Labels:
        labels = np.frombuffer(bytearray(zstd_decode(self._packed[kind])), np.int32)
        labels = labels.reshape(self.shape)
        return _renumber(labels, self._ids) if self._ids else labels


def _renumber(labels: Labels, ids: dict[int, int]) -> Labels:
    fits = max(ids.values()) <= np.iinfo(labels.dtype).max
    result = np.zeros(labels.shape, labels.dtype if fits else np.int32)
    for i, box in boxes(labels):
        result[box][labels[box] == i] = ids.get(i, 0)
    return result


def encode_masks(pages: Sequence[MaskPage | PackedPage]) -> dict[MaskKind, bytes]:
    """The content of each file. A row without nuclei has no file for them."""
    has_nuclei = any(page.has_nuclei for page in pages)
    kinds: tuple[MaskKind, ...] = ("nucleus", "cell") if has_nuclei else ("cell",)
    return {kind: _encode(pages, kind) for kind in kinds}


def _encode(pages: Sequence[MaskPage | PackedPage], kind: MaskKind) -> bytes:
    """An ImageJ stack, or OME-TIFF for several series, which ImageJ's format cannot hold."""
    dtype = np.uint16 if max(page.highest for page in pages) < 2**16 else np.uint32
    stacks = [list(frames) for _, frames in groupby(pages, lambda page: page.series)]
    ome, content = len(stacks) > 1, io.BytesIO()
    with tifffile.TiffWriter(content, ome=ome) as writer:
        for frames in stacks:
            shape = len(frames), *frames[0].shape
            size, seconds = frames[0].pixel_size_um, frames[-1].seconds
            interval = seconds / (len(frames) - 1) if seconds else None
            writer.write(
                (_as_type(page.labels(kind), dtype) for page in frames),
                shape=shape,
                dtype=dtype,
                photometric="minisblack",
                compression="zlib",
                compressionargs={"level": 1},
                **(_ome_tags(size, interval) if ome else _imagej_tags(shape, size, interval)),
            )
    return content.getvalue()


def _as_type(labels: Labels, dtype: type) -> np.ndarray:
    """A large field has no room for a copy."""
    return (
        labels.view(dtype) if labels.itemsize == np.dtype(dtype).itemsize else labels.astype(dtype)
    )


def _ome_tags(size: float | None, interval: float | None) -> dict[str, Any]:
    facts = {"axes": "TYX", "PhysicalSizeX": size, "PhysicalSizeY": size, "TimeIncrement": interval}
    return {"metadata": {name: fact for name, fact in facts.items() if fact}}


def _imagej_tags(
    shape: tuple[int, ...], size: float | None, interval: float | None
) -> dict[str, Any]:
    # tifffile's own ImageJ mode refuses 32-bit ids.
    facts = {"unit": size and "um", "finterval": interval}
    known: dict[str, Any] = {name: fact for name, fact in facts.items() if fact}
    return {
        "description": tifffile.imagej_description(shape, axes="TYX", **known),
        "resolution": (1 / size, 1 / size) if size else None,
        "resolutionunit": "NONE",
        "metadata": None,
    }
