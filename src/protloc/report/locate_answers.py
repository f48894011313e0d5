"""The entries of `locate`'s table: each protein's answer, and the card behind it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.locations import ARTEFACT, NO_SIGNAL, UNKNOWN
from protloc.core.stains import GRADES
from protloc.core.text import count_of, percent
from protloc.learning.user_labels import user_call
from protloc.measurement.catalogue import label_of, measures_in
from protloc.measurement.tissue_scores import SHARES
from protloc.report import wording
from protloc.report.cards import CardPainter
from protloc.report.page import Run

CARD_CELLS, RUNNERS_UP = 6, 3


def has_vote(cells: pd.DataFrame) -> pd.Series:
    """Which cells the location rests on."""
    return cells["voted"].astype(bool)


def cells_behind(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells behind each `card`'s answer. "No signal" has no votes, and rests on them all."""
    votes = has_vote(cells)
    is_silent = ~votes.groupby(cells["card"]).transform("any")
    return cells[votes | (is_silent & (cells["predicted"] != ARTEFACT))]


def answers(
    run: Run, proteins: pd.DataFrame, cells: pd.DataFrame, painter: CardPainter
) -> Iterator[dict[str, Any]]:
    """`cells` are those of `cells_behind`, with their protein's line, from 1, as `card`."""
    order = ["predicted", "confidence" if run.model else "nuclear_ratio"]
    by_card = dict(list(cells.sort_values(order, kind="stable").groupby("card")))
    for card, record in enumerate(proteins.to_dict("records"), 1):
        own = by_card.get(card, cells[:0])
        named = [
            name for name in record["predicted"].split(";") if name not in (UNKNOWN, NO_SIGNAL)
        ]
        voters, is_dropped = own[has_vote(own)], wording.is_all_artefacts(record)
        is_users = is_dropped or _labels_decide(voters)
        # Where every voter is labelled, the probabilities only repeat the labels.
        has_scores = not is_users or (voters["user_label"] == "").any()
        shown = painter.cells[painter.cells["card"] == card] if is_dropped else own
        yield record | {
            "card": card,
            "subject": wording.subject(record),
            "answer": wording.answer(record),
            "remark": wording.remark(record),
            "is_named": any(named) and not record["over_time"],
            "is_users": is_users and not record["over_time"],
            "in_doubt": wording.is_contradictory(record),
            "changes": bool(record["over_time"]),
            "basis": _basis(record, run, len(voters)),
            "files": [run.names[row - 1] for row in np.unique(own["row"])],
            "grades": {
                grade: record[name] / 100
                for grade, name in zip(GRADES, SHARES, strict=True)
                if record.get(name, 0) > 0
            },
            "calls": own["predicted"].value_counts().to_dict(),
            "split": {
                name: share
                for name, share in _by_location(record, "share_").items()
                if name in named and not is_users
            },
            "scores": _leading_scores(record, named) if has_scores else [],
            "measures": {
                label_of(name, run.unit): record[name]
                for name in measures_in(record)
                if pd.notna(record[name])
            },
            "images": painter.paint(shown, _is_typical(shown, record)),
        }


def _labels_decide(voters: pd.DataFrame) -> bool:
    """Whether the answer is the user's: labels decide images, and those decide their protein."""
    calls = (user_call(labels) for _, labels in voters.groupby("row")["user_label"])
    return bool(user_call(call.get("predicted", "") for call in calls))


def _is_typical(cells: pd.DataFrame, record: Mapping[str, Any]) -> pd.Series:
    """Which cells say what their protein does, by the first of these in which some do."""
    names = ["predicted"] * (record["predicted"] != UNKNOWN) + ["best_guess"] * bool(
        record["best_guess"]
    )
    alike = [cells[name] == record[name] for name in (*names, "compartment")]
    return next((each for each in alike if each.any()), alike[0])


def _by_location(record: Mapping[str, Any], prefix: str) -> dict[str, float]:
    return {
        name.removeprefix(prefix): value
        for name, value in record.items()
        if name.startswith(prefix) and pd.notna(value)
    }


def _leading_scores(record: Mapping[str, Any], named: list[str]) -> list[dict[str, Any]]:
    """The probabilities of the named locations, and then of the runners-up and candidates."""
    scores = _by_location(record, "score_")
    others = sorted((name for name in scores if name not in named), key=lambda n: -scores[n])
    candidates = record.get("candidates", "").split(";")
    others = [name for n, name in enumerate(others) if n < RUNNERS_UP or name in candidates]
    return [
        {"location": name, "score": scores[name], "is_named": name in named}
        for name in (*named, *others)
        if name in scores
    ]


def _basis(record: Mapping[str, Any], run: Run, n_used: int) -> str:
    """The numbers of images and cells behind a protein's result."""
    if wording.is_tissue(record):
        scored = count_of(int(record["n_scored"]), "cell")
        return f"{scored} scored in {count_of(record['n_images'], 'image')}"
    if run.unit == "image":
        return count_of(record["n_images"], "image")
    found = wording.cells_in(record["n_cells"], record["n_images"], record["n_frames"])
    if n_used in (0, record["n_cells"]):
        return found
    if record["n_frames"] > record["n_images"]:
        return f"{found}; {percent(n_used / record['n_cells'])} of them used"
    return f"{found}; {n_used:,} used"
