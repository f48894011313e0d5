"""The default recipe trained on a few images of each location."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import measured
from protloc.core.locations import UNKNOWN
from protloc.workflows.dataset import Dataset
from protloc.workflows.recipe import load_recipe
from protloc.workflows.validation import call_rows

SIZES = (1, 2, 5, 10, 20)
DRAWS = 20


def _draws(dataset: Dataset, size: int) -> pd.DataFrame:
    """For each draw, the means over classes of: right, confidence, and called unknown."""
    examples, row_of_line = dataset.examples()
    locations = dataset.sheet.table["location"].iloc[np.unique(row_of_line)]
    found = []
    for seed in range(DRAWS):
        taught = locations.groupby(locations).sample(size, random_state=seed).index
        classifier = load_recipe().classifier().fit(examples.take(np.isin(row_of_line, taught)))
        truth = locations.drop(taught)
        calls = call_rows(dataset, truth.index.to_numpy(), classifier)
        table = pd.DataFrame([calls[row].image for row in truth.index], truth.index)
        table = table.assign(right=table["best_guess"] == truth, new=table["predicted"] == UNKNOWN)
        found.append(table[["right", "confidence", "new"]].groupby(truth).mean().mean())
    return pd.DataFrame(found)


def run(data: Path) -> str:
    dataset = measured(data / "hpa-cells")
    lines = [
        "| Images a class | Balanced accuracy (standard deviation) | Mean confidence "
        "| Called `unknown` |",
        "|---|---|---|---|",
    ]
    for size in SIZES:
        draws = _draws(dataset, size)
        right, confidence, unknown = draws.mean()
        lines.append(
            f"| {size} | {right:.3f} ({draws['right'].std():.3f}) "
            f"| {confidence:.3f} | {unknown:.3f} |"
        )
    method = (
        f"`hpa-cells`, one cell an image. Means over {DRAWS} random draws, each tested on all "
        "other images; accuracy is that of `best_guess`."
    )
    return "\n".join([*lines, "", method])
