"""Leica LIF."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from liffile import LifFile, LifImage

from protloc.io.formats.stack import Channel, Index, Stack, to_micrometres


@contextmanager
def open_lif(path: Path) -> Iterator[list[Stack]]:
    with LifFile(path) as file:
        # A project also holds line scans, spectra and photon counts, which are not images.
        yield [
            _stack(image)
            for image in file.images
            if isinstance(image, LifImage) and image.frames.frame_dims[:2] == ("Y", "X")
        ]


def _stack(image: LifImage) -> Stack:
    outer = [axis for axis in image.sizes if axis not in ("Y", "X", "S")]

    def read(index: Index) -> np.ndarray:
        return image.frame(out=None, **{axis: index.get(axis, 0) for axis in outer})

    described = image.xml_element.findall("Data/Image/ImageDescription/Channels/ChannelDescription")
    channels = [
        Channel(
            each.findtext("ChannelProperty[Key='DyeName']/Value") or None,
            colour=each.get("LUTName", "").casefold().replace("gray", "grey") or None,
        )
        for each in sorted(described, key=lambda each: int(each.get("BytesInc", 0)))
    ]
    x, times = image.coords.get("X"), image.coords.get("T")
    size = None if x is None else to_micrometres(abs(x[-1] - x[0]) / (len(x) - 1), "m")
    seconds = None if times is None else times.tolist()
    return Stack(image.sizes, image.dtype, read, channels, size, seconds, image.path)
