"""Histograms as SVG. Matplotlib would add a second to the shortest run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from protloc.io.rendering import data_uri
from protloc.report.page import templates

#: Of the plotting area, in SVG units.
WIDTH, HEIGHT = 290, 190


def ticks(low: float, high: float, least_step: float = 0) -> np.ndarray:
    """Up to six round values in the range: multiples of 1, 2 or 5 times a power of ten."""
    rough = max((high - low) / 5, least_step)
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)


def histogram(
    cells: pd.DataFrame,
    column: str,
    label: str,
    colours: Mapping[str, str],
    line: float | None = None,
) -> str:
    """A column's distribution, stacked by `predicted`; "" if it has no values."""
    cells = cells[np.isfinite(cells[column].astype(float))]
    if cells.empty:
        return ""
    edges = np.histogram_bin_edges(cells[column], bins=int(np.clip(2 * len(cells) ** 0.5, 8, 40)))
    by_call = cells.groupby("predicted")[column]
    counts = np.array([np.histogram(own, edges)[0] for _, own in by_call])
    lines = [] if line is None else [line]
    low, high, most = min([edges[0], *lines]), max([edges[-1], *lines]), counts.sum(axis=0).max()
    across, up = WIDTH / (high - low), HEIGHT / most
    bars = [
        (colours.get(call, "#3d8fd1"), (edge - low) * across, HEIGHT - top * up, count * up)
        for call, own, tops in zip(by_call.groups, counts, counts.cumsum(axis=0), strict=True)
        for edge, count, top in zip(edges, own, tops, strict=False)
        if count
    ]
    svg = (
        templates()
        .get_template("histogram.svg")
        .render(
            width=WIDTH,
            height=HEIGHT,
            label=label,
            bars=bars,
            bar_width=(edges[1] - edges[0]) * across,
            lines=[(value - low) * across for value in lines],
            x_ticks={f"{value:,.7g}": (value - low) * across for value in ticks(low, high)},
            y_ticks={f"{value:,.0f}": HEIGHT - value * up for value in ticks(0, most, 1)},
        )
    )
    return data_uri(svg.encode(), "image/svg+xml")
