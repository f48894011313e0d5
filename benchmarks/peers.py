"""Other tools' features, on protloc's own cells, masks and folds."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import mahotas
import numpy as np
import pandas as pd
from cp_measure.bulk import get_core_measurements, get_correlation_measurements
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.accuracy import SETS, measured
from protloc.core.cells import Crop
from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import cross_validate
from protloc.io.fields import read_fields
from protloc.io.options import ReadOptions
from protloc.io.sheets.sheet import Sheet
from protloc.model.recipe import load_recipe
from protloc.pipeline.calls import counted_cells
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.rows import segment_row

FAMILIES = ("intensity", "texture", "granularity", "radial_distribution", "radial_zernikes")
CLASSIFIERS = (
    LogisticRegression(max_iter=2000),
    SVC(C=10),
    RandomForestClassifier(300, random_state=0),
)


def brightest(sheet: Sheet) -> float:
    fields = (field for row in sheet.rows() for field in read_fields(row, ReadOptions()))
    return max(float(image.max()) for field in fields for image in field.channels.values())


def scaled(crop: Crop, top: float) -> Crop:
    """The peers take channels from 0 to 1, on one scale for a whole set."""
    channels = {role: np.clip(image / top, 0, 1) for role, image in crop.channels.items()}
    return replace(crop, channels=channels)


def cellprofiler(crop: Crop) -> dict[str, float]:
    """`FAMILIES` of the protein in each compartment, and its correlation with each reference."""
    core, pearson = get_core_measurements(), get_correlation_measurements()["pearson"]
    images, masks = dict(crop.channels), {"cell": crop.mask}
    protein = images.pop("protein")
    if crop.nucleus is not None:
        masks |= {"nucleus": crop.nucleus, "cytoplasm": crop.mask & ~crop.nucleus}
    labels = {part: mask.astype(np.int32) for part, mask in masks.items() if mask.any()}
    found = [(part, core[name](labels[part], protein)) for part in labels for name in FAMILIES]
    found += [(role, pearson(protein, image, labels["cell"])) for role, image in images.items()]
    return {f"{of} {name}": value[0] for of, each in found for name, value in each.items()}


def _mahotas(crop: Crop) -> dict[int, float]:
    grey = {role: np.uint8(255 * image * crop.mask) for role, image in crop.channels.items()}
    protein = grey["protein"]
    haralick = mahotas.features.haralick(protein // 4 + crop.mask, True, return_mean=True)
    values = [*haralick, *mahotas.features.pftas(protein)]
    if "nucleus" in grey:
        stained, dna = (
            cv2.threshold(grey[role], 0, 1, cv2.THRESH_OTSU)[1] > 0
            for role in ("protein", "nucleus")
        )
        both, light = stained & dna, max(protein.sum(), 1)
        values += [both.sum() / max(part.sum(), 1) for part in (stained, dna)]
        values.append(protein[dna].sum() / light)
    return dict(enumerate(values))


def _dinov2(crop: Crop) -> dict[int, float]:
    from benchmarks.embedding_speed import plain_embedding

    return dict(enumerate(plain_embedding([crop]).values[0]))


PEERS: dict[str, Callable[[Crop], dict]] = {
    "CellProfiler's features (cp_measure)": cellprofiler,
    "Haralick, threshold adjacency and DNA overlap (mahotas)": _mahotas,
    "DINOv2-small on the protein": _dinov2,
}


def _best_scores(dataset: Dataset, features: Callable[[Crop], dict]) -> tuple[float, float]:
    """An image is the mean of the cells that protloc counts, or of all if it counts none."""
    lines, top = {}, brightest(dataset.sheet)
    for row in dataset.sheet.rows():
        segmented = next(segment_row(row, dataset.plan))
        if segmented.crops:
            counted = counted_cells(segmented.measurements)
            chosen = np.flatnonzero(counted | ~counted.any())
            lines[row.number - 1] = pd.DataFrame(
                features(scaled(segmented.crops[i], top)) for i in chosen
            ).mean()
    X = pd.DataFrame(lines).T.replace([np.inf, -np.inf], np.nan)
    truth = dataset.sheet.table["location"].to_numpy(str)[X.index]
    folds = PredefinedSplit(main_split(dataset, 0).folds[X.index])
    scores = []
    for classifier in CLASSIFIERS:
        model = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), classifier)
        calls = cross_val_predict(model, X.to_numpy(), truth, cv=folds)
        scores.append((accuracy_score(truth, calls), f1_score(truth, calls, average="macro")))
    return max(scores)


def _column(dataset: Dataset) -> list[str]:
    own = cross_validate(dataset, load_recipe(), main_split(dataset, 0)).scores()
    scores = [(own["accuracy"], own["macro_f1"])]
    scores += [_best_scores(dataset, features) for features in PEERS.values()]
    return [f"{accuracy:.3f} / {f1:.3f}" for accuracy, f1 in scores]


def run(data: Path) -> str:
    columns = [_column(measured(data / name)) for name in SETS]
    lines = zip(["protloc, default recipe", *PEERS], *columns, strict=True)
    return "\n".join(
        [
            f"| Accuracy / macro-F1 | {' | '.join(f'`{name}`' for name in SETS)} |",
            "|---" * (len(SETS) + 1) + "|",
            *(f"| {' | '.join(line)} |" for line in lines),
            "",
            "The peers get protloc's outlines and background removal, and the same folds. Each has "
            "the best on the test folds of logistic regression, an RBF SVM and a random forest, "
            "none of them tuned. cp_measure takes intensity, texture, granularity, radial "
            "distribution and Zernike moments of the protein in cell, nucleus and cytoplasm, and "
            "Pearson's r with each other channel.",
        ]
    )
