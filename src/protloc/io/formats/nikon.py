"""Nikon ND2."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File

from protloc.io.formats.stack import Channel, Index, Stack, colour_name, to_micrometres


@contextmanager
def open_nd2(path: Path) -> Iterator[list[Stack]]:
    with ND2File(path) as file:
        sizes = dict(file.sizes)
        loops = {axis: size for axis, size in sizes.items() if axis not in "CYXS"}

        def frame_number(index: Index) -> int:
            position = [index.get(axis, 0) for axis in loops]
            return int(np.ravel_multi_index(position, tuple(loops.values()))) if loops else 0

        def read(index: Index) -> np.ndarray:
            frame = file.read_frame(frame_number(index))
            # A copy, since the frame is a view of the mapped file.
            plane = np.array(frame[index.get("C", 0)] if "C" in sizes else frame)
            return plane[..., ::-1] if sizes.get("S") == 3 else plane  # Stored as BGR.

        described = [] if file.is_legacy else file.metadata.channels or []
        channels = [
            Channel(each.channel.name, colour=colour_name(each.channel.color[:3]))
            for each in described
        ]
        volume = described[0].volume if described else None
        size = volume.axesCalibration[0] if volume and volume.axesCalibrated[0] else None
        seconds = None
        if "T" in sizes and described:
            frames: Any = (file.frame_metadata(frame_number({"T": t})) for t in range(sizes["T"]))
            seconds = [frame.channels[0].time.relativeTimeMs / 1000 for frame in frames]
        yield [Stack(sizes, file.dtype, read, channels, to_micrometres(size, "um"), seconds)]
