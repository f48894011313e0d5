"""Plate maps: what is in each well, as a list or drawn as the plate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.text import some_of
from protloc.io.sheets.columns import (
    header_key,
    holds_files,
    misspelt,
    refuse_misspelt,
    standard_name,
)
from protloc.io.sheets.grids import Grid, read_grids
from protloc.io.sheets.sheet import Sheet
from protloc.io.sheets.values import clean_values
from protloc.io.sheets.wells import PLATE_ROWS, well_at, well_name

_WELL_HEADERS = ("well", "wellid", "wellname", "wellposition", "metadatawell")
_PLATE_HEADERS = ("plateid", "platename", "barcode")


def join_plate_map(sheet: Sheet, path: Path) -> Sheet:
    """Add the map's columns to the rows of each well, and list what did not join."""
    if "well" not in sheet.table:
        fix = "Add a `well` column, or show where the well is in the file names with --pattern."
        raise InputError("A plate map needs wells, and none is named", fix, sheet.source)
    wells, notes = read_plate_map(path)
    own = sheet.table.assign(
        well=[well_name(text) or text for text in sheet.table["well"].tolist()]
    )
    keys = _keys(own, wells, path)
    if keys == ["well"] and "plate" in own and own["plate"].nunique() > 1:
        notes.append("The plate map names no plates, so it is used for all of them.")
    joined = own[keys].merge(wells, on=keys, how="left", indicator=True)
    is_joined = joined.pop("_merge") == "both"
    if not is_joined.any():
        wanted, mapped = _list_wells(own[keys]), _list_wells(wells[keys])
        cause = f"It has none of the images' wells ({wanted}), only {mapped}"
        raise InputError(cause, "Check that it is this plate's map, and the plates' names.", path)
    table = sheet.table.copy()
    for column in joined.columns.drop(
        ["well", "plate"] if "plate" in own else ["well"], errors="ignore"
    ):
        table[column] = _merge_column(sheet, joined[column].fillna(""), path)
    unused = wells.merge(own[keys].drop_duplicates(), on=keys, how="left", indicator=True)
    for lacking, sentence in (
        (own.loc[~is_joined, keys], "These wells have images but are not in the plate map"),
        (
            unused.loc[unused["_merge"] != "both", keys],
            "These wells of the plate map have no image",
        ),
    ):
        if len(lacking):
            notes.append(f"{sentence}: {_list_wells(lacking, 96)}.")
    return replace(sheet, table=table).with_notes(*notes)


def _keys(own: pd.DataFrame, wells: pd.DataFrame, path: Path) -> list[str]:
    if "plate" not in wells:
        return ["well"]
    plates = own["plate"].nunique() if "plate" in own else 0
    if plates <= 1 and wells["plate"].nunique() == 1:
        return ["well"]
    if not plates:
        fix = "Add a `plate` column to the sheet, or keep only this plate in the map."
        raise InputError("The map has several plates, but the images name none", fix, path)
    return ["plate", "well"]


def _merge_column(sheet: Sheet, mapped: pd.Series, path: Path) -> pd.Series:
    column = str(mapped.name)
    if column not in sheet.table:
        return mapped
    own = sheet.table[column]
    differs = ((own != "") & (mapped != "") & (own != mapped)).to_numpy()
    sheet.refuse(column, differs, f"differs from {path.name}", "Keep the column in one of the two.")
    return own.mask(own == "", mapped)


def _list_wells(wells: pd.DataFrame, most: int = 4) -> str:
    names = wells.drop_duplicates().itertuples(index=False)
    return some_of([" ".join(name).strip() or "(empty)" for name in names], most)


