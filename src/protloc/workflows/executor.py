"""Per-row work, streamed through worker processes."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cv2
from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import track

from protloc.workflows.settings import Settings

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: A worker takes seconds to start, which fewer rows than this do not pay back.
ROWS_FOR_A_WORKER = 24


def progress(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """The items, with a progress bar if somebody is watching."""
    console = Console(stderr=True)
    watched = console.is_terminal or console.is_jupyter
    return track(items, doing, total, console=console, transient=True, disable=not watched)


def _on_one_thread(work: Callable[[Item], Outcome], item: Item) -> Outcome:
    cv2.setNumThreads(1)
    return work(item)


def map_rows(
    work: Callable[[Item], Outcome], rows: Iterable[Item], total: int, settings: Settings
) -> Iterator[Outcome]:
    """The outcomes in the rows' order. Only a few rows are in memory at a time."""
    jobs = min(settings.jobs or min(cpu_count(), total // ROWS_FOR_A_WORKER), total)
    if jobs <= 1:
        yield from progress(map(work, rows), total, "Measuring")
        return
    tasks = (delayed(_on_one_thread)(work, row) for row in rows)
    yield from progress(Parallel(jobs, return_as="generator")(tasks), total, "Measuring")
