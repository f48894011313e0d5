"""The plots of `compare`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from protloc.comparison.findings import Findings, Record
from protloc.core.colours import PALETTE
from protloc.io.sheets.wells import PLATE_ROWS, well_name
from protloc.report.compare_wording import measure_name, pair_name
from protloc.report.plots import drawing
from protloc.stats.changes import RATIO, SCORE_PREFIX, SCORES
from protloc.stats.comparisons import cells_of
from protloc.stats.dose import response
from protloc.stats.replicates import WHOLE_COURSE
from protloc.stats.series import dose_series

CONTROL, TREATED = "#6b7280", "#d55e00"
_SIZE = 3.7, 2.8
_LABELLED_HITS = 5
# Rows and columns of 24- to 1536-well plates.
_PLATES = ((4, 6), (8, 12), (16, 24), (32, 48))


def _short(text: str, most: int = 24) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def volcano(changes: pd.DataFrame, label: str) -> str:
    changes = changes[changes["p"].notna()]
    if changes.empty:
        return ""
    changes = changes.assign(height=-np.log10(changes["p"].clip(lower=1e-30)))
    with drawing(*_SIZE) as drawn:
        axes = drawn.figure.subplots()
        colours = np.where(changes["moved"], TREATED, CONTROL)
        axes.scatter(
            changes["effect"],
            changes["height"],
            18,
            colours,
            alpha=0.8,
            linewidths=0,
            rasterized=len(changes) > 2000,
        )
        axes.axvline(0, color=CONTROL, linewidth=0.5)
        top = max(1.2 * changes["height"].max(), 2)
        axes.set(xlabel=label, ylabel="-log10 p", ylim=(-0.03 * top, top))
        axes.margins(x=0.15)
        taken: list[float] = []
        lines = 2 if (changes["kind"] == SCORES).any() else 1
        for hit in changes[changes["moved"]].nlargest(_LABELLED_HITS, "height").to_dict("records"):
            if all(abs(hit["height"] - height) > 0.06 * lines * top for height in taken):
                taken.append(hit["height"])
                side = "right" if hit["effect"] > np.mean(axes.get_xlim()) else "left"
                place, name = (hit["effect"], hit["height"]), _short(pair_name(hit), 36)
                if hit["kind"] == SCORES:
                    name += "\n" + _short(hit["measure"].removeprefix(SCORE_PREFIX), 36)
                axes.annotate(name, place, (0, 4), textcoords="offset points", ha=side, size=8)
    return drawn.uri


def replicate_plot(findings: Findings, change: Record) -> str:
    """Each replicate's mean over the spread of its cells."""
    measure = change["measure"]
    values = findings.replicates[findings.replicates["measure"] == measure]
    values = values[(values["time"] == WHOLE_COURSE) == (change["time"] == WHOLE_COURSE)]
    sides = zip(
        cells_of(findings.cells, change, findings.control),
        cells_of(values, change, findings.control),
        (CONTROL, TREATED),
        strict=True,
    )
    with drawing(*_SIZE) as drawn:
        axes = drawn.figure.subplots()
        for place, (cells, replicates, colour) in enumerate(sides):
            if cells[measure].nunique() > 5:
                violin = axes.violinplot(
                    cells[measure].dropna(), [place], widths=0.7, showextrema=False
                )
                violin["bodies"][0].set(color=colour, alpha=0.2)  # type: ignore[index]
            offsets = np.linspace(-0.2, 0.2, len(replicates) + 2)[1:-1]
            axes.scatter(
                place + offsets, replicates["value"], 36, colour, edgecolors="white", zorder=3
            )
        axes.set_xticks(
            [0, 1],
            [_short(findings.control), _short(change["condition"] or findings.level(change))],
        )
        axes.set(ylabel=measure_name(measure), xlim=(-0.6, 1.6))
    return drawn.uri


