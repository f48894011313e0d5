"""Grad-CAM maps of a few cells."""

from typing import Any

import numpy as np
import pandas as pd

from protloc.core.cells import FIELD
from protloc.core.locations import NO_SIGNAL, UNKNOWN
from protloc.core.records import evenly_spaced
from protloc.io.sheets.sheet import Sheet
from protloc.learning.base import ImageLearner
from protloc.learning.classifier import Classifier
from protloc.pipeline.rows import Plan, measure_row

MAX_CALLS, CELLS_A_CALL = 12, 3


def attention_maps(
    classifier: Classifier | None, sheet: Sheet, plan: Plan, cells: pd.DataFrame
) -> list[tuple[dict[str, Any], np.ndarray, np.ndarray]]:
    """A few cells of each call, from surest to least sure; none unless a network called them.

    Each is its row of `cells`, the protein as the network saw it, and the map.
    """
    if classifier is None or cells.empty or not isinstance(classifier.learner_, ImageLearner):
        return []
    named = cells[~cells["predicted"].isin([UNKNOWN, NO_SIGNAL])]
    named = named.sort_values("confidence", ascending=False, kind="stable")
    names, shown = sheet.row_names().tolist(), []
    for _, own in list(named.groupby("predicted"))[:MAX_CALLS]:
        for cell in evenly_spaced(own, CELLS_A_CALL).to_dict("records"):
            row = measure_row(sheet.row(cell["row"]), plan)
            if row.features is None:
                continue  # The file has gone since it was measured.
            same = [row.cells[key] == cell[key] for key in (*FIELD, "cell")]
            index = np.flatnonzero(np.all(same, axis=0))
            X = classifier.inputs(row.features.take(index))
            labels = np.isin(classifier.classes_, cell["predicted"].split(";"))
            heat = classifier.learner_.attention(X, labels[None, classifier.learner_.classes_])
            shown.append((cell | {"name": names[cell["row"] - 1]}, X[0, 0], heat[0]))
    return shown
