"""The plots of `evaluate --novelty` and `evaluate --learning-curve`."""

from typing import Any

import numpy as np

from protloc.core.colours import call_colours
from protloc.report.plots import drawing


def flagged_fractions(novelty: dict[str, Any]) -> str:
    """New against known images flagged, as the threshold moves. Dots are the threshold in use."""
    colours = call_colours(novelty["by_class"])
    with drawing(5.2, 3.6) as drawn:
        axes = drawn.figure.subplots()
        curves = []
        for name, own in novelty["by_class"].items():
            curves += axes.plot(
                novelty["false_alarms"], own["new_flagged_by_false_alarms"], color=colours[name]
            )
            axes.plot(own["known_flagged"], own["new_flagged"], "o", color=colours[name])
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set(xlabel="share of known images flagged", ylabel="share of new images flagged")
        axes.legend(curves, list(colours), title="left out", fontsize=8, loc="lower right")
    return drawn.uri


def accuracy_after_learning(novelty: dict[str, Any]) -> str:
    bars = {
        "old_before": ("old, before", "#b9bec6"),
        "old_after": ("old, after", "#3d8fd1"),
        "new_after": ("new, after", "#e69f00"),
    }
    classes = novelty["by_class"]
    with drawing(5.2, 3.6) as drawn:
        axes, places = drawn.figure.subplots(), np.arange(len(classes))
        for offset, (key, (label, colour)) in enumerate(bars.items(), -1):
            axes.barh(
                places + 0.27 * offset,
                [own[key] for own in classes.values()],
                0.27,
                color=colour,
                label=label,
            )
        axes.set(xlabel="accuracy", xlim=(0, 1), yticks=places, yticklabels=list(classes))
        axes.invert_yaxis()
        drawn.figure.legend(loc="outside upper center", ncols=3)
    return drawn.uri


def learning_curves(curves: dict[str, list[dict[str, Any]]]) -> str:
    with drawing(5.2, 3.4) as drawn:
        axes, lines = drawn.figure.subplots(), []
        for colour, points in zip(call_colours(curves).values(), curves.values(), strict=True):
            shares = [point["share"] for point in points]
            low, high = np.transpose([point["intervals"]["accuracy"] for point in points])
            axes.fill_between(shares, low, high, color=colour, alpha=0.15, linewidth=0)
            lines += axes.plot(shares, [point["accuracy"] for point in points], "o-", color=colour)
        axes.set(xlabel="share of the images trained on", ylabel="accuracy", xlim=(0, 1))
        axes.legend(lines, list(curves), loc="lower right")
    return drawn.uri
