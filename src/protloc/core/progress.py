"""Progress bars."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")

#: One for all bars, so that a bar inside another is drawn under it.
console = Console(stderr=True)

#: Told what is being done, and what share of it is done.
Progress = Callable[[str, float], None]
#: Where this is set, it is told in place of a bar.
listener: ContextVar[Progress | None] = ContextVar("listener", default=None)


def progress(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """The items, with a progress bar in a terminal or a notebook."""
    if tell := listener.get():
        return _tell(items, total, doing, tell)
    is_interactive = console.is_terminal or console.is_jupyter
    return track(items, doing, total, console=console, transient=True, disable=not is_interactive)


def _tell(items: Iterable[Item], total: int, doing: str, tell: Progress) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        tell(doing, done / total)
        yield item
