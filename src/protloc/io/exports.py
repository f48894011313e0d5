"""Column names that other tools accept."""

from collections.abc import Iterable
from itertools import chain, count


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name that was used before gets `_2`, `_3`... Case does not count, as in databases."""
    names = list(names)
    given, used = {name.casefold() for name in names}, dict[str, str]()
    for name in names:
        numbered = (f"{name}_{n}" for n in count(2) if f"{name}_{n}".casefold() not in given)
        free = next(each for each in chain([name], numbered) if each.casefold() not in used)
        used[free.casefold()] = free
    return list(used.values())


def beside_results(results: Iterable[str], sheet: Iterable[str]) -> list[str]:
    """Names for a sheet's columns next to these results: `sheet_` goes before one that is taken."""
    results = list(results)
    taken = {name.casefold() for name in results}
    own = [f"sheet_{name}" if name.casefold() in taken else name for name in sheet]
    return distinct_names([*results, *own])[len(results) :]
