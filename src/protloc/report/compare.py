"""The report of `compare`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from protloc.comparison.findings import Findings, Record
from protloc.core.locations import NO_SIGNAL
from protloc.core.records import evenly_spaced
from protloc.report import compare_plots as plots
from protloc.report import compare_wording as wording
from protloc.report.galleries import outlined_fields, with_thumbnails
from protloc.report.outlines import flag_counts
from protloc.report.page import MAX_LISTED, Run, write_page
from protloc.report.wording import cells_found
from protloc.stats.changes import RATIO, SCORE_PREFIX, SCORES
from protloc.stats.comparisons import CONFOUNDED, cells_of
from protloc.stats.effects import PROFILE

MAX_DETAILED, LEAST_DETAILED = 12, 3
MAX_PLATES = 12
GALLERY = 6


def write_compare_report(
    run: Run,
    images: pd.DataFrame,
    all_cells: pd.DataFrame,
    findings: Findings,
    warnings: Sequence[str],
) -> None:
    moves, changes = findings.moves, findings.changes
    measured = moves[moves["n_replicates"] > 0]
    detailed = measured.head(min(max(moves["moved"].sum(), LEAST_DETAILED), MAX_DETAILED))
    listed = [_describe_move(findings, move) for move in moves.head(MAX_LISTED).to_dict("records")]
    volcanoes = {
        "Nuclear ratio: to the right is into the nucleus.": (RATIO, "change of log2 nuclear ratio"),
        "Location scores: a point for each location.": (SCORES, "change of score"),
        "Feature profile: any change of pattern.": (PROFILE, "shift, in standard deviations"),
    }
    write_page(
        "compare.html",
        run,
        images,
        control=findings.control,
        confounded=bool(((moves["note"] == CONFOUNDED) & moves["q"].isna()).any()),
        warnings=warnings,
        summary=wording.compare_summary(findings),
        moves=listed,
        n_moves=len(moves),
        details=[_detail(run, findings, move) for move in detailed.to_dict("records")],
        volcanoes={
            caption: plots.volcano(changes[changes["kind"] == kind], label)
            for caption, (kind, label) in volcanoes.items()
        },
        plates=_plate_maps(findings),
        tissue=None if findings.tissue is None else findings.tissue.to_dict("records"),
        found=cells_found(images, run.unit),
        fields=outlined_fields(run, all_cells, {}),
        flags=flag_counts(all_cells),
        without_signal=int((all_cells["compartment"] == NO_SIGNAL).sum()),
        chance=wording.chance,
        measure_name=wording.measure_name,
    )


def _describe_move(findings: Findings, move: Record) -> dict[str, Any]:
    changes = findings.of(findings.changes, move)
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
        "changes": [
            change | {"level": findings.level(change)} for change in changes.to_dict("records")
        ],
    }


def _changed_locations(changes: pd.DataFrame, move: Record) -> dict[str, float]:
    """The p-values of the locations that moved, or that are in only one of the two calls."""
    scores = changes[changes["kind"] == SCORES]
    names = scores["measure"].str.removeprefix(SCORE_PREFIX)
    differing = set(move["control_call"].split(";")) ^ set(move["treated_call"].split(";"))
    return (
        scores["p"].set_axis(names)[(names.isin(differing) | scores["moved"]).to_numpy()].to_dict()
    )


def _detail(run: Run, findings: Findings, move: Record) -> dict[str, Any]:
    """The measures, plots and cells of one protein in one condition."""
    changes = findings.of(findings.changes, move).dropna(subset="effect")
    scores = changes[(changes["kind"] == SCORES) & (changes["effect"].abs() > 0.1)]
    strongest = scores.sort_values("effect", ascending=False)[:1]
    shown = pd.concat([changes[changes["kind"] == RATIO], strongest]).to_dict("records")
    curves = findings.of(findings.doses, move).set_index("measure", drop=False).to_dict("index")
    figures = {}
    for change in shown:
        name = wording.measure_name(change["measure"])
        figures[f"{name}. A dot is a replicate; the shade is its cells."] = plots.replicate_plot(
            findings, change
        )
        figures[f"{name} over time, with any 95% band over replicates."] = plots.course_plot(
            findings, change
        )
        if curve := curves.get(change["measure"]):
            figures[f"{name} by dose. The band is the EC50's interval."] = plots.dose_plot(
                findings, curve
            )
    # Evenly spaced ranks show the whole range of the cells, and not the most striking ones.
    order = shown[0]["measure"] if shown else "row"
    sides = [side.sort_values(order) for side in cells_of(findings.cells, move, findings.control)]
    picked = [
        evenly_spaced(side, 2 * GALLERY + 1)[1::2]
        if len(side) > 2 * GALLERY
        else evenly_spaced(side, GALLERY)
        for side in sides
    ]
    before, after = with_thumbnails(run, *picked)
    return _describe_move(findings, move) | {
        "plots": figures,
        "curves": [curves[each["measure"]] for each in shown if each["measure"] in curves],
        "before": before,
        "after": after,
    }


def _plate_maps(findings: Findings) -> dict[str, str]:
    wells = plots.plate_wells(findings)
    limit = max(wells["change"].abs().max(), 0.5)
    plates = list(wells.groupby("plate"))[:MAX_PLATES]
    return {f"Plate {name}".strip(): plots.plate_map(own, limit) for name, own in plates}
