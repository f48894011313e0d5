"""The experiment that a sheet describes: its control, replicates, doses and times."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
import pandas as pd

from protloc.comparison.spelling import first_spelling
from protloc.comparison.strata import named_columns, split_proteins, strata_columns, with_strata
from protloc.comparison.wells import check_blocks, check_wells, shared_wells_warning
from protloc.core.errors import InputError, SetupError
from protloc.core.locations import label_key
from protloc.core.text import count_of, some_of
from protloc.io.sheets.columns import COLUMNS, PROTEIN_CHANNEL, holds_files
from protloc.io.sheets.sheet import Sheet, how_to_add_columns
from protloc.io.sheets.synonyms import headers_for, meaning
from protloc.pipeline.proteins import protein_names
from protloc.stats.changes import CANDIDATE
from protloc.stats.replicates import LEVEL

#: What an experiment with a single condition is compared with.
NO_DOSE, START = "dose 0", "the first time point"
_LISTED = 30
TIME_LABELS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days"}


@dataclass(frozen=True)
class Design:
    #: `UNIT` and `well` for each row that takes part, by row number. A missing dose or time is 0.
    rows: pd.DataFrame
    control: str
    warnings: tuple[str, ...]
    #: How many first time points are the control; 0 if a condition or a dose is.
    baseline: int = 0
    #: Under each `protein` of `rows`, the plain protein and its strata; empty if there are none.
    strata: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The unit of each condition's doses, and what the sheet's times are measured in.
    dose_units: dict[str, str] = field(default_factory=dict)
    time_label: str = "time"
    #: The sheet's columns that play no part, and those that the user set aside.
    unused: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    def single_sources(self) -> frozenset[tuple[str, str, float]]:
        """Each protein, condition and dose with one replicate name, unless any plate could have it.

        Well B02, or replicate 1, is a different sample on each plate. "Patient 7" is the same one.
        """
        names = self.rows["replicate"]
        is_place = (names == self.rows["well"]) | names.str.fullmatch(r"[A-H]\d\d?|[\d.]*")
        keys = [self.rows[key] for key in (*CANDIDATE, "dose")]
        single = (names.map(label_key).groupby(keys).nunique() == 1) & ~is_place.groupby(keys).any()
        return frozenset(single.index[single])


def read_design(
    sheet: Sheet,
    control: str | None,
    baseline: int | None = None,
    by: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> Design:
    """Raises, before anything is measured, if the sheet cannot be compared."""
    ignored = [name for name in named_columns(ignore, "ignore", sheet) if not holds_files(name)]
    ignored += [name for name, header in sheet.headers.items() if header in ignored]
    sheet = replace(sheet, table=sheet.table.drop(columns=ignored))
    wells, replicates = sheet.texts("well"), sheet.texts("replicate")
    conditions = sheet.texts("condition")
    rows = pd.DataFrame(
        {
            "protein": protein_names(sheet),
            "condition": first_spelling(conditions),
            "dose": _doses(sheet, control),
            "time": sheet.numbers("time"),
            "plate": _blocks(sheet),
            "replicate": replicates.where(replicates != "", wells),
            "well": wells.mask((wells == "") & replicates.str.fullmatch(r"[A-H]\d\d"), replicates),
        }
    ).set_axis(sheet.table.index + 1)
    if (conditions == "").all() and (sheet.texts("protein") == "").all():
        series = rows["dose"].nunique() > 1 or rows["time"].nunique() > 1
        rows["protein"] = "" if series or (replicates != "").any() else rows["protein"]

    unnamed = (rows["condition"] == "") & (conditions != "").any()
    warnings = _left_out(rows, unnamed, "no `condition`")
    rows = rows[~unnamed]
    control = _control(rows, control, sheet)
    baseline = _baseline(baseline, control, rows)
    if baseline > 1:
        control = f"the first {baseline} time points"
    if control == NO_DOSE:
        rows.loc[rows["dose"] == 0, "condition"] = NO_DOSE
    is_control = rows["condition"] == control
    headers = strata_columns(sheet, named_columns(by, "by", sheet), is_control)
    rows["protein"], strata = split_proteins(
        rows["protein"], sheet.table[headers].iloc[rows.index - 1].set_axis(rows.index)
    )
    if rows.loc[is_control, "dose"].nunique() > 1:
        warnings.append(f"The control, {control}, has several doses. They are pooled.")
    rows.loc[is_control, "dose"] = 0.0
    for column in ("dose", "time"):
        _check_complete(rows, column, sheet)
    check_blocks(rows, sheet)
    rows = rows.fillna({"dose": 0.0, "time": 0.0})

    # Such a row may well be another field of a named replicate.
    nameless = rows["replicate"] == ""
    stray = nameless & ~nameless.groupby([rows[key] for key in (*LEVEL, "plate")]).transform("all")
    warnings += _left_out(rows, stray, "no `replicate` or `well`, unlike the others of their kind")
    rows = rows[~stray]
    check_wells(rows, sheet)
    warnings += shared_wells_warning(rows, sheet)
    dosed = rows[rows["dose"] != 0].groupby("condition")
    dose_units = {name: _one_unit(own.index, "dose", sheet) for name, own in dosed}
    time_unit = _one_unit(rows.index[rows["time"] != 0], "time", sheet)
    return Design(
        rows,
        control,
        tuple(warnings),
        baseline,
        strata,
        dose_units,
        TIME_LABELS.get(time_unit, time_unit or "time"),
        tuple(unused_columns(sheet, headers)),
        tuple(dict.fromkeys(ignored)),
    )


def unused_columns(sheet: Sheet, strata: Collection[str]) -> list[str]:
    """The sheet's columns that are only copied to the results."""
    used = {*COLUMNS, PROTEIN_CHANNEL, *sheet.headers.values(), *strata} - {"group"}
    return [
        header
        for header, values in sheet.table.items()
        if header not in used
        and not holds_files(header)
        and meaning(header) != "batch"
        and not (meaning(header) in ("dose_unit", "time_unit") and meaning(header) in sheet.table)
        and (values != "").any()
    ]


