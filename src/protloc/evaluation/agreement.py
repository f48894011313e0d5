"""How a model's calls compare with the locations that the sheet gives."""

from collections.abc import Sequence

import pandas as pd

from protloc.core.locations import (
    NO_SIGNAL,
    PARENTS,
    UNKNOWN,
    format_label_set,
    label_key,
    parse_label_sets,
)
from protloc.core.text import count_of, percent, some_of


def agreement(given: pd.Series, images: pd.DataFrame, classes: Sequence[str]) -> tuple[str, ...]:
    """Sentences on the images with a given location.

    Where that is not among the `classes`, "unknown" is the best that the model can say, and is not
    scored. Any other call is.
    """
    classes = (*classes, NO_SIGNAL)
    given = given.mask(given.map(label_key) == UNKNOWN, "")
    wider = {name: parent for name, parent in PARENTS.items() if name not in classes}
    parsed = parse_label_sets(given.tolist(), (*wider, *classes))
    labels = pd.Series(
        [frozenset(wider.get(n, n) for n in names) for names in parsed], given.index, object
    )
    is_labelled, is_known = labels.map(bool), labels.map(frozenset(classes).issuperset)
    scored = is_labelled & (is_known | (images["predicted"] != UNKNOWN))
    if not scored.any():
        return ()
    calls = images.loc[scored, "predicted"]
    wrong = calls[calls != labels[scored].map(format_label_set)]
    total, same = len(calls), len(calls) - len(wrong)
    unknown, blank = int((wrong == UNKNOWN).sum()), int(wrong.isin([NO_SIGNAL, ""]).sum())
    partly = sum(not labels[row].isdisjoint(call.split(";")) for row, call in wrong.items())
    rest = {
        "some of the same locations": partly,
        "another location": total - same - partly - unknown - blank,
        "unknown": unknown,
        "no signal or no cells": blank,
    }
    sentence = (
        f"The call agrees with the given `location` in {same:,} of {count_of(total, 'image')} "
        f"({percent(same / total)})."
    )
    if others := ", ".join(f"{name} ({count:,})" for name, count in rest.items() if count):
        sentence += f" The others: {others}."
    if foreign := int((scored & ~is_known).sum()):
        sentence += f" In {foreign:,} of those, the model lacks a given location."
    if unnamed := int((is_labelled & ~scored).sum()):
        sentence += (
            f" Not scored: {count_of(unnamed, 'image')} of locations that the model lacks, "
            "rightly called unknown."
        )
    if not (names := frozenset().union(*labels)).intersection(classes):
        return sentence, (
            f"The model knows none of the given locations: {some_of(sorted(names))}. If they are "
            "treatments, ignore this score, and use `protloc compare` to see what moved."
        )
    return sentence, "This is a fair score only if the model has not learned from these proteins."