def read_plate_map(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """One row for each well, as `A01`, with notes on how it was read."""
    grids = read_grids(path, lambda cells: _list_score(cells) + len(_plate_columns(cells)))
    lists = [(grid, line) for grid in grids if (line := grid.header_line(_list_score))]
    drawn = [plate for grid in grids for plate in _drawn_plates(grid)]
    if len(lists) > 1:
        fix = "Put all wells on one, with a `plate` column."
        raise InputError("Several worksheets list wells", fix, path)
    if lists:
        table, notes = _from_list(lists[0][0].table(lists[0][1], path), path), []
    elif drawn:
        table = _from_drawings(drawn, path)
        notes = [f"The plate map's grid gives {some_of([f'`{c}`' for c in table.columns[1:]])}."]
    else:
        fix = "Give a list with a `well` column, or a grid with rows A, B... under columns 1, 2..."
        raise InputError("No wells are found in the plate map", fix, path)
    refuse_misspelt(list(table.columns), path)
    for column in filter(holds_files, table.columns):
        raise InputError(f"A plate map cannot give `{column}`", "Put it in the sheet.", path)
    table, spellings = clean_values(table.drop_duplicates(), path, grids[0].separator)
    for line, well in table["well"][
        table.duplicated(table.columns.intersection(["plate", "well"]))
    ].items():
        cause = f"The well {well} comes again in line {line}, with other values"
        raise InputError(cause, "Keep one, or tell plates apart with a `plate` column.", path)
    return table, notes + spellings


def _list_score(cells: Sequence[str]) -> int:
    keys = {header_key(cell) for cell in cells} - {""}
    is_list = keys & set(_WELL_HEADERS) or ("row" in keys and keys & {"column", "col"})
    return len(keys) if is_list and len(keys) > 1 and not _plate_columns(cells) else 0


def _from_list(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    keys = {header_key(header): header for header in table.columns}
    names = {header: standard_name(header) or header for header in table.columns}
    for name, synonyms in (("well", _WELL_HEADERS), ("plate", _PLATE_HEADERS)):
        if name not in names.values():
            names |= {keys[key]: name for key in synonyms if key in keys}
    table = table.rename(columns=names)
    for header in table.columns[table.columns.duplicated()]:
        raise InputError(f"Two columns mean `{header}`", "Rename or delete one.", path)
    if "well" not in table:
        row, column = table.pop(keys["row"]), table.pop(keys.get("column") or keys["col"])
        table["well"] = ("r" + row + "c" + column).where(row.str.isdecimal(), row + column)
    for line, text in table["well"].items():
        if well_name(text) is None:
            raise InputError(f"`{text}` in line {line} is not a well", "Write it as A01.", path)
    return table.assign(well=table["well"].map(well_name))


def _plate_columns(cells: Sequence[str]) -> dict[int, str]:
    """The places of a run of column numbers, such as 1 to 12 or the inner 2 to 11."""
    numbers = {p: cell.strip() for p, cell in enumerate(cells) if p and well_at("A", cell.strip())}
    offsets = {int(text) - place for place, text in numbers.items()}
    return numbers if len(numbers) > 1 and len(offsets) == 1 else {}


def _drawn_plates(grid: Grid) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """Each plate drawn in a grid: the texts that could be its name, and its wells."""
    lines = grid.cells.to_numpy().tolist()
    start = top = 0
    while top < len(lines):
        columns = _plate_columns(lines[top])
        side = min(columns, default=1) - 1
        # A row of the plate may itself hold 1, 2, 3..., so a plate ends where its letters do.
        end = top + 1
        while columns and end < len(lines) and lines[end][side].upper() in PLATE_ROWS:
            end += 1
        rows = range(top + 1, end)
        if rows:
            previous: list[str] = next(filter(any, reversed(lines[start:top])), [])
            above = [cell for cell in previous if cell]
            wells = [
                (n + 1, well_at(lines[n][side], column), lines[n][place])
                for n in rows
                for place, column in columns.items()
                if lines[n][place]
            ]
            table = pd.DataFrame(wells, columns=["line", "well", "value"]).set_index("line")
            titles = [lines[top][side], above[0] if len(above) == 1 else "", grid.title]
            yield [title for title in titles if title], table.astype(str)
            start = end
        top = end


def _from_drawings(drawn: list[tuple[list[str], pd.DataFrame]], path: Path) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for titles, wells in drawn:
        known = [name for title in titles if (name := _column_named(title))]
        name = known[0] if known else titles[0] if titles and len(drawn) > 1 else "condition"
        if name in columns or wells["well"].duplicated().any():
            cause = f"The plate map gives `{name}` twice for the same wells"
            raise InputError(
                cause, "Name each grid in its corner; list several plates by well.", path
            )
        columns[name] = wells.set_index("well")["value"]
    if len(columns) > 1 and not any(map(_column_named, columns)):
        cause = f"It is not clear what the grids {some_of([f'`{c}`' for c in columns])} give"
        fix = "Name each in its corner (condition, dose, protein); list several plates by well."
        raise InputError(cause, fix, path)
    table = pd.DataFrame(columns).fillna("").rename_axis("well").reset_index()
    lines = pd.concat([wells for _, wells in drawn]).reset_index().groupby("well")["line"].first()
    return table.set_axis(lines[table["well"]].tolist())


def _column_named(title: str) -> str | None:
    name = standard_name(title) or misspelt(title, ("protein", "condition", "dose", "replicate"))
    return None if name in ("plate", "well") else name
