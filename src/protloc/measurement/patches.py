"""Groups of neighbouring cells, so that one array operation measures all of a group."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Image, Labels, Mask
from protloc.core.filters import distance_inside
from protloc.core.labels import (
    Box,
    boxes,
    nearest_objects,
    object_quantiles,
    outlines,
    pad_box,
    resize_labels,
)
from protloc.core.pixel_runs import Runs, row_runs
from protloc.core.resampling import rescale_shape, resize

#: The cells that start in one square of this many pixels are a patch.
SIDE = 1500
#: Room around the cells, in nuclear diameters: for filters and, where no nuclei are known, for
#: protein that lies beyond an outline.
MARGIN, BEYOND = 0.1, 1.0
#: And around the nuclei, for the ring that stands in where a cell has no cytoplasm.
RING = 0.32
#: In a `reduced` patch, a typical nucleus is at most this many pixels across.
DIAMETER = 32
#: So many pixels of a cell give its quantiles.
ENOUGH = 10_000

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Patch:
    """A box of a field that holds some cells whole."""

    box: Box
    #: The cells' ids, in ascending order.
    ids: np.ndarray
    #: Numbers those cells from 1. Others that reach into the box are 0.
    labels: Labels
    nuclear: Mask
    scale: float

    def cut(self, image: Image) -> Image:
        """The patch's part of a whole field's image, at the patch's size."""
        part = np.ascontiguousarray(image[self.box], np.float32)
        return part if part.shape == self.labels.shape else resize(part, self.labels.shape)

    def sum(self, image: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """Of an image, or of its product with another, over each cell."""
        return self._runs.sum(image, times)

    def mean(self, image: np.ndarray, where: Mask | None = None) -> np.ndarray:
        """Of each cell; NaN for one that has no pixel in `where`."""
        return share(self.sum(image, where), self.areas if where is None else self.sum(where))

    def zone_sums(self, zones: np.ndarray, count: int, image: np.ndarray | None) -> np.ndarray:
        """A row for each cell and a column for each zone below `count`. None counts pixels."""
        return self._runs.zone_sums(zones, count, image)

    def limits(self, image: Image) -> np.ndarray:
        """Each cell's lowest value, and its highest."""
        return self._runs.limits(image)

    def quantile(self, image: Image, where: Mask, q: float, step: int = 1) -> np.ndarray:
        """Of each cell's pixels in `where`, or of every `step`th; NaN for a cell that has none."""
        chosen = np.flatnonzero(where)
        chosen = chosen[:: max(step, len(chosen) // (ENOUGH * len(self.ids)))]
        ids, values = self.labels.take(chosen), image.take(chosen)
        return object_quantiles(ids, values, len(self.ids) + 1, q)[1:]

    def paint(self, values: np.ndarray) -> Image:
        """An image in which each cell has its value, and the rest is 0."""
        return self._runs.paint(values)

    def pixels_of(self, chosen: np.ndarray) -> Mask:
        return self.paint(chosen) > 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @cached_property
    def areas(self) -> np.ndarray:
        return self._runs.total(self._runs.lengths)

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's x and y in the field. The patch is not reduced."""
        runs = self._runs
        y, x = np.divmod(runs.starts, self.shape[1])
        places = x + (runs.lengths - 1) / 2 + self.box[1].start, y + self.box[0].start
        x, y = (runs.total(place * runs.lengths) / self.areas for place in places)
        return x, y

    @cached_property
    def depth(self) -> Image:
        """How far inside its cell each pixel lies, from 1 on the outline. The frame is none."""
        return distance_inside(~outlines(self.labels)) + np.float32(1)

    @cached_property
    def nearest_nucleus(self) -> tuple[Labels, Image]:
        """The cell whose nucleus is nearest to each pixel, and how far off that is."""
        if not self.nuclear.any():
            return np.zeros_like(self.labels), np.full(self.shape, sum(self.shape), np.float32)
        nearest, distance = nearest_objects((self.labels + 1) * self.nuclear)
        return nearest - 1, distance

    @property
    def from_nucleus(self) -> Image:
        return self.nearest_nucleus[1]

    @cached_property
    def nuclear_rim(self) -> Mask:
        """The nuclei's outermost pixels, also where two of them touch."""
        return self.nuclear & outlines(self.labels * self.nuclear)

    @cached_property
    def reduced(self) -> "Patch":
        """For what is coarse. A tiny cell may have no pixel left."""
        zoom = min(1, DIAMETER / self.scale)
        shape = rescale_shape(self.shape, zoom)
        if shape == self.shape:
            return self
        nuclear = resize_labels(self.nuclear.view(np.uint8), shape) > 0
        labels = resize_labels(self.labels, shape)
        return Patch(self.box, self.ids, labels, nuclear, self.scale * zoom)

    @cached_property
    def _runs(self) -> Runs:
        return Runs(self.labels, len(self.ids))


def patches(cells: Cells) -> Iterator[Patch]:
    """Each cell is in one of them."""
    groups = defaultdict(list)
    for i, (rows, columns) in boxes(cells.labels):
        square = rows.start // SIDE, columns.start // SIDE
        groups[square].append((i, rows.start, columns.start, rows.stop, columns.stop))
    for group in map(np.array, groups.values()):
        ids, (top, left), (bottom, right) = group[:, 0], group[:, 1:3].min(0), group[:, 3:].max(0)
        box = _with_room(np.s_[top:bottom, left:right], cells)
        _, lengths, owners = row_runs(cells.labels[box])
        numbers = (ids.searchsorted(owners) + 1) * np.isin(owners, ids)
        labels = numbers.astype(np.int32).repeat(lengths).reshape(cells.labels[box].shape)
        nuclear = np.zeros(labels.shape, bool) if cells.nuclei is None else cells.nuclei[box] > 0
        yield Patch(box, ids, labels, nuclear, cells.scale)


def _with_room(box: Box, cells: Cells) -> Box:
    def pad(part: Box, diameters: float) -> Box:
        return pad_box(part, round(diameters * cells.scale) + 4, cells.labels.shape)

    if cells.nuclei is None:
        return pad(box, BEYOND)
    x, y, width, height = cv2.boundingRect((cells.nuclei[box] > 0).view(np.uint8))
    x, y = x + box[1].start, y + box[0].start
    both = zip(pad(box, MARGIN), pad(np.s_[y : y + height, x : x + width], RING), strict=True)
    rows, columns = (slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in both)
    return rows, columns


def by_patches(cells: Cells, measure: Callable[[Patch], Columns]) -> Columns:
    """Each column for all cells, in the order of the ids. One that is never given reads as NaN."""
    found = [(patch.ids, measure(patch)) for patch in patches(cells)]
    ids = np.sort(np.concatenate([np.empty(0, int), *(own for own, _ in found)]))
    columns: Columns = defaultdict(lambda: np.full(len(ids), np.nan), cell=ids)
    for own, part in found:
        places = ids.searchsorted(own)
        for name, values in part.items():
            columns[name][places] = values
    return columns


def share(part: np.ndarray | float, whole: np.ndarray) -> np.ndarray:
    """NaN where the whole is not above 0."""
    return part / np.where(whole > 0, whole, np.nan)
