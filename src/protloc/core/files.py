"""Writing files so that neither a crash nor a mistaken name loses an old one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from protloc.core.errors import SetupError

PathLike = str | os.PathLike[str]


def as_path(value: PathLike, name: str) -> Path:
    """The absolute path that the argument called `name` gives."""
    if not isinstance(value, str | os.PathLike):
        raise SetupError(f"`{name}` is of type {type(value).__name__}", "Give a path.")
    return Path(value).expanduser().absolute()


@contextmanager
def atomic_path(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` if the block succeeds.

    `durable` also survives a power cut; files that can be made again need not wait for that.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        if durable:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_writable(file: Path, overwrite: bool) -> None:
    if file.exists() and not overwrite:
        fix = "Choose another name with -o, or add --overwrite."
        raise SetupError("This file exists", fix, file)
