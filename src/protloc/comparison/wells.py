"""Whether a sheet's plates and wells can be what it says they are."""

import re

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.text import some_of
from protloc.io.sheets.columns import bare_key
from protloc.io.sheets.sheet import Sheet
from protloc.io.sheets.synonyms import INDEPENDENT, headers_for
from protloc.stats.replicates import LEVEL

_WELL = [*LEVEL, "plate", "well"]


def check_blocks(rows: pd.DataFrame, sheet: Sheet) -> None:
    """Raise for a plate or batch that is named only in some rows, as in each block's first."""
    for header in ("plate", *headers_for("batch", sheet.table)):
        names = sheet.texts(header).iloc[rows.index - 1].set_axis(rows.index)
        is_blank = (names == "") & (names != "").groupby(rows["protein"]).transform("any")
        if is_blank.any():
            header = sheet.headers.get(header, header)
            cause = f"Row {is_blank.idxmax()} has no `{header}`, but other rows of its protein have"
            raise InputError(cause, "Fill it in for every row.", sheet.source)


def shared_wells_warning(rows: pd.DataFrame, sheet: Sheet) -> list[str]:
    """A well with two conditions was imaged before and after, or else is two plates' wells."""
    rows = rows[sheet.texts("well").to_numpy()[rows.index - 1] != ""]
    counts = rows.groupby(["well", "plate", "protein", "time"])["condition"].nunique()
    if not (wells := list(counts.index[counts > 1].unique("well"))):
        return []
    return [
        f"These wells have more than one condition: {some_of(wells)}. If they are on different "
        "plates, add a `plate` column: what differs between plates can pass for a move."
    ]


def check_wells(rows: pd.DataFrame, sheet: Sheet) -> None:
    """Raise for a well with several replicate names, unless the sheet shows what they are.

    They are fields or cells, which would make any difference significant, or else separate
    experiments that used the same well. How they are numbered does not say which.
    """
    header = sheet.headers.get("replicate", "replicate")
    rows = rows.assign(field=sheet.texts("field").to_numpy()[rows.index - 1])
    rows = rows[rows["well"] != ""]
    split = rows[rows.groupby(_WELL)["replicate"].transform("nunique") > 1]
    for _, well in split.groupby(_WELL, sort=False):
        is_said = re.fullmatch(INDEPENDENT, bare_key(header)) or _fields_recur(well)
        if well["plate"].iat[0] or not is_said:
            raise _refusal(well, header, sheet)


def _fields_recur(well: pd.DataFrame) -> bool:
    """Whether the names have fields 1, 2... of their own, and so are not fields themselves."""
    pairs = well[["replicate", "field"]].drop_duplicates()
    return all(pairs[name].duplicated().any() for name in pairs)


def _refusal(well: pd.DataFrame, header: str, sheet: Sheet) -> InputError:
    first, names = well.iloc[0], list(well["replicate"].unique())
    where = ", ".join(filter(None, first[["plate", "protein", "condition"]]))
    return InputError(
        f"Well {first['well']}{f' ({where})' if where else ''} has {len(names)} `{header}` names: "
        f"{some_of(names, 4)}. But the fields and cells of one well are one replicate",
        f"If these are fields or cells, remove the `{header}` column, and each well counts once. "
        "If they are separate experiments, name those in an `experiment` or `plate` column.",
        sheet.source,
    )
