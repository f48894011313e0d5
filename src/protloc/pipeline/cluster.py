"""Per-row work on a Dask cluster, whose workers see the same files under the same paths."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import cv2

from protloc.core.caching import code_digest
from protloc.core.errors import SetupError

try:
    from distributed import Client, KilledWorker
except ImportError:
    raise SetupError(
        "--scheduler needs Dask", 'Run `pip install ".[cluster]"` in the protloc folder.'
    ) from None

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 15
#: Rows in flight for each worker thread, and at least, so that an adaptive cluster grows.
ROWS_AHEAD, MIN_AHEAD = 4, 64


def map_on_cluster(
    work: Callable[[Item], Outcome],
    rows: Iterator[Item],
    address: str,
    if_fatal: Callable[[Item], Outcome] | None,
) -> Iterator[Outcome]:
    """The outcomes in order. The scheduler itself gives a lost worker's rows to another."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"No Dask scheduler answers at {address} ({error})",
            "Check the address, as in tcp://node:8786.",
        ) from None
    code = code_digest()
    pending: deque[tuple[Item, Any]] = deque()
    with client:
        while True:
            ahead = max(MIN_AHEAD, ROWS_AHEAD * sum(client.nthreads().values()))
            for row in islice(rows, max(ahead - len(pending), 0)):
                pending.append(
                    (row, client.submit(_work_with_same_code, work, row, code, pure=False))
                )
            if not pending:
                return
            for _ in range(max(len(pending) // ROWS_AHEAD, 1)):
                yield _outcome(*pending.popleft(), if_fatal)


def _outcome(row: Item, future: Any, if_fatal: Callable[[Item], Outcome] | None) -> Outcome:
    try:
        return future.result()
    except KilledWorker:
        if if_fatal is None:
            raise
        return if_fatal(row)


def _work_with_same_code(work: Callable[[Item], Outcome], row: Item, code: str) -> Outcome:
    if code_digest() != code:
        raise SetupError(
            "A Dask worker runs another version of protloc, and would measure differently",
            "Install the same version there, and start the workers again.",
        )
    cv2.setNumThreads(1)
    return work(row)
