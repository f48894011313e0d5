"""Result tables as CSV files that spreadsheets open safely."""

from pathlib import Path

import pandas as pd

from protloc.core.files import atomic_path

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# Text that already looks guarded is guarded again, so that reading undoes exactly one guard.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@])"


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading `'`."""
    guarded = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            guarded.isetitem(position, _guard(table.iloc[:, position]))
    header = list(_guard(pd.Series(table.columns)))
    with atomic_path(Path(path)) as partial:
        guarded.to_csv(partial, sep=separator, index=False, header=header, lineterminator="\r\n")


def read_csv(path: Path) -> pd.DataFrame:
    """The inverse of `write_csv`. Every cell is text, and "" where it was empty or NaN."""
    table = pd.read_csv(path, dtype=str, na_filter=False, skip_blank_lines=False)
    table.columns = list(unguard(pd.Series(table.columns)))
    return table.apply(unguard)


def unguard(text: pd.Series) -> pd.Series:
    """Take off the `'` that `write_csv` puts before formula-like text."""
    guarded = text.str.match("'" + _FORMULA)
    return text.mask(guarded, text.str[1:]) if guarded.any() else text


def _guard(values: pd.Series) -> pd.Series:
    text = values.astype("str")
    risky = text.str.match(_FORMULA) & ~text.str.fullmatch(f"{NUMBER}|[+-]|-inf")
    return text.mask(risky, "'" + text) if risky.any() else text
