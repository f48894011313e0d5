"""Which figures `compare` draws, and the tables that they are drawn from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from protloc.comparison.findings import Findings, Record
from protloc.core.records import spread_evenly
from protloc.measurement.catalogue import TISSUE_SCORES, measure_of
from protloc.report.compare_wording import chance, evidence, measure_name, pair_name
from protloc.report.dissent import REPLICATE, unmoved_replicates
from protloc.report.figures.courses import course_plot, track_plots
from protloc.report.figures.doses import dose_plot
from protloc.report.figures.files import Plot
from protloc.report.figures.montage import montage
from protloc.report.figures.plates import plate_maps
from protloc.report.figures.superplot import superplot
from protloc.report.figures.volcano import volcano
from protloc.report.page import Run
from protloc.stats.changes import CANDIDATE, PATTERN, RATIO, SCORE_PREFIX, SCORES
from protloc.stats.comparisons import cells_of
from protloc.stats.effects import PROFILE
from protloc.stats.replicates import LEVEL, WHOLE_COURSE
from protloc.stats.series import dose_series

GALLERY = 6
#: Fewer comparisons are read better from the table.
LEAST_SCREEN = 4
VOLCANOES = {
    RATIO: ("Change of log2 nuclear ratio", "Nuclear ratio: to the right is into the nucleus."),
    SCORES: ("Change of score", "Location scores: a point for each location."),
    PROFILE: ("Shift, in standard deviations", "Feature profile: any change of pattern."),
}


def shown_changes(findings: Findings, move: Record) -> list[Record]:
    """Those that the verdict rests on, the ratio, any tissue score, and the best read-out."""
    changes = [change for change in findings.changes_of(move) if pd.notna(change["effect"])]
    measured = [change for change in changes if change["kind"] in (RATIO, PATTERN)]
    names = [change["measure"] for change in evidence(findings, move)]
    names += [RATIO, *TISSUE_SCORES]
    if moved := [change for change in measured if change["moved"]]:
        best = max(moved, key=lambda change: np.fmax(change["z_prime"], -np.inf))
        names.append(best["measure"])
    by_measure = {change["measure"]: change for change in changes}
    if RATIO not in by_measure:
        names.append("dispersion")
    return [
        by_measure[name] for name in dict.fromkeys(names) if name in by_measure.keys() - {PROFILE}
    ]


def example_cells(findings: Findings, move: Record, order: str) -> list[pd.DataFrame]:
    """The control's and the treated, from the whole range of a measure."""
    return [spread_evenly(side.sort_values(order), GALLERY) for side in findings.cells_of(move)]


def move_figures(
    run: Run, findings: Findings, move: Record, examples: list[pd.DataFrame]
) -> Iterator[Plot]:
    for number, change in enumerate(shown_changes(findings, move)):
        name = change["protein"], change["condition"], change["measure"]
        yield _superplot(run, findings, change, name)
        yield from _doses(findings, change, name)
        yield from _course(findings, change, name)
        if number == 0 and change["kind"] != SCORES:
            yield from _tracks(findings, change, name)
    sides = dict(zip(_side_names(findings, move), examples, strict=True))
    if panels := montage(run, (move["protein"], move["condition"]), sides):
        yield panels


def staining_figures(
    run: Run, findings: Findings, detailed: pd.DataFrame, most: int
) -> Iterator[Plot]:
    """The scores of the tissues that differ most, since a negative one has no move to detail."""
    changes = findings.changes.dropna(subset="effect").sort_values("q", kind="stable")
    shown = set(detailed.groupby(CANDIDATE).groups)
    scores = changes[changes["measure"].isin(TISSUE_SCORES)].groupby(CANDIDATE, sort=False)
    for pair, own in list(scores)[:most]:
        for change in own.to_dict("records") if pair not in shown else ():
            name = change["protein"], change["condition"], change["measure"]
            plot = _superplot(run, findings, change, name)
            yield replace(plot, caption=f"{pair_name(change)}. {plot.caption}")


def _side_names(findings: Findings, change: Record) -> tuple[str, str]:
    level = findings.level(change).replace(" ", "\N{NO-BREAK SPACE}", 1)
    treated = ", ".join(filter(None, [change["condition"], level]))
    return findings.control.removeprefix("the "), treated


def _replicate_names(table: pd.DataFrame) -> pd.Series:
    return (table["plate"] + " " + table["replicate"]).str.strip()