def dose_plot(findings: Findings, curve: Record) -> str:
    """Replicates and the fitted curve on a log axis, with the control at its left end."""
    series = dose_series(findings.replicates, {**curve, "dose": 0.0}, findings.control)
    doses = series["dose"]
    if doses.nunique() < 3 or (doses < 0).any():
        return ""
    least = doses[doses > 0].min()
    with drawing(*_SIZE) as drawn:
        axes = drawn.figure.subplots()
        axes.scatter(
            doses.where(doses > 0, least / 10),
            series["value"],
            18,
            np.where(doses > 0, TREATED, CONTROL),
        )
        if pd.notna(curve["ec50"]):
            along = np.geomspace(least / 10, doses.max(), 100)
            share = response(along, curve["ec50"], curve["hill"])
            axes.plot(
                along,
                curve["bottom"] + (curve["top"] - curve["bottom"]) * share,
                color="black",
                linewidth=1,
            )
            axes.axvspan(
                curve["ec50_low"], curve["ec50_high"], color=TREATED, alpha=0.12, linewidth=0
            )
        axes.set(
            xscale="log",
            xlabel="dose",
            ylabel=measure_name(curve["measure"]),
            xlim=(least / 16, 1.6 * doses.max()),
        )
        ticks = np.unique(doses[doses > 0])
        ticks = ticks[:: -(-len(ticks) // 5)]
        axes.set_xticks([least / 10, *ticks], ["0", *(f"{tick:.3g}" for tick in ticks)])
        axes.minorticks_off()
    return drawn.uri


def course_plot(findings: Findings, change: Record) -> str:
    """The control's and each dose's mean over time, with 95% bands."""
    courses = findings.courses
    courses = courses[
        (courses["protein"] == change["protein"]) & (courses["measure"] == change["measure"])
    ]
    treated = courses[courses["condition"] == change["condition"]]
    if treated.empty:
        return ""
    with drawing(*_SIZE) as drawn:
        axes = drawn.figure.subplots()
        lines = {findings.control: (courses[courses["condition"] == findings.control], CONTROL)}
        for number, (dose, own) in enumerate(treated.groupby("dose")):
            name = f"dose {dose:g}" if treated["dose"].nunique() > 1 else change["condition"]
            lines[name] = own, PALETTE[(5 + number) % len(PALETTE)]
        drawn_lines = {
            name[:24]: _course(axes, *each) for name, each in lines.items() if len(each[0])
        }
        if len(drawn_lines) > 1:
            axes.legend(drawn_lines.values(), drawn_lines, fontsize=8)
        axes.set(xlabel=findings.time_label, ylabel=measure_name(change["measure"]))
    return drawn.uri


def _course(axes: Axes, course: pd.DataFrame, colour: str) -> Line2D:
    axes.fill_between(
        course["time"], course["ci_low"], course["ci_high"], color=colour, alpha=0.15, linewidth=0
    )
    return axes.plot(course["time"], course["mean"], ".-", color=colour)[0]


def plate_wells(findings: Findings) -> pd.DataFrame:
    """Each well's place, and its nuclear ratio less that of all its protein's controls."""
    cells = findings.cells
    is_control = cells["condition"] == findings.control
    usual = cells[RATIO].where(is_control).groupby(cells["protein"]).transform("mean")
    hits = findings.moves[findings.moves["moved"]].set_index(["protein", "condition"]).index
    cells = cells.assign(
        change=cells[RATIO] - usual,
        control=is_control,
        hit=cells.set_index(["protein", "condition"]).index.isin(hits),
    )
    wells = (
        cells.groupby(["plate", "well"])
        .agg(change=("change", "mean"), control=("control", "all"), hit=("hit", "any"))
        .reset_index()
    )
    wells = wells.assign(well=[well_name(text) for text in wells["well"]]).dropna()
    return wells.assign(
        row=[PLATE_ROWS.index(name[:-2]) for name in wells["well"]],
        column=[int(name[-2:]) - 1 for name in wells["well"]],
    )


def plate_map(wells: pd.DataFrame, limit: float) -> str:
    last = wells["row"].max(), wells["column"].max()
    height, width = next(size for size in _PLATES if np.less(last, size).all())
    grid = np.full((height, width), np.nan)
    grid[wells["row"], wells["column"]] = wells["change"]
    with drawing(4.6, 2.8) as drawn:
        axes = drawn.figure.subplots()
        axes.set_facecolor("#e4e7eb")
        colours = axes.imshow(grid, "RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
        drawn.figure.colorbar(colours, shrink=0.8, label="log2 ratio less control")
        for kind, face in (("control", "none"), ("hit", "#ffd400")):
            own = wells[wells[kind]]
            axes.scatter(
                own["column"],
                own["row"],
                (60 / height) ** 2 / (1 + 2 * (kind == "hit")),
                facecolors=face,
                edgecolors="black",
                linewidths=0.6,
            )
        step = -(-height // 8)
        rows, columns = range(0, height, step), range(0, width, step)
        axes.set_yticks(rows, PLATE_ROWS[:height:step])
        axes.set_xticks(columns, [str(column + 1) for column in columns])
        axes.tick_params(length=0, labelsize=8)
    return drawn.uri
