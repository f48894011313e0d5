"""Advice that depends on what the user gave."""

from protloc.io.sheet import Sheet


def how_to_add_columns(sheet: Sheet) -> str:
    """To follow a sentence that asks for a column, which a folder does not have."""
    if not sheet.source.is_dir():
        return ""
    return f' To get a sheet for that, run: protloc scan "{sheet.source}" -o sheet.csv'
