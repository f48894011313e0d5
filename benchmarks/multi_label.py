"""Proteins in several places: the default recipe under the T, S and D criteria, and its shares."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from protloc.io.inputs import open_input
from protloc.io.tables import read_csv, write_csv
from protloc.workflows.dataset import Dataset
from protloc.workflows.folds import main_split
from protloc.workflows.recipe import load_recipe
from protloc.workflows.settings import Settings
from protloc.workflows.validation import Validation, cross_validate

METRICS = ("subset_accuracy", "label_set_accuracy", "recall", "precision", "average_label_accuracy")


def joined_sheet(data: Path, path: Path) -> Path:
    """Both sets in one sheet, without the ER channel, which the mixtures lack."""
    tables = []
    for name in ("hpa-cells", "hpa-mixtures"):
        table = read_csv(data / name / "sheet.csv").drop(columns="reference_image", errors="ignore")
        files = table.filter(like="_image")
        tables.append(table.assign(**(f"{data / name}/" + files)))
    write_csv(pd.concat(tables).fillna(""), path)
    return path


def share_correlations(validation: Validation) -> tuple[float, float, int]:
    """Pearson's r with the true fractions: of the two true locations, and of all locations."""
    true, estimated = [], []
    for row, call in zip(
        validation.dataset.sheet.table.itertuples(), validation.calls, strict=True
    ):
        if row.true_fractions and f"share_{validation.classes[0]}" in call.image:
            given = dict(zip(row.location.split(";"), row.true_fractions.split(";"), strict=True))
            true.append([float(given.get(name, 0)) for name in validation.classes])
            estimated.append([call.image[f"share_{name}"] for name in validation.classes])
    true, estimated = np.array(true), np.array(estimated)
    pairs = (true[true > 0], estimated[true > 0]), (true.ravel(), estimated.ravel())
    return *(np.corrcoef(*pair)[0, 1] for pair in pairs), len(true)


def run(data: Path) -> str:
    default, settings = load_recipe(), Settings.of({"jobs": 1})
    with TemporaryDirectory() as folder:
        sheet = open_input(joined_sheet(data, Path(folder) / "sheet.csv"), settings.read)
        dataset = Dataset.measure(sheet, default, settings)
    lines = [
        "| Learner | Rule | Subset accuracy | Label-set accuracy | Recall | Precision "
        "| Average label accuracy | Subset accuracy on mixtures |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for learner in ("default", "svm"):
        for rule in ("t-criterion", "s-criterion", "d-criterion"):
            recipe = replace(default, learner={"kind": learner}, rule={"kind": rule})
            validation = cross_validate(dataset, recipe, main_split(dataset, 0))
            metrics, (truth, guessed) = validation.metrics()["multilabel"], validation.matrices()
            mixed = (truth == guessed).all(axis=1)[truth.sum(axis=1) > 1].mean()
            figures = " | ".join(f"{x:.3f}" for x in (*(metrics[name] for name in METRICS), mixed))
            if recipe == default:
                chosen, per_label = validation, metrics["per_label"]
            mark = " (the default recipe)" if recipe == default else ""
            lines.append(f"| {learner} | {rule[0].upper()}{mark} | {figures} |")
    own, every, count = share_correlations(chosen)
    return "\n".join(
        [
            *lines,
            "",
            f"`hpa-cells` and `hpa-mixtures` together ({len(chosen.scored_rows())} images), on the "
            "sheets' folds, with the default features. `svm` is one machine a label.",
            "",
            "| Location | Sensitivity | AUC |",
            "|---|---|---|",
            *(f"| {k} | {v['sensitivity']:.3f} | {v['auc']:.3f} |" for k, v in per_label.items()),
            "",
            f"Over {count} mixtures, the default recipe's held-out shares correlate {own:.3f} with "
            f"the true fractions of the two mixed locations, and {every:.3f} over all locations. "
            "Training never sees a fraction. The mixtures are blends of real patterns.",
        ]
    )
