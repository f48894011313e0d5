"""Per-row work, streamed through worker processes here or on a Dask cluster."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TypeVar

import cv2
import loky
import numpy as np
from threadpoolctl import threadpool_limits

from protloc.core.caching import caching, is_caching
from protloc.core.progress import progress
from protloc.io.open_files import keep_files_open, keeping_files_open
from protloc.pipeline.settings import Settings

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: A worker takes seconds to start, which fewer rows than this do not pay back.
ROWS_FOR_A_WORKER = 24
#: Enough rows in flight that one slow row does not leave the other workers idle.
ROWS_AHEAD = 4
#: Workers wait this long behind a slow row, and outlive a killed run by no more.
IDLE_SECONDS = 120
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def map_rows(
    work: Callable[[Item], Outcome],
    rows: Iterable[Item],
    total: int,
    settings: Settings,
    if_fatal: Callable[[Item], Outcome] | None = None,
) -> Iterator[Outcome]:
    """The outcomes in the rows' order. Only a few rows are in memory at a time.

    A worker that dies is replaced. `if_fatal` gives the outcome of a row that kills its worker
    again; without it, that is an error.
    """
    jobs = min(settings.jobs or min(loky.cpu_count(), total // ROWS_FOR_A_WORKER), total)
    _keep_freed_memory()
    work = partial(_work_with_cache, work, is_caching())
    outcomes: Iterator[Outcome]
    if settings.scheduler:
        from protloc.pipeline.cluster import map_on_cluster

        outcomes = map_on_cluster(work, iter(rows), settings.scheduler, if_fatal)
    elif jobs > 1:
        outcomes = _map_in_workers(work, iter(rows), jobs, if_fatal)
    else:
        outcomes = map(work, rows)
    with _threads(1 if settings.jobs or jobs > 1 else None), keeping_files_open():
        yield from progress(outcomes, total, "Measuring")


def _work_with_cache(work: Callable[[Item], Outcome], is_on: bool, row: Item) -> Outcome:
    """Workers use the cache only if the run does."""
    with caching(is_on), keeping_files_open():
        return work(row)


@contextmanager
def _threads(limit: int | None) -> Iterator[None]:
    """Hold this process to its share of the cores, so that `jobs` is what a run uses."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(limit or before)
    try:
        with threadpool_limits(limit):
            yield
    finally:
        cv2.setNumThreads(before)


def _keep_freed_memory() -> None:
    """Spare each row a thousand page faults, a fifth of its time.

    glibc returns freed memory to the system, except twice the largest block (up to 32 MB) that it
    has seen freed: see `M_MMAP_THRESHOLD` in mallopt(3).
    """
    np.empty(30_000_000, np.uint8)


def _start_worker() -> None:
    _keep_freed_memory()
    keep_files_open()
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to answer.


def _map_in_workers(
    work: Callable[[Item], Outcome],
    rows: Iterator[Item],
    jobs: int,
    if_fatal: Callable[[Item], Outcome] | None,
) -> Iterator[Outcome]:
    # Loky's workers, unlike multiprocessing's, need no `__main__` guard in a user's script.
    pool = partial(
        loky.get_reusable_executor,
        jobs,
        timeout=IDLE_SECONDS,
        initializer=_start_worker,
        env=ONE_THREAD,
    )
    waiting: deque[Item] = deque()
    futures: deque[loky.Future] = deque()
    executor = pool()
    try:
        while True:
            waiting.extend(islice(rows, ROWS_AHEAD * jobs - len(waiting)))
            if not waiting:
                return
            try:
                futures.extend(
                    [executor.submit(work, row) for row in list(waiting)[len(futures) :]]
                )
                outcome = futures.popleft().result()
            except loky.BrokenProcessPool:
                # Any row in flight may be to blame, so each is tried again with no other running.
                futures.clear()
                while waiting:
                    yield _alone(pool(), work, waiting.popleft(), if_fatal)
                executor = pool()
                continue
            waiting.popleft()
            yield outcome
    finally:
        executor.shutdown(kill_workers=True)


def _alone(
    executor: loky.Executor,
    work: Callable[[Item], Outcome],
    row: Item,
    if_fatal: Callable[[Item], Outcome] | None,
) -> Outcome:
    try:
        return executor.submit(work, row).result()
    except loky.BrokenProcessPool:
        if if_fatal is None:
            raise
        return if_fatal(row)
