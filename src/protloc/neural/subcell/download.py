"""Fetching a large file of weights."""

from collections.abc import Callable
from math import ceil
from pathlib import Path

import httpx

from protloc.core.errors import SetupError
from protloc.core.files import atomic_path
from protloc.core.progress import progress

CHUNK = 2**20
#: Seconds that the server may stay silent.
TIMEOUT = 60


def download(address: str, path: Path, check: Callable[[Path], object]) -> None:
    """Write the file whole or not at all, and only if `check` raises no `SetupError` for it."""
    try:
        with atomic_path(path) as partial:
            _stream(address, partial, f"Downloading {path.name}")
            check(partial)
        return
    except httpx.HTTPStatusError as error:
        cause = f"answered {error.response.status_code} {error.response.reason_phrase}"
    # httpx raises the last three for proxy settings that it cannot use.
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
        cause = f"could not be fetched ({str(error) or type(error).__name__})"
    except SetupError:
        cause = "gave something else than weights"
    except OSError as error:
        raise SetupError(
            f"{address} could not be saved here ({error.strerror or error})",
            "Make room, or name another folder in PROTLOC_CACHE.",
            path,
        ) from None
    raise SetupError(
        f"{address} {cause}",
        "Check the connection and any proxy, or fetch the files elsewhere and name their folder.",
    )


def _stream(address: str, path: Path, doing: str) -> None:
    with (
        httpx.stream("GET", address, follow_redirects=True, timeout=TIMEOUT) as response,
        path.open("wb") as file,
    ):
        size = int(response.raise_for_status().headers.get("content-length", 0))
        file.writelines(progress(response.iter_bytes(CHUNK), ceil(size / CHUNK), doing))
