"""How `evaluate` splits a sheet, and what a score on that split does and does not show."""

from dataclasses import dataclass

import numpy as np

from protloc.core.errors import InputError
from protloc.core.locations import format_label_set, label_key
from protloc.io.folders.listing import natural_order
from protloc.io.sheets.sheet import how_to_add_columns
from protloc.pipeline.dataset import Dataset
from protloc.stats.splits import assign_folds

MAX_FOLDS = 10
MIN_FOLDS = 5
#: The fold of rows that are never held out.
ALWAYS_TRAINS = -1


@dataclass(frozen=True)
class Split:
    #: What is held out whole: `protein`, `group` or `image`.
    kind: str
    #: For each row of the sheet.
    folds: np.ndarray
    groups: np.ndarray
    #: What the reader of a score on this split must know.
    caveats: tuple[str, ...] = ()


def main_split(dataset: Dataset, seed: int) -> Split:
    """The strictest split that the sheet allows."""
    proteins, groups = (dataset.sheet.texts(name) for name in ("protein", "group"))
    by_class = dataset.proteins_by_class
    single = sorted(name for name, found in by_class.items() if len(found) == 1)
    if (proteins == "").all():
        caveat = (
            "The sheet names no proteins, so one protein can be on both sides of the split. The "
            "score does not show how well new proteins are placed, which is often far worse. "
            f"Add a `protein` column to measure that.{how_to_add_columns(dataset.sheet)}"
        )
    elif len(by_class) - len(single) < 2:
        caveat = (
            f"Only one protein shows each of: {', '.join(single)}. Proteins could not be held "
            "out, so the score shows that these proteins are recognised again, not that other "
            "proteins in the same locations would be."
        )
    else:
        return _protein_split(dataset, single, seed)
    kind = "group" if (groups != "").any() else "image"
    return _split(dataset, kind, dataset.groups(group=groups), seed, [caveat])


def image_split(dataset: Dataset, seed: int) -> Split:
    """Images held out without regard to protein: an optimistic split, shown for contrast."""
    groups = dataset.groups(group=dataset.sheet.texts("group"))
    return Split("image", _own_folds(dataset, groups, np.ones(len(groups), bool), seed), groups)


def _protein_split(dataset: Dataset, single: list[str], seed: int) -> Split:
    proteins = dataset.sheet.texts("protein")
    groups = dataset.groups(protein=proteins, group=dataset.sheet.texts("group"))
    caveats = []
    if unnamed := int((proteins == "").sum()):
        caveats.append(
            f"{unnamed} rows name no protein. Each counts as a protein of its own, "
            "which flatters the score if it is not."
        )
    if single:
        caveats.append(
            f"Only one protein shows each of: {', '.join(single)}. Those proteins always train "
            "and are left out of the score, which says nothing about these locations."
        )
    needed = [not labels.isdisjoint(single) for labels in dataset.labels]
    return _split(dataset, "protein", groups, seed, caveats, ~np.isin(groups, groups[needed]))


def _split(
    dataset: Dataset,
    kind: str,
    groups: np.ndarray,
    seed: int,
    caveats: list[str],
    testable: np.ndarray | None = None,
) -> Split:
    testable = np.ones(len(groups), bool) if testable is None else testable
    folds = _sheet_folds(dataset, groups, caveats)
    if folds is None:
        folds = _own_folds(dataset, groups, testable, seed)
    folds = np.where(testable, folds, ALWAYS_TRAINS)
    if len(np.unique(folds[folds != ALWAYS_TRAINS])) < 2:
        raise InputError(
            f"The rows cannot be split into two folds that keep each {kind} whole",
            "Add images of other proteins or groups, "
            "or check the `protein`, `group` and `fold` columns."
            + how_to_add_columns(dataset.sheet),
            dataset.sheet.source,
        )
    return Split(kind, folds, groups, tuple(caveats))


def _sheet_folds(dataset: Dataset, groups: np.ndarray, caveats: list[str]) -> np.ndarray | None:
    """The sheet's own folds, if it has them and they keep the groups whole."""
    named = dataset.sheet.texts("fold").map(label_key)
    if (named == "").all():
        return None
    for row in np.flatnonzero((named == "") & np.array([bool(s) for s in dataset.labels])):
        raise InputError(
            f"Row {row + 1} has a location but no `fold`",
            "Fill in every row's fold, or remove the column.",
            dataset.sheet.source,
        )
    order = sorted(set(named) - {""}, key=natural_order)
    given = named.map({"": ALWAYS_TRAINS} | {name: i for i, name in enumerate(order)}).to_numpy(int)
    folds = _first_of_group(given, dataset.groups())
    if moved := int(((folds != given) & (named != "")).sum()):
        caveats.append(
            f"{moved} rows repeat an image of another fold, and were moved to that fold."
        )
    whole = _first_of_group(folds, groups)
    if ((whole != folds) & (folds != ALWAYS_TRAINS)).any():
        caveats.append("The sheet's folds cut through a protein or group, so new folds were drawn.")
        return None
    return whole


def _first_of_group(folds: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's fold replaced by that of the first row of its group which has one."""
    of_group = np.full(groups.max() + 1, ALWAYS_TRAINS)
    rows = np.flatnonzero(folds != ALWAYS_TRAINS)
    numbers, first = np.unique(groups[rows], return_index=True)
    of_group[numbers] = folds[rows[first]]
    return of_group[groups]


def _own_folds(dataset: Dataset, groups: np.ndarray, testable: np.ndarray, seed: int) -> np.ndarray:
    """Ten folds, or fewer for a small class (Coelho et al. 2013). Unlabelled groups only train."""
    labelled = [
        bool(labels) and len(row.cells) > 0
        for labels, row in zip(dataset.labels, dataset.rows, strict=True)
    ]
    rows = np.flatnonzero(testable & labelled)
    folds = np.full(len(groups), ALWAYS_TRAINS)
    if len(rows):
        # Tiers are spread like classes, because only trusted rows are scored.
        sets = np.array(
            [f"{format_label_set(dataset.labels[row])} {dataset.tiers[row]}" for row in rows]
        )
        rarest = min(len(np.unique(groups[rows][sets == each])) for each in np.unique(sets))
        folds[rows] = assign_folds(
            sets, groups[rows], int(np.clip(rarest, MIN_FOLDS, MAX_FOLDS)), seed
        )
    return _first_of_group(folds, groups)
