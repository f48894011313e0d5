"""Other tools' features, on protloc's own cells, masks and folds."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import mahotas
import numpy as np
import pandas as pd
from cp_measure.bulk import get_correlation_measurements
from cp_measure.featurizer import featurize, make_featurizer_config
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.accuracy import SETS, measured
from protloc.core.cells import Crop
from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import cross_validate
from protloc.io.fields import read_fields
from protloc.io.options import ReadOptions
from protloc.io.sheets.sheet import Sheet
from protloc.learning.examples import classes_in, label_matrix
from protloc.model.recipe import load_recipe
from protloc.pipeline.calls import counted_cells
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.rows import segment_row

FAMILIES = ("intensity", "texture", "granularity", "radial_distribution", "radial_zernikes")
#: What cp_measure takes unless it is told not to.
LEFT_OUT = (
    *("sizeshape", "zernike", "feret", "correlation_pearson", "correlation_costes"),
    *("correlation_manders_fold", "correlation_rwc", "correlation_overlap"),
)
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
    """`FAMILIES` of the protein in each compartment, and its correlation with each reference.

    This is cp_measure's fastest way: its Numba backend, with all compartments in one call and all
    references in another. It takes no batch of cells that differ in size.
    """
    images, masks = dict(crop.channels), {"cell": crop.mask}
    protein = images.pop("protein")
    if crop.nucleus is not None:
        masks |= {"nucleus": crop.nucleus, "cytoplasm": crop.mask & ~crop.nucleus}
    labels = np.array(list(masks.values()), np.int32)
    switches = dict.fromkeys(FAMILIES, True) | dict.fromkeys(LEFT_OUT, False)
    config = make_featurizer_config(["protein"], objects=list(masks), **switches)
    values, names, rows = featurize(protein[None, None], labels[None], config)
    found = {
        f"{part} {name}": value
        for (_, part, _), row in zip(rows, values.tolist(), strict=True)
        for name, value in zip(names, row, strict=True)
    }
    if count := len(images):
        pearson = get_correlation_measurements(sanitize=False)["pearson"]
        pairs = pearson([protein] * count, list(images.values()), [labels[0]] * count)
        for role, pair in zip(images, pairs, strict=True):
            found |= {f"{role} {name}": value[0] for name, value in pair.items()}
    return found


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


def dinov2(crop: Crop) -> dict[int, float]:
    from benchmarks.embedding_speed import plain_embedding

    return dict(enumerate(plain_embedding([crop]).values[0]))


PEERS: dict[str, Callable[[Crop], dict]] = {
    "CellProfiler's features (cp_measure)": cellprofiler,
    "Haralick, threshold adjacency and DNA overlap (mahotas)": _mahotas,
    "DINOv2-small on the protein": dinov2,
}


def _score(truth: np.ndarray, scores: np.ndarray, calls: np.ndarray) -> tuple[float, float]:
    """How often the top location is a true one, which is accuracy for single labels; macro-F1."""
    right = truth[np.arange(len(truth)), scores.argmax(axis=1)]
    return right.mean(), f1_score(truth, calls, average="macro", zero_division=0)


def _held_out(
    model: Pipeline, X: np.ndarray, truth: np.ndarray, folds: PredefinedSplit
) -> tuple[float, float]:
    """With several labels, each has a classifier. The call is the top one and all that say yes."""
    one_of = np.eye(truth.shape[1], dtype=bool)
    if truth.sum(axis=1).max() == 1:
        calls = one_of[cross_val_predict(model, X, truth.argmax(axis=1), cv=folds)]
        return _score(truth, calls, calls)
    scores = np.full(truth.shape, -np.inf)
    for train, test in folds.split():
        seen = np.flatnonzero(truth[train].any(axis=0))
        each = OneVsRestClassifier(model).fit(X[train], truth[np.ix_(train, seen)])
        if hasattr(model, "decision_function"):
            scores[np.ix_(test, seen)] = each.decision_function(X[test])
        else:
            scores[np.ix_(test, seen)] = each.predict_proba(X[test]) - 0.5
    return _score(truth, scores, (scores > 0) | one_of[scores.argmax(axis=1)])


def best_scores(dataset: Dataset, features: Callable[[Crop], dict]) -> tuple[float, float]:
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
    truth = label_matrix(dataset.labels, classes_in(dataset.labels))[X.index]
    folds = PredefinedSplit(main_split(dataset, 0).folds[X.index])
    scores = []
    for classifier in CLASSIFIERS:
        model = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), classifier)
        scores.append(_held_out(model, X.to_numpy(), truth, folds))
    return max(scores)


def _own_scores(dataset: Dataset) -> tuple[float, float]:
    validation = cross_validate(dataset, load_recipe(), main_split(dataset, 0))
    pooled = (validation.calls[row].pooled for row in validation.scored_rows())
    scores = [each.over(validation.classes).probability[0] for each in pooled]
    truth, calls = validation.matrices()
    return _score(truth, np.array(scores), calls)


def _column(dataset: Dataset) -> list[str]:
    scores = [_own_scores(dataset), *(best_scores(dataset, each) for each in PEERS.values())]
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
            "Pearson's r with each other channel. On `hpa-challenge`, whose fields have several "
            "labels, accuracy is how often the top location is one of them. There the peers have "
            "a classifier for each label.",
        ]
    )
