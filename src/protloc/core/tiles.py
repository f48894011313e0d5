"""Working through a large field piece by piece, so that memory does not grow with its size."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from math import ceil

import numpy as np

from protloc.core.field import Image, Labels
from protloc.core.labels import Box, boxes, pad_box

#: A tile's greatest side and its overlap with the next, in nuclear diameters.
SIDE, MARGIN = 120, 6
#: In pixels: a field no larger than this is never cut.
LEAST_SIDE = 1500


def stitch(shape: tuple[int, int], scale: float, work: Callable[[Box], np.ndarray]) -> np.ndarray:
    """An image, or a stack of them, made of what `work` returns for each tile."""
    parts = list(tiles(shape, scale))
    first = work(parts[0][0])
    if len(parts) == 1:
        return first
    result = np.empty((*first.shape[:-2], *shape), first.dtype)
    for n, (tile, core) in enumerate(parts):
        result[..., *tile][..., *core] = (work(tile) if n else first)[..., *core]
    return result


def stitch_objects(
    shape: tuple[int, int], scale: float, work: Callable[[Box], Labels], side: float | None = None
) -> Labels:
    """The objects that `work` labels, each taken whole from the tile that holds its centre.

    `side` is a tile's greatest side in pixels, without its margin.
    """
    parts = list(tiles(shape, scale, side))
    if len(parts) == 1:
        return work(parts[0][0])
    result, count = np.zeros(shape, np.int32), 0
    for tile, core in parts:
        labels = work(tile)
        for i, box in boxes(labels):
            sides = zip(box, core, strict=True)
            # Tiles outline an object a little differently, so cores overlap and the first one wins.
            if all(c.start - scale <= (b.start + b.stop) / 2 < c.stop + scale for b, c in sides):
                target, mask = result[tile][box], labels[box] == i
                free = mask & (target == 0)
                if np.count_nonzero(free) > 0.7 * np.count_nonzero(mask):
                    count += 1
                    target[free] = count
    return result


def busiest_window(image: Image, side: int) -> Image:
    return image[busiest_box(image, side)]


def busiest_box(image: Image, side: int) -> Box:
    """The square, of at most this side, that has the most contrast."""
    rows, columns = (range(0, max(n - side // 2, 1), side // 2) for n in image.shape)
    windows = [np.s_[y : y + side, x : x + side] for y in rows for x in columns]
    return max(windows, key=lambda box: float(image[box][::8, ::8].std()) * image[box].size)


def tiles(
    shape: tuple[int, int], scale: float, side: float | None = None
) -> Iterator[tuple[Box, Box]]:
    """Each tile, and the part of it that it answers for."""
    counts = (ceil(n / (side or max(SIDE * scale, LEAST_SIDE))) for n in shape)
    cuts = ([n * i // k for i in range(k + 1)] for n, k in zip(shape, counts, strict=True))
    for (top, bottom), (left, right) in product(*map(pairwise, cuts)):
        tile = pad_box(np.s_[top:bottom, left:right], round(MARGIN * scale), shape)
        y, x = tile[0].start, tile[1].start
        yield tile, np.s_[top - y : bottom - y, left - x : right - x]
