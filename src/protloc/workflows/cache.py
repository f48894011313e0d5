"""Masks and features, kept under a hash of the pixels, settings and code that they came from."""

import contextlib
import hashlib
import os
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from protloc.core.files import atomic_path

Arrays = Mapping[str, np.ndarray]


def cache_folder() -> Path:
    return Path(os.environ.get("PROTLOC_CACHE") or user_cache_path("protloc"))


def digest(*parts: object) -> str:
    """A hash of arrays and of values with a stable `repr`."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(repr((part.dtype.str, part.shape)).encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(repr(part).encode() + b"\0")
    return hashed.hexdigest()[:32]


@cache
def code_digest(pattern: str) -> str:
    """A hash of protloc's own source files, so that an upgrade is never served old results."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].glob(pattern))))


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The stored arrays, or else the computed ones, stored for the next time."""
    path = cache_folder() / key[:2] / f"{key}.npz"
    # An entry that is missing or damaged is computed again.
    with (
        contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
        np.load(path) as stored,
    ):
        return dict(stored)
    arrays = compute()
    # A cache that cannot be written costs time, not results.
    with contextlib.suppress(OSError), atomic_path(path, durable=False) as partial:
        np.savez_compressed(partial, allow_pickle=False, **arrays)
    return arrays
