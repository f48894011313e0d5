"""A default model trained on clean images, tested on altered ones."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage

from benchmarks.accuracy import measured
from protloc.core.field import Field
from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import call_rows
from protloc.io.fields import read_fields
from protloc.io.tables import write_csv
from protloc.learning.classifier import Classifier
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.segmented import Segmented

Change = Callable[[Field, np.random.Generator], Field]


def _each_channel(field: Field, change: Callable[[np.ndarray], np.ndarray]) -> Field:
    channels = {role: change(image).astype(np.float32) for role, image in field.channels.items()}
    return replace(field, channels=channels)


def _magnified(field: Field, factor: float) -> Field:
    def zoom(image: np.ndarray, method: int) -> np.ndarray:
        return cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)

    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return replace(
        _each_channel(field, lambda image: zoom(image, method)),
        mask=None if field.mask is None else zoom(field.mask, cv2.INTER_NEAREST),
        pixel_size_um=field.pixel_size_um and field.pixel_size_um / factor,
    )


def _noisy(field: Field, rng: np.random.Generator) -> Field:
    def change(image: np.ndarray) -> np.ndarray:
        return image + rng.normal(0, 0.05 * np.ptp(np.percentile(image, [0.1, 99.9])), image.shape)

    return _each_channel(field, change)


def _unevenly_lit(field: Field, rng: np.random.Generator) -> Field:
    angle, (y, x) = rng.uniform(0, 2 * np.pi), np.indices(field.shape)
    slope = np.cos(angle) * x + np.sin(angle) * y
    return _each_channel(
        field, lambda image: image * (1 - 0.4 * (slope - slope.min()) / np.ptp(slope))
    )


def _misplaced(field: Field, rng: np.random.Generator) -> Field:
    cells, offset = Segmented(field, None).cells, rng.choice([-3, 3], 2)
    labels, nuclei = (
        None if each is None else ndimage.shift(each, offset, order=0)
        for each in (cells.labels, cells.nuclei)
    )
    return replace(field, mask=labels, nucleus_mask=nuclei)


def _turned(field: Field, rng: np.random.Generator) -> Field:
    mask = None if field.mask is None else np.rot90(field.mask)
    return replace(_each_channel(field, np.rot90), mask=mask)


CHANGES: dict[str, Change] = {
    "Half the magnification": lambda field, rng: _magnified(field, 0.5),
    "Double the magnification": lambda field, rng: _magnified(field, 2),
    "Noise of 5% of the range": _noisy,
    "Blur of 1 pixel": lambda field, rng: _each_channel(
        field, lambda a: ndimage.gaussian_filter(a, 1)
    ),
    "Light falling by 40% across the image": _unevenly_lit,
    "Masks off by 3 pixels in x and y": _misplaced,
    "A quarter turn": _turned,
}


def altered(dataset: Dataset, change: Change) -> Dataset:
    """The images changed, saved, and then read, segmented and measured like any others."""
    rng, lines = np.random.default_rng(0), []
    with TemporaryDirectory() as name:
        for row in dataset.sheet.rows():
            field = change(next(read_fields(row, dataset.plan.read)), rng)
            images = {f"{role}_image": image for role, image in field.channels.items()}
            lines.append({"pixel_size_um": field.pixel_size_um})
            for column, image in (
                images | {"mask": field.mask, "nucleus_mask": field.nucleus_mask}
            ).items():
                if image is not None:
                    lines[-1][column] = f"{row.number}_{column}.tif"
                    tifffile.imwrite(Path(name) / lines[-1][column], image)
        table = pd.DataFrame(lines).assign(location=dataset.sheet.table["location"])
        write_csv(table, Path(name) / "sheet.csv")
        return measured(Path(name), dataset.imaging)


def fold_models(dataset: Dataset) -> list[tuple[np.ndarray, Classifier]]:
    """Each fold's rows, with a classifier trained on the others."""
    (examples, rows), folds = dataset.examples(), main_split(dataset, 0).folds
    return [
        (
            np.flatnonzero(folds == fold),
            load_recipe().classifier().fit(examples.take(folds[rows] != fold)),
        )
        for fold in np.unique(folds)
    ]


def scores(dataset: Dataset, models: list[tuple[np.ndarray, Classifier]]) -> tuple[float, float]:
    """The shares of all images whose `best_guess` is right, and that are called unknown."""
    truth, right, unknown = dataset.sheet.table["location"], 0, 0
    for rows, classifier in models:
        for row, call in call_rows(dataset, rows, classifier).items():
            right += call.image.get("best_guess") == truth[row]
            unknown += call.image.get("predicted") == "unknown"
    return right / len(truth), unknown / len(truth)


def _column(dataset: Dataset) -> list[str]:
    models = fold_models(dataset)
    clean, unknown = scores(dataset, models)
    found = [scores(altered(dataset, change), models) for change in CHANGES.values()]
    return [
        f"{clean:.3f}; {unknown:.0%}",
        *(f"{right:.3f} ({100 * (right - clean):+.1f}); {share:.0%}" for right, share in found),
    ]


def run(data: Path) -> str:
    columns = [_column(measured(data / name)) for name in ("hpa-cells", "hela")]
    return "\n".join(
        [
            "| Test images | `hpa-cells` | `hela` |",
            "|---|---|---|",
            *(
                f"| {' | '.join(line)} |"
                for line in zip(["Unchanged", *CHANGES], *columns, strict=True)
            ),
            "",
            "Accuracy of `best_guess` (change in points); share called `unknown`. Models are "
            "trained on the clean images of the other folds. The changes are simulated, on every "
            "channel, before segmentation. An image in which no cell is found counts as wrong.",
        ]
    )