def _doses(sheet: Sheet, control: str | None) -> np.ndarray:
    """A control's dose may be a word, such as `vehicle`."""
    is_control = sheet.texts("condition").map(label_key) == (label_key(control or "") or None)
    doses = sheet.texts("dose")
    doses = doses.mask(is_control & ~doses.str.contains(r"\d"), "")
    return replace(sheet, table=sheet.table.assign(dose=doses)).numbers("dose")


def _blocks(sheet: Sheet) -> pd.Series:
    """Plate 1 of one batch is not plate 1 of another."""
    blocks = sheet.texts("plate")
    for header in headers_for("batch", sheet.table):
        if sheet.table[header].nunique() > 1:
            blocks = (sheet.table[header] + " / " + blocks).str.removesuffix(" / ")
    return blocks


def _one_unit(numbers: pd.Index, column: str, sheet: Sheet) -> str:
    """That of these rows, whose values have been converted wherever they can be."""
    units = sheet.texts(f"{column}_unit").iloc[numbers - 1].set_axis(numbers).drop_duplicates()
    if len(units) > 1:
        one, other = (f"row {row} has {unit or 'no unit'}" for row, unit in units.iloc[:2].items())
        cause = f"The units of `{column}` cannot be converted into each other: {one}, and {other}"
        fix = f"Give each {column} of a series a unit of the same kind."
        raise InputError(cause, fix, sheet.source)
    return "".join(units)


def _baseline(given: int | None, control: str, rows: pd.DataFrame) -> int:
    if given is None:
        return int(control == START)
    if not isinstance(given, Integral) or given < 1:
        cause = f"`baseline` cannot be `{given!s:.60}`"
        raise SetupError(cause, "It must be a whole number of time points, at least 1.")
    if control != START:
        raise SetupError(
            f"`--baseline` is for a series with no control, and this one has one: {control}",
            "Leave out --baseline: each time point is compared with the control's own.",
        )
    if 1 < rows["time"].nunique() <= given:
        raise _baseline_too_long(given, rows["time"].nunique())
    return int(given)


def _baseline_too_long(baseline: int, n_times: int) -> SetupError:
    return SetupError(
        f"A baseline of {baseline} leaves none of the {n_times} time points to compare with it",
        "Give --baseline the number of time points before the treatment.",
    )


def _left_out(rows: pd.DataFrame, which: pd.Series, why: str) -> list[str]:
    numbers = list(map(str, rows.index[which]))
    return (
        [f"Left out {count_of(len(numbers), 'row')} with {why}: {some_of(numbers)}."]
        if numbers
        else []
    )


