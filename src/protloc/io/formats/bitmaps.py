"""PNG, JPEG and BMP."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from protloc.io.formats.stack import Index, Stack

_PNG_SAMPLES = {0: 1, 2: 3, 4: 2, 6: 4}

# Pillow's classes are used directly, since `Image.open` refuses sizes that are inside our limit.


@contextmanager
def open_png(path: Path) -> Iterator[list[Stack]]:
    with path.open("rb") as file:
        depth, colour_type = file.read(26)[24:]
    with PngImageFile(path) as picture:
        if depth == 16:
            yield [_deep_png(path, picture, _PNG_SAMPLES[colour_type])]
        else:
            yield [_stack(picture)]


@contextmanager
def open_jpeg(path: Path) -> Iterator[list[Stack]]:
    with JpegImageFile(path) as picture:
        yield [_stack(picture)]


@contextmanager
def open_bmp(path: Path) -> Iterator[list[Stack]]:
    with BmpImageFile(path) as picture:
        yield [_stack(picture)]


def _stack(picture: ImageFile.ImageFile) -> Stack:
    mode = {"1": "L", "CMYK": "RGB"}.get(picture.mode, picture.mode)
    palette = None
    if mode == "P" and picture.palette is not None:
        stored = np.frombuffer(bytes(picture.palette.palette), np.uint8)
        is_bmp = picture.format == "BMP"
        palette = stored.reshape(-1, len(picture.palette.rawmode or "RGB"))
        palette = palette[:, 2::-1] if is_bmp else palette[:, :3]
    return Stack(
        _sizes(picture, len(mode)),
        np.dtype(np.uint8),
        lambda _: np.asarray(picture if mode == picture.mode else picture.convert(mode)),
        palette=palette,
        lossy=picture.format == "JPEG",
    )


def _deep_png(path: Path, picture: ImageFile.ImageFile, samples: int) -> Stack:
    """Pillow would cut 16-bit colour down to 8 bits."""

    def read(_: Index) -> np.ndarray:
        if samples == 1:
            return np.asarray(picture)
        import imagecodecs

        return imagecodecs.png_decode(path.read_bytes())[..., :samples]

    return Stack(_sizes(picture, samples), np.dtype(np.uint16), read)


def _sizes(picture: ImageFile.ImageFile, samples: int) -> dict[str, int]:
    return {"Y": picture.height, "X": picture.width} | ({"S": samples} if samples > 1 else {})
