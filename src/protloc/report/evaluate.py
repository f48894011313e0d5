"""The report of `evaluate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from protloc.core.records import evenly_spaced
from protloc.core.text import count_of, percent
from protloc.learning.base import Learner
from protloc.report import evaluate_plots, rounds
from protloc.report.galleries import from_many_images, outlined_fields, with_thumbnails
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
    examples = {name: evenly_spaced(own, EXAMPLES) for name, own in list(classes)[:MAX_CLASSES]}
    mistakes, *drawn = with_thumbnails(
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


def evaluate_summary(metrics: Mapping[str, Any]) -> tuple[str, ...]:
    low, high = metrics["intervals"]["accuracy"]
    held_out = {"protein": "whole proteins", "group": "whole groups", "image": "images"}
    sentences = [
        f"{metrics['accuracy']:.1%} of {count_of(metrics['n_images'], 'image')} were placed "
        f"correctly (95% interval {low:.1%} to {high:.1%}), "
        f"with {held_out[metrics['split']]} held out."
    ]
    if "per_image" in metrics:
        sentences.append(
            f"With other images of the same protein in training it is "
            f"{metrics['per_image']['accuracy']:.1%}; only the first figure holds for new proteins."
        )
    for record in metrics.get("recipes", ()):
        sentences.append(f"Recipe {record['recipe']}: {record['accuracy']:.1%}")
    if "novelty" in metrics:
        mean = metrics["novelty"]["mean"]
        sentences.append(
            f"With a location left out of training, {percent(mean['new_flagged'])} of its images "
            f"were called unknown, and {percent(mean['known_flagged'])} of the others."
        )
    return tuple(sentences)


def shortcut_warning(metrics: Mapping[str, Any]) -> tuple[str, ...]:
    shortcut = metrics["shortcut"]
    if not shortcut["suspected"]:
        return ()
    return (
        f"The background alone predicts the class for {percent(shortcut['accuracy'])} of the "
        f"images, where always naming the commonest class gives "
        f"{percent(shortcut['commonest_class'])}. The classes differ in how they were imaged, not "
        "only in pattern, so the score may not hold for new images. Image all classes side by "
        "side, with the same settings.",
    )
