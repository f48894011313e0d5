"""Rows that share a well name but have several replicate names.

They are right if the name was used again in separate experiments, and otherwise they are fields or
cells, which would make any difference significant.
"""

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.text import some_of
from protloc.io.sheets.sheet import Sheet
from protloc.stats.replicates import LEVEL

#: More names than this, with a single row each, number images and not experiments.
MOST_EXPERIMENTS = 6
_WELL = [*LEVEL, "plate", "well"]


def check_wells(rows: pd.DataFrame, sheet: Sheet) -> list[str]:
    """Raise unless such replicates are plainly experiments. Warn if they could also be fields."""
    rows = rows.assign(field=sheet.texts("field").to_numpy()[rows.index - 1])
    rows = rows[rows["well"] != ""]
    # An experiment's name recurs in other wells or conditions. A running number does not.
    place = rows.groupby(["protein", "condition", "dose", "well"]).ngroup()
    rows = rows.assign(
        recurs=place.groupby(rows["replicate"]).transform("nunique") > 1,
        names=rows.groupby(_WELL)["replicate"].transform("nunique"),
    )
    split = rows[rows["names"] > 1]
    doubtful = []
    for _, level in split.groupby([*LEVEL, "plate"], sort=False):
        numbered_on = level["well"].nunique() > 1 and level["replicate"].is_unique
        for name, well in level.groupby("well", sort=False):
            is_repeated = not well["plate"].iat[0] and well["recurs"].any()
            n_names, n_fields = well["replicate"].nunique(), well["field"].nunique()
            n_pairs = len(well[["replicate", "field"]].drop_duplicates())
            counts_rows = n_names == len(well) and (numbered_on or n_names > MOST_EXPERIMENTS)
            if not is_repeated or counts_rows or n_names == n_fields == n_pairs:
                raise _refusal(well, sheet)
            if n_pairs == n_names:  # No `field` column shows that a name has several fields.
                doubtful.append(name)
    warning = (
        f"These wells have several `replicate` names, which are taken as separate experiments: "
        f"{some_of(list(dict.fromkeys(doubtful)))}. If they are fields of one well, the p-values "
        "are wrong: remove the `replicate` column."
    )
    return [warning] if doubtful else []


def _refusal(well: pd.DataFrame, sheet: Sheet) -> InputError:
    first, names = well.iloc[0], list(well["replicate"].unique())
    where = ", ".join(filter(None, first[["plate", "protein", "condition"]]))
    return InputError(
        f"Well {first['well']}{f' ({where})' if where else ''} has {len(names)} `replicate` names: "
        f"{some_of(names, 4)}. But the fields and cells of one well are one replicate",
        "Remove the `replicate` column, and each well counts once. If these rows are from separate "
        "experiments, give each experiment its own name in a `plate` column.",
        sheet.source,
    )
