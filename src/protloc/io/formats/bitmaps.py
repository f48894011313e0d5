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
    with PngImageFile(path) as image:
        if depth == 16:
            yield [_deep_png(path, image, _PNG_SAMPLES[colour_type])]
        else:
            yield [_stack(image)]


@contextmanager
def open_jpeg(path: Path) -> Iterator[list[Stack]]:
    with JpegImageFile(path) as image:
        yield [_stack(image)]


@contextmanager
def open_bmp(path: Path) -> Iterator[list[Stack]]:
    with BmpImageFile(path) as image:
        yield [_stack(image)]


def _stack(image: ImageFile.ImageFile) -> Stack:
    mode = {"1": "L", "CMYK": "RGB"}.get(image.mode, image.mode)
    palette = None
    if mode == "P" and image.palette is not None:
        stored = np.frombuffer(bytes(image.palette.palette), np.uint8)
        is_bmp = image.format == "BMP"
        palette = stored.reshape(-1, len(image.palette.rawmode or "RGB"))
        palette = palette[:, 2::-1] if is_bmp else palette[:, :3]
    return Stack(
        _sizes(image, len(mode)),
        np.dtype(np.uint8),
        lambda _: np.asarray(image if mode == image.mode else image.convert(mode)),
        palette=palette,
        lossy=image.format == "JPEG",
    )


def _deep_png(path: Path, image: ImageFile.ImageFile, samples: int) -> Stack:
    """Pillow would cut 16-bit colour down to 8 bits."""

    def read(_: Index) -> np.ndarray:
        if samples == 1:
            return np.asarray(image)
        import imagecodecs

        return imagecodecs.png_decode(path.read_bytes())[..., :samples]

    return Stack(_sizes(image, samples), np.dtype(np.uint16), read)


def _sizes(image: ImageFile.ImageFile, samples: int) -> dict[str, int]:
    return {"Y": image.height, "X": image.width} | ({"S": samples} if samples > 1 else {})