def _control(rows: pd.DataFrame, control: str | None, sheet: Sheet) -> str:
    names = list(rows["condition"].unique())
    matching = [name for name in names if label_key(name) == label_key(control or "")]
    if len(names) > 1 and matching:
        return matching[0]
    holders = [
        name
        for name, column in sheet.table.items()
        if control and label_key(control) in set(map(label_key, column.unique()))
    ]
    # The frames of a file are a series too, and no column shows them.
    is_zero = re.fullmatch(r"0+(\.0*)?", (control or "").strip()) and (
        not holders or (rows[["dose", "time"]] == 0).any(axis=None)
    )
    if len(names) == 1 and (matching or not control or is_zero):
        return NO_DOSE if (rows["dose"] == 0).any() and (rows["dose"] > 0).any() else START
    dosed = (rows["dose"] > 0).groupby(rows["condition"]).mean()
    if (not control or is_zero) and sorted(dosed) == [0, 1] and rows["dose"].notna().all():
        return str(dosed.idxmin())  # One drug, and the vehicle as its dose 0.
    cause = f"No row has the condition `{control}`" if control else "No control was named"
    if names != [""]:
        fix = f"Give one of these as the control (--control): {some_of(names, _LISTED)}."
    elif sheet.source.is_dir():
        fix = "Give --control the name of a subfolder, or add a `condition` column."
        fix += how_to_add_columns(sheet)
    elif holders:
        fix = f"The column `{holders[0]}` has that value. Copy it to a column named `condition`."
    else:
        fix = "Add a `condition` column, or leave out --control for a series of doses or times."
    raise InputError(cause, fix, sheet.source)


def _check_complete(rows: pd.DataFrame, column: str, sheet: Sheet) -> None:
    given = rows.groupby(CANDIDATE)[column].transform("count") > 0
    for number in rows.index[given & ~np.isfinite(rows[column])]:
        raise InputError(
            f"Row {number} has no `{column}`, but other rows of its protein and condition have",
            "Fill it in, or remove the row.",
            sheet.source,
        )


def place_cells(cells: pd.DataFrame, design: Design, sheet: Sheet) -> tuple[pd.DataFrame, str]:
    """The cells of the design's rows, with its columns; and what `time` is measured in."""
    cells = cells[cells["row"].isin(design.rows.index)].join(design.rows, on="row")
    time_label, is_film = design.time_label, (cells["frame"] > 1).any()
    if is_film:
        if cells["time"].nunique() > 1:
            raise InputError(
                "Time is given twice: by the `time` column and by the frames of the files",
                "Remove or rename the column.",
                sheet.source,
            )
        cells["time"], time_label = _frame_times(cells)
    if design.baseline:
        clock = cells["frame" if is_film else "time"]
        numbers = clock.groupby(cells["protein"]).rank(method="dense")
        first = numbers <= design.baseline
        if first.all() and numbers.max() > 1:
            raise _baseline_too_long(design.baseline, int(numbers.max()))
        if first.all():
            raise InputError(
                "There is nothing to compare: no second condition, dose or time point",
                "Name the control's subfolder with --control, or add a `condition` column."
                + how_to_add_columns(sheet)
                if sheet.source.is_dir()
                else "Give a sheet whose `condition` column has the control and another condition.",
                sheet.source,
            )
        cells.loc[first, "condition"] = design.control
    return cells, time_label


def _frame_times(cells: pd.DataFrame) -> tuple[pd.Series, str]:
    if cells.loc[cells["frame"] > 1, "seconds"].isna().any():
        return cells["frame"].astype(float), "frame"
    seconds = cells["seconds"].fillna(0)
    usual = seconds.groupby(cells["frame"]).median()
    aligned = cells["frame"].map(usual)
    # A stage reaches each well a little later, and those frames are still one time point.
    near = (seconds - aligned).abs() <= usual.diff().median() / 2
    return (aligned.where(near, seconds) / 60).round(4), "minutes"


def as_written(table: pd.DataFrame, design: Design) -> pd.DataFrame:
    """A table of results with its strata in columns of their own, and the units of its doses."""
    if any(design.dose_units.values()) and {"dose", "ec50"} & set(table):
        table = table.assign(dose_unit=table["condition"].map(design.dose_units).fillna(""))
    return with_strata(table, design.strata)


def repeated_images(cells: pd.DataFrame) -> pd.Series:
    """Which cells come from a duplicate of an earlier row's image, at the same level."""
    return cells["row"] != cells.groupby([*LEVEL, "fingerprint"])["row"].transform("first")
