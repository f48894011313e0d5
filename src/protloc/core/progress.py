"""Progress bars."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")

#: One for all bars, so that a bar inside another is drawn under it.
console = Console(stderr=True)


def progress(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """The items, with a progress bar in a terminal or a notebook."""
    is_interactive = console.is_terminal or console.is_jupyter
    return track(items, doing, total, console=console, transient=True, disable=not is_interactive)
