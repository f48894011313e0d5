"""The report of `evaluate`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from protloc.learning.base import Learner
from protloc.report import evaluate_plots, rounds
from protloc.report.evaluate_wording import evaluate_summary, shortcut_warning
from protloc.report.galleries import from_many_images, outlined_fields, spread, with_portraits
from protloc.report.page import Run, write_page

MAX_MISTAKES = 24
MAX_CLASSES = 20
EXAMPLES = 6


def write_evaluate_report(
    run: Run,
    metrics: dict[str, Any],
    images: pd.DataFrame,
    cells: pd.DataFrame,
    learner: Learner,
    attention: Sequence[dict[str, Any]] = (),
) -> None:
    scored = images[images["correct"].notna()].set_index("row")
    # One cell stands for each image: one that agrees with the image's call, and the surest such.
    shown = cells[cells["best_guess"] == cells["row"].map(scored["best_guess"])]
    shown = shown.sort_values(["counted", "confidence"], ascending=False, kind="stable")
    shown = shown.drop_duplicates("row").assign(location=lambda t: t["row"].map(scored["location"]))
    right = shown["row"].map(scored["correct"]).astype(bool)
    classes = shown[right].groupby("best_guess")
    examples = {name: spread(own, EXAMPLES) for name, own in list(classes)[:MAX_CLASSES]}
    mistakes, *drawn = with_portraits(
        run, from_many_images(shown[~right], MAX_MISTAKES), *examples.values()
    )
    write_page(
        "evaluate.html",
        run,
        images,
        metrics=metrics,
        summary=evaluate_summary(metrics),
        alarms=shortcut_warning(metrics),
        plots=_plots(metrics),
        rounds={rounds.CAPTION: rounds.rounds_figure(learner)},
        n_mistakes=int((~scored["correct"]).sum()),
        mistakes=mistakes,
        attention=attention,
        examples=dict(zip(examples, drawn, strict=True)),
        fields=outlined_fields(run, cells, {}),
    )


def _plots(metrics: dict[str, Any]) -> dict[str, str]:
    plots = {}
    if "novelty" in metrics:
        plots["flagged"] = evaluate_plots.flagged_fractions(metrics["novelty"])
        plots["learned"] = evaluate_plots.accuracy_after_learning(metrics["novelty"])
    if "learning_curves" in metrics:
        plots["curves"] = evaluate_plots.learning_curves(metrics["learning_curves"])
    return plots
