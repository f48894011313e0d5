"""Files of many planes stay open during a run, since opening one lists all of its planes."""

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from protloc.io.formats.arrays import ImageArray
from protloc.io.formats.axes import split_positions
from protloc.io.formats.files import open_image
from protloc.io.formats.stack import Stack

#: Enough for a row's channels and masks.
MOST_KEPT = 8
#: A file of one series and no more planes is soon opened again.
MANY_PLANES = 16


class _OpenFile:
    """It is closed once it is neither kept nor being read."""

    def __init__(self, path: Path, array: ImageArray | None) -> None:
        files = ExitStack()
        self.close = weakref.finalize(self, files.close)
        self.stacks = split_positions(files.enter_context(open_image(path, array)))


class _Kept(threading.local):
    """Each thread has its own, since a reader has one position in its file."""

    files: dict[object, _OpenFile] | None = None


_kept = _Kept()


def keep_files_open() -> None:
    """Until this thread ends."""
    if _kept.files is None:
        _kept.files = {}


@contextmanager
def keeping_files_open() -> Iterator[None]:
    if _kept.files is not None:
        yield
        return
    files = _kept.files = {}
    try:
        yield
    finally:
        _kept.files = None
        files.clear()


@contextmanager
def open_fields(path: Path, array: ImageArray | None) -> Iterator[list[Stack]]:
    """A stack for each field of view in the file, or in the `array` that stands in for it."""
    kept, key = _kept.files, None
    if kept is not None and array is None:
        with suppress(OSError):
            status = path.stat()
            key = path, status.st_ino, status.st_size, status.st_mtime_ns
    file = (kept or {}).pop(key, None) or _OpenFile(path, array)
    has_many = len(file.stacks) > 1 or math.prod(file.stacks[0].plane_axes.values()) > MANY_PLANES
    if kept is not None and key and has_many:
        kept[key] = file
        if len(kept) > MOST_KEPT:
            del kept[next(iter(kept))]
        yield file.stacks
        return
    try:
        yield file.stacks
    finally:
        file.close()
