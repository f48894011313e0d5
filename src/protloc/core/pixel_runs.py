"""Sums over labelled objects, along their runs of pixels.

These loops vectorise and skip the background, which `np.bincount` does not. They allocate
nothing, which keeps them quick to compile.
"""

import numpy as np

from protloc.core.field import Image, Labels
from protloc.core.kernels import kernel


def row_runs(labels: Labels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, the length and the label of each run of equal pixels along the rows."""
    is_start = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=is_start[:, 1:])
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=labels.size), labels[np.divmod(starts, labels.shape[1])]


class Runs:
    """Of the objects 1 to `count`. Every result has an entry for each, from index 0."""

    def __init__(self, labels: Labels, count: int) -> None:
        starts, lengths, owners = row_runs(labels)
        self.shape, self.count, inside = labels.shape, count, owners > 0
        self.starts, self.lengths, self.owners = starts[inside], lengths[inside], owners[inside] - 1
        # Unsigned, since Numba tests every signed index for being negative.
        table = self.starts, self.starts + self.lengths, self.owners
        self._table = np.column_stack(table).astype(np.uint64)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each run."""
        return np.bincount(self.owners, values, self.count)

    def sum(self, image: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        sums = np.zeros(self.count)
        _add(self._table, _flat(image), None if times is None else _flat(times), sums)
        return sums

    def zone_sums(self, zones: np.ndarray, count: int, image: np.ndarray | None) -> np.ndarray:
        sums = np.zeros((self.count, count))
        values = None if image is None else _flat(np.asarray(image, np.float32))
        _add_by_zone(self._table, zones.astype(np.uint8, copy=False).ravel(), values, sums)
        return sums

    def limits(self, image: Image) -> np.ndarray:
        limits = np.repeat(np.array([[3e38], [-3e38]], np.float32), self.count, axis=1)
        _widen(self._table, _flat(image), limits)
        return limits

    def paint(self, values: np.ndarray) -> Image:
        image = np.zeros(self.shape, np.float32)
        _fill(self._table, values.astype(np.float32), image.ravel())
        return image


def _flat(image: np.ndarray) -> np.ndarray:
    return image.ravel() if image.dtype == bool else np.asarray(image, np.float32).ravel()


@kernel(nogil=True, fastmath=True)
def _add(runs: np.ndarray, image: np.ndarray, times: np.ndarray | None, sums: np.ndarray) -> None:
    for n in range(len(runs)):
        total = np.float32(0)
        for i in range(runs[n, 0], runs[n, 1]):
            total += np.float32(image[i]) * (np.float32(1 if times is None else times[i]))
        sums[runs[n, 2]] += total


@kernel(nogil=True)
def _add_by_zone(
    runs: np.ndarray, zones: np.ndarray, image: np.ndarray | None, sums: np.ndarray
) -> None:
    for n in range(len(runs)):
        owner = runs[n, 2]
        for i in range(runs[n, 0], runs[n, 1]):
            if zones[i] < sums.shape[1]:
                sums[owner, zones[i]] += 1 if image is None else image[i]


@kernel(nogil=True, fastmath=True)
def _widen(runs: np.ndarray, image: np.ndarray, limits: np.ndarray) -> None:
    for n in range(len(runs)):
        low, high = limits[0, runs[n, 2]], limits[1, runs[n, 2]]
        for i in range(runs[n, 0], runs[n, 1]):
            low = image[i] if image[i] < low else low
            high = image[i] if image[i] > high else high
        limits[0, runs[n, 2]], limits[1, runs[n, 2]] = low, high


@kernel(nogil=True)
def _fill(runs: np.ndarray, values: np.ndarray, image: np.ndarray) -> None:
    for n in range(len(runs)):
        value = values[runs[n, 2]]
        for i in range(runs[n, 0], runs[n, 1]):
            image[i] = value
