"""The feature set `embedding` against a plain float32 loop over the same network."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from protloc.core.cells import Crop
from protloc.core.table import FeatureTable
from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import Validation, cross_validate
from protloc.io.inputs import open_input
from protloc.learning.fusion import EMBEDDING
from protloc.model.parts import feature_set
from protloc.model.recipe import load_recipe
from protloc.neural.embedding import CellImage
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.rows import segment_row
from protloc.pipeline.settings import Settings

#: Cells that fill most of their square, which is the worst case; and whole fields.
SETS = ("hela", "randtag")


def _ours(crops: list[Crop]) -> FeatureTable:
    return feature_set("embedding").measure(crops, ("protein",))


@torch.inference_mode()
def plain_embedding(crops: list[Crop]) -> FeatureTable:
    """timm's forward pass, a picture at a time: all patches, all blocks, the class token."""
    features = feature_set("embedding")
    values = torch.cat([features.model(features.colours([CellImage.of(crop)])) for crop in crops])
    return FeatureTable(tuple(f"{EMBEDDING}{i}" for i in range(values.shape[1])), values.numpy())


def _timed(embed: Callable, crops: list[Crop]) -> tuple[FeatureTable, float]:
    start = time.process_time()
    return embed(crops), time.process_time() - start


def _validated(dataset: Dataset, tables: list[FeatureTable]) -> Validation:
    rows = [
        replace(row, features=FeatureTable.join([row.features, table]))
        for row, table in zip(dataset.rows, tables, strict=True)
    ]
    return cross_validate(replace(dataset, rows=rows), load_recipe("deep"), main_split(dataset, 0))


def line(folder: Path) -> str:
    settings = Settings.of({})
    sheet = open_input(folder / "sheet.csv", settings.read)
    dataset = Dataset.measure(sheet, replace(load_recipe(), copies=()), settings)
    feature_set("embedding").names(("protein",))  # Loading the network is not timed.
    fields = (next(segment_row(row, dataset.plan)).crops for row in sheet.rows())
    timed = [[_timed(embed, crops) for embed in (plain_embedding, _ours)] for crops in fields]
    plain_ms, our_ms = 1000 * np.mean([[seconds for _, seconds in each] for each in timed], axis=0)
    plain, ours = (_validated(dataset, [each[i][0] for each in timed]) for i in (0, 1))
    same = (plain.matrices()[1] == ours.matrices()[1]).all(axis=1)
    return (
        f"| `{folder.name}` | {plain_ms:.0f} | {our_ms:.0f} | {plain_ms / our_ms:.2f} "
        f"| {same.sum()} of {len(same)} "
        f"| {plain.correct().mean():.3f} | {ours.correct().mean():.3f} |"
    )


def run(data: Path) -> str:
    torch.set_num_threads(1)
    return "\n".join(
        [
            "| Set | Plain loop, ms an image | `embedding`, ms | Times as fast | Same calls "
            "| Accuracy, plain | Accuracy, `embedding` |",
            "|---|---|---|---|---|---|---|",
            *(line(data / name) for name in SETS),
            "",
            "CPU time on one thread, with DINOv2-small and the same pictures. The plain loop runs "
            "every patch through all twelve blocks; `embedding` runs the cell's patches through "
            "eight. Their values therefore differ, and the calls are those of the `deep` recipe "
            "trained on each, on the sheet's folds.",
        ]
    )
