"""Numbers and lists as they stand in messages."""

from collections.abc import Collection, Sequence

import pandas as pd

from protloc.core.errors import SetupError


def percent(share: float | None) -> str:
    """Never 100% or 0% by rounding alone."""
    if share is None or pd.isna(share):
        return "n/a"
    if 0.995 <= share < 1 or 0 < share <= 0.005:
        return ">99%" if share > 0.5 else "<1%"
    return f"{share:.0%}"


def number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None or pd.isna(value) else f"{value:.{digits}f}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 8) -> str:
    """A list that stays short enough for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def split_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Names given as a list or as one text with commas, each once."""
    parts = names.split(",") if isinstance(names, str) else names
    if not isinstance(parts, Collection) or not all(isinstance(part, str) for part in parts):
        raise SetupError(f"`{names!s:.60}` is not a name", "Give text, or a list of texts.")
    return tuple(dict.fromkeys(part.strip() for part in parts if part.strip()))
