"""The default recipe trained on a few images of each location."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import measured
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset

SIZES = (1, 2, 5, 10, 20)
DRAWS = 20


def _draws(dataset: Dataset, size: int) -> pd.DataFrame:
    """For each draw, the means over classes of: right, confidence, and called unknown."""
    examples, rows = dataset.examples()
    truth = dataset.sheet.table["location"].iloc[rows]
    images = truth[~truth.index.duplicated()]
    found = []
    for seed in range(DRAWS):
        taught = np.isin(rows, images.groupby(images).sample(size, random_state=seed).index)
        calls = load_recipe().classifier().fit(examples.take(taught)).predict(examples.features)
        right = truth.to_numpy() == calls.best_guesses()
        table = pd.DataFrame({"right": right, "confidence": calls.confidence, "new": calls.unknown})
        tested = ~taught & ~examples.context.copies
        found.append(table[tested].groupby(truth.to_numpy()[tested]).mean().mean())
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
        f"`hpa-cells`, nearly always one cell an image. Means over {DRAWS} random draws, "
        "each tested on the cells of all other images; accuracy is that of `best_guess`."
    )
    return "\n".join([*lines, "", method])
