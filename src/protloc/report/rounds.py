"""How semi-supervised training went, round by round (Xu et al. 2015, Figure 2)."""

import base64
from pathlib import Path

import pandas as pd

from protloc.core.files import atomic_path
from protloc.learning.base import Learner
from protloc.learning.semi_supervised import SemiSupervised
from protloc.report.plots import drawing

CAPTION = (
    "Semi-supervised training: the share of each pool of candidates taken so far, and each round's "
    "effect on the scores. A pool is left when the effect falls below the dotted line. "
    "With several wavelets, each has its own line."
)
MODES = {
    1: ("one classifier", "#0072b2"),
    2: ("two classifiers", "#e69f00"),
    3: ("three classifiers", "#009e73"),
}


def rounds_figure(learner: Learner) -> str:
    """For an `img` element; "" unless the learner went through candidates."""
    if not isinstance(learner, SemiSupervised) or not learner.rounds_:
        return ""
    pools = pd.DataFrame(learner.rounds_).groupby("pool", sort=False)
    with drawing(1.6 + 2.7 * len(pools), 4.4) as drawn:
        grid = drawn.figure.subplots(2, len(pools), sharex="col", sharey="row", squeeze=False)
        lines = {}
        for (taken, effect), (name, pool) in zip(grid.T, pools, strict=True):
            size = pool["candidates"].iloc[0]
            for _, own in pool.groupby(["mode", "wavelet"]):
                label, colour = MODES[own["mode"].iloc[0]]
                style = {"color": colour, "marker": "o", "markersize": 3, "lw": 1, "alpha": 0.7}
                steps = range(len(own) + 1)
                (lines[label],) = taken.plot(steps, [0, *own["added"].cumsum() / size], **style)
                effect.plot(steps[1:], own["effect"], **style)
            taken.set(title=f"{name}: {size} candidates", ylim=(0, 1.03))
            effect.axhline(learner.stop_below, color="black", linestyle=":", linewidth=1)
            effect.set_yscale("symlog", linthresh=learner.stop_below)
            effect.set_xlabel("round")
            effect.xaxis.get_major_locator().set_params(integer=True)
        grid[0, 0].set_ylabel("share taken")
        grid[1, 0].set(ylabel="effect", ylim=(0, None))
        grid[1, 0].yaxis.set_major_formatter("{x:g}")
        drawn.figure.legend(lines.values(), lines, loc="outside lower center", ncols=3, fontsize=8)
    return drawn.uri


def write_rounds(learner: Learner, model: Path) -> Path | None:
    """Write the figure beside the model file, if there is one to draw."""
    if not (uri := rounds_figure(learner)):
        return None
    path = model.with_name(f"{model.name}.rounds.svg")
    with atomic_path(path) as partial:
        partial.write_bytes(base64.b64decode(uri.partition(",")[2]))
    return path
