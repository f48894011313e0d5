"""What the model says of itself in reports."""

import pandas as pd

from training.starter.decoys import PREFIX
from training.starter.trial import Thresholds

#: Nuclei narrower than this, in pixels, count as low magnification.
SMALL = 25


def describe(calls: pd.DataFrame, thresholds: Thresholds, n_sources: int) -> tuple[str, ...]:
    """Its classes, credit and limits, with the figures of the held-out `calls`."""
    named = thresholds.named(calls)
    calls = calls.assign(hit=named & calls["right"], miss=named & ~calls["right"])
    stains, decoys, unseen = (calls[calls["kind"] == k] for k in ("stain", "decoy", "unseen"))
    hits = stains.groupby("label")["hit"].mean()
    by_class = ", ".join(f"{name.lower()} {share:.0%}" for name, share in hits.items())
    locations = sorted({name.lower() for name in calls["label"] if not name.startswith(PREFIX)})
    return (
        f"The starter model knows {len(locations)} locations: {', '.join(locations)}. It names one "
        "for each cell, from the protein and nucleus channels. It is meant to call any other "
        "pattern unknown, and a protein in two places gets one of them or unknown.",
        f"It was trained on simulated fields made of {n_sources} human cells from confocal images "
        "of the Human Protein Atlas (proteinatlas.org, CC BY-SA), cut out by the authors of DULoc, "
        "with their real stains and with drawn patterns.",
        f"In such fields, on cells held out of training, real stains were {_outcome(stains)}. "
        f"The right calls by location: {by_class}. Where nuclei were under {SMALL} pixels across, "
        f"they were {_outcome(stains[stains['scale'] < SMALL])}.",
        "Drawn patterns that are none of its locations, such as vesicles or actin fibres, were "
        f"wrongly given a location in {decoys['miss'].mean():.0%} of cells, and in "
        f"{unseen['miss'].mean():.0%} when that kind of pattern was left out of training.",
        "These figures flatter it: the held-out cells come from the same microscopes and perhaps "
        "the same proteins, they also set its thresholds, and cells that did not clearly show "
        "their label were left out. Check its calls against the pictures. For results to publish, "
        "teach it your own cells with `protloc review` or `protloc learn`.",
    )


def _outcome(calls: pd.DataFrame) -> str:
    right, wrong = calls["hit"].mean(), calls["miss"].mean()
    return f"called right in {right:.0%} of cells, wrong in {wrong:.0%} and unknown in the rest"
