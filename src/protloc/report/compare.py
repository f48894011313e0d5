"""The report of `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from protloc.comparison.findings import Findings, Record
from protloc.core.locations import NO_SIGNAL
from protloc.measurement.catalogue import TISSUE_SCORES
from protloc.report import compare_wording as wording
from protloc.report.cards import MAX_CARDS, PLATE, CardImages, CardPainter
from protloc.report.compare_figures import (
    GALLERY,
    example_cells,
    move_figures,
    plate_figures,
    screen_figures,
    shown_changes,
    staining_figures,
)
from protloc.report.figures.files import Plot
from protloc.report.galleries import outlined_fields, preview, with_thumbnails
from protloc.report.outlines import flag_counts
from protloc.report.page import Run, write_page
from protloc.report.wording import cells_found, row_captions
from protloc.stats.changes import CANDIDATE, SCORE_PREFIX, SCORES
from protloc.stats.comparisons import CONFOUNDED

MAX_DETAILED, LEAST_DETAILED = 12, 3
#: On each side of a card.
CARD_CELLS = 3
#: Of a card's bytes. The figures of the detailed comparisons need the other half.
SIDE_SHARE = 0.25
#: The detailed comparisons share these bytes for their montages, and as many for their cells.
DETAIL_BYTES = 1_500_000
#: For up to a plate of comparisons. The last detailed ones give way to keep a page this small.
PAGE_BYTES = 19_500_000


def write_compare_report(
    run: Run,
    images: pd.DataFrame,
    all_cells: pd.DataFrame,
    findings: Findings,
    warnings: Sequence[str],
) -> list[Plot]:
    """Gives the figures that it shows."""
    moves = findings.moves
    measured = moves[moves["n_replicates"] > 0]
    detailed = measured.head(min(max(moves["moved"].sum(), LEAST_DETAILED), MAX_DETAILED))
    run = replace(run, names=row_captions(images, run.names))
    listed = _entries(run, all_cells, findings)
    details = [
        _detail(run, findings, move, DETAIL_BYTES / len(detailed))
        for move in detailed.to_dict("records")
    ]
    for number, detail in zip(moves.index.get_indexer(detailed.index), details, strict=True):
        detail["card"] = number + 1
    sentences, overall = wording.summary_parts(findings)
    screen, plates = list(screen_figures(findings)), list(plate_figures(findings))
    staining = list(staining_figures(run, findings, detailed, MAX_DETAILED))
    write = partial(
        write_page,
        "compare.html",
        run,
        images,
        control=findings.control,
        confounded=bool(((moves["note"] == CONFOUNDED) & moves["q"].isna()).any()),
        warnings=warnings,
        sentences=sentences,
        overall=overall,
        has_unmoved=bool((moves["q"].notna() & ~moves["moved"]).any()),
        has_doses=bool((findings.levels.groupby(CANDIDATE)["dose"].nunique() > 1).any()),
        moves=listed,
        n_moves=len(moves),
        staining=staining,
        volcanoes=screen,
        plates=plates,
        tissue=None if findings.tissue is None else findings.tissue.to_dict("records"),
        found=cells_found(images, run.unit),
        fields=outlined_fields(run, all_cells, {}),
        flags=flag_counts(all_cells),
        without_signal=int((all_cells["compartment"] == NO_SIGNAL).sum()),
        chance=wording.chance,
        measure_name=partial(wording.measure_name, unit=run.unit),
        amount=wording.amount,
    )
    shown, most = details.copy(), PAGE_BYTES * max(len(listed) / PLATE, 1)
    while write(details=shown) > most and len(shown) > LEAST_DETAILED:
        shown.pop()
    return [*(plot for each in details for plot in each["plots"]), *staining, *screen, *plates]


def _entries(run: Run, all_cells: pd.DataFrame, findings: Findings) -> list[dict[str, Any]]:
    """The table's comparisons, each with the images of its control's and its treated cells."""
    moves = findings.moves.head(MAX_CARDS).to_dict("records")
    painter = CardPainter(run, all_cells, len(moves), CARD_CELLS, {}, share=SIDE_SHARE)
    # A screen's comparisons share their controls.
    painted: dict[tuple[bytes, str], CardImages] = {}

    def paint(cells: pd.DataFrame, order: str) -> CardImages:
        if (key := (cells.index.to_numpy().tobytes(), order)) not in painted:
            cells = cells.sort_values(order)
            ranks = cells[order].rank(pct=True)
            painted[key] = painter.paint(cells, ranks.between(0.25, 0.75))
        return painted[key]

    entries = []
    for card, move in enumerate(moves, 1):
        entry, order = _describe_move(findings, move), _order(findings, move)
        sides = findings.cells_of(move) if move["n_replicates"] else ()
        entry |= {"card": card, "order": order, "dissent": wording.dissent(findings, move)}
        entries.append(entry | {"sides": [paint(side, order) for side in sides]})
    return entries


def _order(findings: Findings, move: Record) -> str:
    """The measure over whose range a comparison's example cells are spread."""
    measures = (change["measure"] for change in shown_changes(findings, move))
    return next((name for name in measures if name not in TISSUE_SCORES), "row")


def _describe_move(findings: Findings, move: Record) -> dict[str, Any]:
    changes = findings.changes_of(move)
    return {
        **move,
        "name": wording.pair_name(move),
        "verdict": wording.verdict(findings, move),
        "level": findings.level(move),
        "evidence": [
            {**change, "level": findings.level(change)}
            for change in wording.evidence(findings, move)
        ],
        "changed": _changed_locations(changes, move),
        "changes": [{**change, "level": findings.level(change)} for change in changes],
    }


def _changed_locations(changes: list[Record], move: Record) -> dict[str, float]:
    """The p-values of the locations that moved, or that are in only one of the two calls."""
    scores = {c["measure"].removeprefix(SCORE_PREFIX): c for c in changes if c["kind"] == SCORES}
    differing = set(move["control_call"].split(";")) ^ set(move["treated_call"].split(";"))
    return {name: each["p"] for name, each in scores.items() if name in differing or each["moved"]}


def _detail(run: Run, findings: Findings, move: Record, most_bytes: float) -> dict[str, Any]:
    """The measures, figures and cells of one protein in one condition."""
    measures = [change["measure"] for change in shown_changes(findings, move)]
    order = _order(findings, move)
    examples = example_cells(findings, move, order)
    before, after = with_thumbnails(
        run, *examples, with_puncta="puncta" in order, most_bytes=most_bytes / (2 * GALLERY)
    )
    plots = list(move_figures(run, findings, move, examples))
    curves = findings.curves_of(move)
    return _describe_move(findings, move) | {
        "plots": plots,
        "previews": [preview(plot, most_bytes) for plot in plots],
        "curves": curves[curves["measure"].isin(measures)].to_dict("records"),
        "dose_unit": findings.dose_unit(move["condition"]),
        "order": order,
        "before": before,
        "after": after,
    }
