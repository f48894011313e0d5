"""Matplotlib figures as SVG images inside a page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from protloc.io.rendering import data_uri

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Users' names stay text: `$` starts no formula, and the browser finds fonts for any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "protloc",
}


@dataclass
class Drawing:
    figure: Figure
    #: For an `img` element, once the block that draws has ended.
    uri: str = ""


@contextmanager
def drawing(width: float = 5.2, height: float = 3.0) -> Iterator[Drawing]:
    """A figure in the reports' style; sizes are in inches."""
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = Drawing(Figure((width, height), layout="constrained"))
        yield drawn
        svg = io.BytesIO()
        drawn.figure.savefig(svg, format="svg", metadata={"Date": None})
    drawn.uri = data_uri(svg.getvalue(), "image/svg+xml")


def ratio_course(frames: pd.DataFrame, label: str, limits: tuple[float, float]) -> str:
    """One film's nuclear ratio, frame by frame, over the band between the `limits`."""
    with drawing(4.6, 2.6) as drawn:
        axes = drawn.figure.subplots()
        axes.axhspan(*limits, color="#eceff3")
        for _, own in frames.groupby("series"):
            axes.plot(own["frame"], own["nuclear_ratio"], ".-", color="#0b6aa2")
        axes.set(xlabel="frame", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return drawn.uri
