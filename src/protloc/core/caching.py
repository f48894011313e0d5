"""Where results that can be made again are kept, and the hashes that name them."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import xxhash
from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("PROTLOC_CACHE") or user_cache_path("protloc"))


def digest(*parts: object) -> str:
    """A hash of arrays and of values with a stable `repr`, at a tenth of SHA-256's cost."""
    hashed = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(repr((part.dtype.str, part.shape)).encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(repr(part).encode() + b"\0")
    return hashed.hexdigest()


@cache
def code_digest(pattern: str) -> str:
    """A hash of protloc's own source files, so that an upgrade is never served old results."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].glob(pattern))))