def _superplot(run: Run, findings: Findings, change: Record, name: tuple[str, ...]) -> Plot:
    measure, names = change["measure"], _side_names(findings, change)
    values = findings.replicates_of(change)
    is_score = measure in TISSUE_SCORES
    if is_score and findings.graded is not None:
        cells = cells_of(findings.graded, change, findings.control)
    else:
        cells = findings.cells_of(change)

    def both(tables: tuple[pd.DataFrame, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
        sides = zip(names, tables, strict=True)
        joined = pd.concat(side.assign(group=group) for group, side in sides)
        joined["replicate"] = _replicate_names(joined)
        return joined[["group", "replicate", *columns]].rename(columns={measure: "value"})

    q = f"q = {chance(change['q'])}" if pd.notna(change["q"]) else ""
    points = "image" if is_score else run.unit
    small, large = both(cells, [measure, "row", "frame", "cell"]), both(values, ["value"])
    plot = superplot(
        name, small, large, measure_name(measure, findings.unit), points, "replicate", q
    )
    is_plain = change["kind"] == SCORES or measure_of(measure).is_skewed
    winsorised = " The means are winsorised at the outer tenths, as they were tested."
    return plot if is_plain else replace(plot, caption=plot.caption + winsorised)


def _doses(findings: Findings, change: Record, name: tuple[str, ...]) -> Iterator[Plot]:
    curves = findings.curves_of(change)
    for curve in curves[curves["measure"] == change["measure"]].to_dict("records"):
        series = dose_series(findings.replicates, {**curve, "dose": 0.0}, findings.control)
        if series["dose"].nunique() > 2 and (series["dose"] >= 0).all():
            table = series[["condition", "plate", "replicate", "dose", "value"]]
            unit = findings.dose_unit(change["condition"])
            yield dose_plot(
                name, table, curve, measure_name(change["measure"], findings.unit), unit
            )


def _course(findings: Findings, change: Record, name: tuple[str, ...]) -> Iterator[Plot]:
    courses = findings.courses.rename(columns={"mean": "value"})
    courses = courses[
        (courses["protein"] == change["protein"])
        & (courses["measure"] == change["measure"])
        & courses["condition"].isin([change["condition"], findings.control])
    ]
    if (courses["condition"] != change["condition"]).all():
        return
    groups = [
        ", ".join(filter(None, [each["condition"], findings.level(each | {"time": float("nan")})]))
        for each in courses[["condition", "dose"]].to_dict("records")
    ]
    table = courses.assign(group=groups)[
        ["group", "time", "value", "ci_low", "ci_high", "n_replicates"]
    ]
    label = measure_name(change["measure"], findings.unit)
    caption = f"{label} over time: the mean of the replicates, with any 95% band."
    yield course_plot(name, table, label, findings.time_label, caption, findings.control)


def _tracks(findings: Findings, change: Record, name: tuple[str, ...]) -> Iterator[Plot]:
    """Of the treated films, their baseline included."""
    cells, measure = findings.cells, change["measure"]
    treated = findings.cells_of(change)[1]
    own = cells[cells["row"].isin(treated["row"])]
    yield from track_plots(
        name, own, measure, measure_name(measure, findings.unit), findings.time_label
    )


def screen_figures(findings: Findings) -> Iterator[Plot]:
    changes = findings.changes[findings.changes["p"].notna()]
    for kind, (label, caption) in VOLCANOES.items():
        own = changes[changes["kind"] == kind]
        labels = [
            pair_name(each) + f"\n{each['measure'].removeprefix(SCORE_PREFIX)}" * (kind == SCORES)
            for each in own.to_dict("records")
        ]
        if len(own[CANDIDATE].drop_duplicates()) >= LEAST_SCREEN:
            table = own[[*CANDIDATE, "measure", "effect", "p", "q", "moved"]].assign(label=labels)
            yield volcano(kind, table, label, caption)


def _stayed(findings: Findings) -> pd.Series:
    """Which cells are of a replicate that took no part in a move."""
    cells, keys = findings.cells, [*CANDIDATE, "dose", *REPLICATE]
    found = []
    for move in findings.moves[findings.moves["moved"]].to_dict("records"):
        change = evidence(findings, move)[0]
        for replicate in unmoved_replicates(findings, change).to_dict("records"):
            found.append(tuple({**change, **replicate}[key] for key in keys))
    return pd.Series(cells.set_index(keys).index.isin(found), cells.index)


def plate_figures(findings: Findings) -> Iterator[Plot]:
    """Each well's nuclear ratio, less that of all its protein's controls."""
    cells, levels = findings.cells, findings.levels
    if not cells[RATIO].count():
        return iter(())
    is_control = cells["condition"] == findings.control
    usual = cells[RATIO].where(is_control).groupby(cells["protein"]).transform("mean")
    # Of a series that moved, only the doses and times that moved by themselves are marked.
    moved = levels.merge(findings.moves.loc[findings.moves["moved"], [*CANDIDATE, "measure"]])
    n_levels = moved.groupby(CANDIDATE)["p"].transform("size")
    hits = moved[moved["p"] * n_levels <= 0.05].set_index(LEVEL).index
    is_hit = cells.set_index(LEVEL).index.isin(hits)
    is_followed = cells.groupby(["plate", "well"])["time"].transform("nunique") > 1
    as_whole = cells[LEVEL].assign(time=WHOLE_COURSE).set_index(LEVEL).index.isin(hits)
    cells = cells.assign(
        value=cells[RATIO] - usual,
        control=is_control,
        hit=(is_hit | (is_followed & as_whole)) & ~_stayed(findings),
    )
    how = {"value": "mean", "control": "all", "hit": "any"}
    wells = cells.groupby(["protein", "plate", "well"]).agg(how)
    caption = (
        "Each well's nuclear ratio, less the mean of its protein's controls. "
        "Rings are controls, and yellow dots moved."
    )
    return plate_maps(wells.reset_index(), RATIO, "log2 ratio less control", caption)
