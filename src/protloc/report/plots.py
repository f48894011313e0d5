"""Matplotlib figures as SVG images inside a page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from protloc.io.rendering import data_uri

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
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
    #: Once the block that draws has ended.
    svg: bytes = b""

    @property
    def uri(self) -> str:
        """For an `img` element."""
        return data_uri(self.svg, "image/svg+xml")


@contextmanager
def drawing(width: float = 5.2, height: float = 3.0) -> Iterator[Drawing]:
    """A figure in the reports' style; sizes are in inches."""
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = Drawing(Figure((width, height), dpi=300, layout="constrained"))
        yield drawn
        svg, (axes, *others) = io.BytesIO(), drawn.figure.axes
        if not (others or drawn.figure.legends or axes.images):
            drawn.figure.set_layout_engine("tight", pad=0.3)  # One pass does for a plain plot.
        # `savefig` would draw it twice.
        FigureCanvasSVG(drawn.figure).print_svg(svg, metadata={"Date": None})
    drawn.svg = svg.getvalue()
