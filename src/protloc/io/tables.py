"""Result tables as CSV files that spreadsheets open safely, and names for their columns."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.files import atomic_path

_LAYOUT: dict[str, Any] = {"index": False, "lineterminator": "\r\n"}
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# Text that already starts with `'` gets another, so that reading always removes exactly one.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@])"


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading `'`."""
    with atomic_path(Path(path)) as partial:
        _guard_table(table).to_csv(partial, sep=separator, **_LAYOUT)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """What `write_csv` writes."""
    return _guard_table(table).to_csv(**_LAYOUT).encode()


def read_csv(path: Path) -> pd.DataFrame:
    """The inverse of `write_csv`. Every cell is text, and "" where it was empty or NaN."""
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        cause = f"This table is no longer comma-separated UTF-8 text ({str(error).strip()})"
        raise InputError(cause, 'Save it as "CSV UTF-8".', path) from None
    table.columns = list(unguard(pd.Series(table.columns)))
    return table.apply(unguard)


def unguard(text: pd.Series) -> pd.Series:
    """Take off the `'` that `write_csv` puts before formula-like text."""
    guarded = text.str.match("'" + _FORMULA)
    return text.mask(guarded, text.str[1:]) if guarded.any() else text


def _guard_table(table: pd.DataFrame) -> pd.DataFrame:
    guarded = table.set_axis(list(_guard(pd.Series(table.columns))), axis=1)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            guarded.isetitem(position, _guard(table.iloc[:, position]))
    return guarded


def _guard(values: pd.Series) -> pd.Series:
    text = values.astype("str")
    if not (risky := text.str.match(_FORMULA)).any():
        return text
    return text.mask(risky & ~text.str.fullmatch(f"{NUMBER}|[+-]|-inf"), "'" + text)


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
