"""Proteins in several places: the default recipe under the T, S and D criteria, and its shares."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import Validation, cross_validate
from protloc.io.inputs import open_input
from protloc.io.tables import read_csv, write_csv
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings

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


def share_correlations(validation: Validation) -> str:
    """Pearson's r between held-out shares and true fractions, from the strictest view on."""
    true, estimated, rows = [], [], validation.dataset.sheet.table.itertuples()
    for row, call in zip(rows, validation.calls, strict=True):
        if f"share_{validation.classes[0]}" in call.image:
            fractions = (row.true_fractions or "1").split(";")
            given = dict(zip(row.location.split(";"), fractions, strict=True))
            true.append([float(given.get(name, 0)) for name in validation.classes])
            estimated.append([call.image[f"share_{name}"] for name in validation.classes])
    true, estimated = np.array(true), np.array(estimated)
    mixed = np.broadcast_to(true.max(axis=1, keepdims=True) < 1, true.shape)
    views = {
        "The mixtures' own two locations": mixed & (true > 0),
        "All locations, in the mixtures": mixed,
        "All locations, in all images": np.ones_like(mixed),
    }
    lines = [
        f"| {name} | {np.corrcoef(true[view], estimated[view])[0, 1]:.3f} |"
        for name, view in views.items()
    ]
    return "\n".join(["| Shares of | Correlation with the true fractions |", "|---|---|", *lines])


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
            share_correlations(chosen),
            "",
            "Both tables are of the default recipe. Training never sees a fraction. The mixtures "
            "are blends of real patterns at a quarter, a half and three quarters.",
        ]
    )
