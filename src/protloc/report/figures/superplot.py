"""Cells coloured by replicate, under the replicates' means (Lord et al. 2020)."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from protloc.core.colours import PALETTE
from protloc.report.figures.files import SIZE, Plot, short
from protloc.report.plots import drawing

#: More cells of one group only blacken the figure.
MOST_CELLS = 1000
#: With more dots than this, the dots alone are stored as pixels, or an editor would crawl.
MOST_VECTORS = 1200
_WIDTH = 0.36


def superplot(
    name: tuple[str, ...],
    cells: pd.DataFrame,
    means: pd.DataFrame,
    label: str,
    small: str,
    unit: str,
    remark: str = "",
) -> Plot:
    """Both tables have `group`, `replicate` and `value`.

    `small` and `unit` say what a small and a large dot are. `remark` stands over a bracket.
    """
    cells, means = (table.dropna(subset="value") for table in (cells, means))
    groups = list(means["group"].unique())
    # Where each mean is of one value, the small dots would only repeat the large ones.
    cells = cells[cells["group"].isin(groups) & (len(cells) > len(means))]
    is_sampled = bool((cells["group"].value_counts() > MOST_CELLS).any())
    cells = cells.sample(frac=1, random_state=0).groupby("group").head(MOST_CELLS)
    # A name that recurs keeps its colour, so that pairs can be seen.
    numbers = pd.Index(means["replicate"].unique())
    with drawing(
        max(SIZE[0], 0.9 + 0.45 * len(groups)), SIZE[1] + 0.7 * (len(groups) > 3)
    ) as drawn:
        axes = drawn.figure.subplots()
        for place, group in enumerate(groups):
            own, centres = (table[table["group"] == group] for table in (cells, means))
            axes.scatter(
                place + _swarm(own["value"].to_numpy(float)),
                own["value"],
                float(np.clip(900 / max(len(own), 1), 4, 14)),
                _colours(numbers, own),
                alpha=0.45,
                linewidths=0,
                rasterized=len(cells) > MOST_VECTORS,
            )
            offsets = np.linspace(-1, 1, len(centres) + 2)[1:-1] * min(0.1 * len(centres), _WIDTH)
            axes.hlines(centres["value"].mean(), place - _WIDTH, place + _WIDTH, "black", lw=1)
            colours = _colours(numbers, centres)
            size = 42 if len(centres) <= 12 else 20
            axes.scatter(place + offsets, centres["value"], size, colours, ec="k", lw=0.8, zorder=3)
        _name_groups(axes, groups)
        axes.set_ylabel(short(label, 36))
        if remark:
            _bracket(axes, remark)
    table = pd.concat([means.assign(point=f"{unit} mean"), cells.sort_index().assign(point=small)])
    caption = (
        f"{label}. Small dots are {small}s, coloured by {unit}; large dots are the means of the "
        f"{unit}s, and the line is their mean."
    )
    caption = caption if len(cells) else f"{label}. A dot is one {unit}, and the line their mean."
    caption += f" Up to {MOST_CELLS:,} random {small}s of a group are drawn." * is_sampled
    return Plot((*name, "cells"), caption, drawn.svg, table.convert_dtypes(), len(groups) > 7)


def _colours(numbers: pd.Index, table: pd.DataFrame) -> np.ndarray:
    return to_rgba_array(PALETTE)[numbers.get_indexer(pd.Index(table["replicate"])) % len(PALETTE)]


def _swarm(values: np.ndarray) -> np.ndarray:
    """Sideways offsets that are as wide as the values are dense."""
    if not len(values):
        return values
    counts, edges = np.histogram(values, int(np.clip(len(values) ** 0.5, 3, 20)))
    density = np.interp(values, (edges[1:] + edges[:-1]) / 2, counts / counts.max())
    return _WIDTH * density * np.random.default_rng(0).uniform(-1, 1, len(values))


def _name_groups(axes: Axes, groups: Sequence[str]) -> None:
    if len(groups) > 3:
        names = [short(group, 28) for group in groups]
        axes.set_xticks(range(len(groups)), names, rotation=40, ha="right", rotation_mode="anchor")
    else:
        names = [fill(short(group, 44), 34 // len(groups)) for group in groups]
        axes.set_xticks(range(len(groups)), names)
    axes.set_xlim(-0.6, len(groups) - 0.4)


def _bracket(axes: Axes, remark: str) -> None:
    low, high = axes.get_ylim()
    step = 0.025 * (high - low)
    axes.plot([0, 0, 1, 1], high + step * np.array([0, 1, 1, 0]), "black", linewidth=0.8)
    axes.text(0.5, high + 1.5 * step, remark, ha="center", va="bottom", size=9)
    axes.set_ylim(low, high + 5 * step)
