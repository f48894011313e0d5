"""DeltaVision DV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from mrc import DVFile

from protloc.io.formats.stack import Channel, Index, Stack, to_micrometres


@contextmanager
def open_deltavision(path: Path) -> Iterator[list[Stack]]:
    with DVFile(path) as file:

        def read(index: Index) -> np.ndarray:
            return np.array(file.data[tuple(index.get(axis, 0) for axis in file.axes[:-2])])

        header = file.hdr
        waves = (header.wave1, header.wave2, header.wave3, header.wave4, header.wave5)
        channels = [Channel(str(wave) if wave else None) for wave in waves[: header.nc]]
        yield [Stack(file.sizes, file.dtype, read, channels, to_micrometres(header.dx, "um"))]
