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
    tables = []
    for call in calls:
        own = cells[cells["predicted"] == call]
        if call in (UNKNOWN, NO_SIGNAL) or run.model is None:
            tables += [spread(own.sort_values("nuclear_ratio"), 2 * GALLERY), own[:0]]
            continue
        ranked = own.sort_values("confidence", ascending=False, kind="stable")
        surer = ranked[: (len(ranked) + 1) // 2]
        typical = from_many_images(
            surer.sort_values("flags", key=lambda f: f != "", kind="stable"), GALLERY
        )
        tables += [typical, from_many_images(ranked[len(surer) :][::-1], GALLERY)]
    drawn = with_portraits(run, *tables)
    return [
        {"call": call, "typical": typical, "doubtful": doubtful}
        for call, typical, doubtful in zip(calls, drawn[::2], drawn[1::2], strict=True)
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
        plots["Confidence: the probability of the best guess, if the pattern is a known one."] = (
            histogram(cells, "confidence", "confidence", colours)
        )
        plots[
            "Novelty: right of the dotted line, a pattern is too unlike the known ones to name."
        ] = histogram(cells, "novelty", "novelty", colours, run.model["novelty_threshold"])
    return plots
