"""Well names."""

import re

#: The rows of plates of up to 1,536 wells.
PLATE_ROWS = (*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "AA", "AB", "AC", "AD", "AE", "AF")

_WELL = re.compile(r"([A-Z]{1,2})[-_ /]*([0-9]{1,3})|R([0-9]{1,2})[-_ ]?C([0-9]{1,2})")


def well_name(text: str) -> str | None:
    """`a1`, `A-01` and `r01c01` all give `A01`. None if the text is no well."""
    match = _WELL.fullmatch(text.strip().upper())
    return well_at(match[1] or match[3], match[2] or match[4]) if match else None


def well_at(row: str, column: str) -> str | None:
    """The well in a row, given by letter or by number from 1, and a column."""
    row = row.upper()
    if row.isdecimal() and 1 <= int(row) <= len(PLATE_ROWS):
        row = PLATE_ROWS[int(row) - 1]
    is_well = row in PLATE_ROWS and column.isdecimal() and 1 <= int(column) <= 48
    return f"{row}{int(column):02}" if is_well else None
