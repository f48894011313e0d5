"""Masks and features, kept under a hash of the pixels, settings and code that they came from."""

import contextlib
import io
import time
from collections.abc import Callable, Mapping

import numpy as np
from imagecodecs import Lz4fError, lz4f_decode, lz4f_encode

from protloc.core.caching import cache_file, cache_folder, held_entries, is_caching
from protloc.core.files import atomic_path

Arrays = Mapping[str, np.ndarray]

DAY = 86_400
KEPT_DAYS = 60
HELD, HELD_BYTES = 12, 2**24


def load_or_compute(key: str, compute: Callable[[], Arrays], kind: str = "") -> Arrays:
    """The stored arrays, or else the computed ones, stored for the next time.

    While the cache is off, the latest entry of each `kind` is held, whatever its size.
    """
    path = cache_file(key, ".lz4")
    if path is None:
        return _hold(key, compute, kind)
    # An entry that is missing or damaged is computed again.
    with contextlib.suppress(OSError, ValueError, EOFError, Lz4fError):
        arrays = _unpack(path.read_bytes())
        with contextlib.suppress(OSError):
            path.touch()
        return arrays
    arrays = compute()
    # A cache that cannot be written costs time, not results.
    with contextlib.suppress(OSError), atomic_path(path, durable=False) as partial:
        partial.write_bytes(_pack(arrays))
    return arrays


def _hold(key: str, compute: Callable[[], Arrays], kind: str) -> Arrays:
    """The survey and the search for glass outline a few fields before they are measured."""
    held = held_entries()
    assert held is not None
    arrays = held.get(key) or held.get(kind, {}).get(key) or compute()
    if kind:
        held[kind] = {key: arrays}
    if len(held) < HELD and sum(each.nbytes for each in arrays.values()) < HELD_BYTES:
        held[key] = arrays
    return arrays


def _pack(arrays: Arrays) -> bytes:
    """The names, then each array. `np.savez_compressed` would take as long as finding the cells."""
    stream = io.BytesIO()
    for array in (np.array(list(arrays), str), *arrays.values()):
        np.save(stream, array, allow_pickle=False)
    return bytes(lz4f_encode(stream.getvalue(), contentchecksum=True))


def _unpack(content: bytes) -> Arrays:
    stream = io.BytesIO(lz4f_decode(content))
    return {name: np.load(stream) for name in np.load(stream).tolist()}


def prune_cache() -> None:
    """Once a day, delete the entries that no run has used for `KEPT_DAYS`."""
    marker = cache_folder() / "pruned"
    with contextlib.suppress(OSError):
        if not is_caching() or (marker.exists() and marker.stat().st_mtime > time.time() - DAY):
            return
        marker.touch()
        # Only names that are hashes: the folder is the user's choice, and may hold more.
        for path in cache_folder().glob(f"??/*{'[0-9a-f]' * 32}.*"):
            if path.stat().st_mtime < time.time() - KEPT_DAYS * DAY:
                path.unlink()
