"""What `evaluate` found, as sentences for the report and the terminal alike."""

from collections.abc import Mapping
from typing import Any

from protloc.report.wording import counted, percent


def evaluate_summary(metrics: Mapping[str, Any]) -> tuple[str, ...]:
    low, high = metrics["intervals"]["accuracy"]
    held_out = {"protein": "whole proteins", "group": "whole groups", "image": "images"}
    sentences = [
        f"{metrics['accuracy']:.1%} of {counted(metrics['n_images'], 'image')} were placed "
        f"correctly (95% interval {low:.1%} to {high:.1%}), "
        f"with {held_out[metrics['split']]} held out."
    ]
    if "per_image" in metrics:
        sentences.append(
            f"With other images of the same protein in training it is "
            f"{metrics['per_image']['accuracy']:.1%}; only the first figure holds for new proteins."
        )
    for line in metrics.get("recipes", ()):
        sentences.append(f"Recipe {line['recipe']}: {line['accuracy']:.1%}")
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
