"""The report of `locate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from protloc.core.locations import NO_SIGNAL, UNKNOWN
from protloc.report import wording
from protloc.report.colours import call_colours
from protloc.report.galleries import from_many_images, outlined_fields, spread, with_portraits
from protloc.report.outlines import RATIO_LABEL, flag_counts
from protloc.report.page import MAX_LISTED, Run, write_page
from protloc.report.pictures import data_uri
from protloc.report.plots import histogram
from protloc.report.portraits import Portrait

GALLERY = 6
MAX_GALLERIES = 14


def write_locate_report(
    run: Run,
    images: pd.DataFrame,
    cells: pd.DataFrame,
    proteins: pd.DataFrame,
    prototypes: Mapping[int, Portrait],
    attention: Sequence[dict[str, Any]] = (),
) -> None:
    if run.model is None:
        # Without a model the compartment is the only call, so it is what the colours show.
        cells = cells.assign(predicted=cells["compartment"].replace("", UNKNOWN))
    counts = cells["predicted"].value_counts()
    colours = call_colours(counts.index)
    write_page(
        "locate.html",
        run,
        images,
        found=wording.cells_found(images, run.unit),
        summary=wording.locate_summary(proteins) if len(proteins) > wording.MAX_SENTENCES else (),
        answers=[
            _answer(line, colours)
            for line in proteins.head(MAX_LISTED).to_dict("records")
            if len(cells)
        ],
        n_answers=len(proteins),
        colours=colours,
        counts=counts.to_dict(),
        fields=outlined_fields(run, cells, colours),
        calls={
            row: wording.answer(line)
            for row, line in images.set_index("row")[["predicted", "compartment"]]
            .to_dict("index")
            .items()
        },
        galleries=_galleries(run, cells, list(counts.index[:MAX_GALLERIES])),
        prototypes=prototypes,
        attention=attention,
        data_uri=data_uri,
        plots=_distributions(run, cells, colours),
        flags=flag_counts(cells),
    )


def _answer(line: dict[str, Any], colours: dict[str, str]) -> dict[str, Any]:
    shares = {call: line.get(f"cells_{call}", 0) for call in colours}
    split = {
        name.removeprefix("share_"): share
        for name, share in line.items()
        if name.startswith("share_")
    }
    return line | {
        "subject": wording.subject(line),
        "answer": wording.answer(line),
        "shares": {call: share for call, share in shares.items() if share > 0},
        "split": {name: split[name] for name in line["predicted"].split(";") if name in split},
    }


def _galleries(run: Run, cells: pd.DataFrame, calls: list[str]) -> list[dict[str, Any]]:
    """For each call, the surest unflagged cells and the least sure of the others."""
    headings, tables = [], []
    for call in calls:
        for title, own in _parts(call, cells[cells["predicted"] == call]):
            headings.append({"call": call, "title": title, "count": len(own)})
            if call in (UNKNOWN, NO_SIGNAL) or run.model is None:
                tables += [spread(own.sort_values("nuclear_ratio"), 2 * GALLERY), own[:0]]
            else:
                tables += _surest_and_least_sure(own)
    drawn = with_portraits(run, *tables)
    return [
        heading | {"typical": typical, "doubtful": doubtful}
        for heading, typical, doubtful in zip(headings, drawn[::2], drawn[1::2], strict=True)
    ]


def _parts(call: str, cells: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """A call's cells under their title; unknown ones by candidate pattern, if there are several."""
    if "cluster" not in cells or cells["cluster"].nunique() < 2:
        return [(call.replace(";", " and "), cells)]
    return [(f"{call}, candidate pattern {n}", own) for n, own in cells.groupby("cluster")]


def _surest_and_least_sure(cells: pd.DataFrame) -> list[pd.DataFrame]:
    ranked = cells.sort_values("confidence", ascending=False, kind="stable")
    surer = ranked[: (len(ranked) + 1) // 2]
    unflagged_first = surer.sort_values("flags", key=lambda flags: flags != "", kind="stable")
    return [
        from_many_images(each, GALLERY) for each in (unflagged_first, ranked[len(surer) :][::-1])
    ]


def _distributions(run: Run, cells: pd.DataFrame, colours: dict[str, str]) -> dict[str, str]:
    """Plots by their captions."""
    cells = cells[cells["predicted"] != NO_SIGNAL]
    plots = {
        "Nuclear ratio: 0 is equal brightness, 1 is twice as bright in the nucleus.": histogram(
            cells, "nuclear_ratio", RATIO_LABEL, colours, 0
        )
    }
    if run.model is not None:
        caption = "Confidence: the probability of the best guess, if the pattern is a known one."
        plots[caption] = histogram(cells, "confidence", "confidence", colours)
        threshold = run.model["novelty_threshold"]
        caption = "Novelty: how unlike the known patterns a cell is."
        caption += "" if threshold is None else " Right of the dotted line it is not named."
        plots[caption] = histogram(cells, "novelty", "novelty", colours, threshold)
    return plots
