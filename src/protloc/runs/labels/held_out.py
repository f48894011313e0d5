"""Whether teaching helped: labelled cells, called by models that never saw their images."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.locations import UNKNOWN, format_label_set, label_key
from protloc.core.text import count_of
from protloc.learning.predictions import call_columns
from protloc.model.training import Trainer
from protloc.runs.labels.training_set import ReviewedCells
from protloc.stats.splits import inner_splits

FOLDS = 4
#: A share of fewer cells than this would mislead, so none is given.
MIN_TESTED = 8


def held_out_test(
    found: ReviewedCells, trainer: Trainer, seed: int, progress: Callable[[float], None]
) -> dict[str, Any]:
    """JSON values: the `total` and `classes` with their cells right before and after, and `notes`.

    A cell that is called unknown is not right. `total` is None if too few cells could be tested,
    and `before` if there was no model.
    """
    examples = found.training_set.examples
    truth = np.array([format_label_set(labels) for labels in examples.labels], object)
    seen = _seen_before(found, trainer)
    splits = [
        (train, test[~seen[test]])
        for train, test in inner_splits(truth, examples.context.groups, FOLDS, seed)
        if not seen[test].all()
    ]
    tested = np.concatenate([np.zeros(0, int), *(test for _, test in splits)])
    notes = []
    if seen.any():
        notes.append(
            f"Not tested, because the model was already trained on their images or "
            f"proteins: {count_of(int(seen.sum()), 'cell')}."
        )
    if len(tested) < MIN_TESTED:
        notes.append(
            f"The labels are too few for an honest test. It needs {MIN_TESTED} or more cells, "
            "and each class in two or more images, so that whole images can be held out."
        )
        return {"total": None, "classes": [], "notes": notes}
    parts = []
    for done, (train, test) in enumerate(splits):
        progress(done / len(splits))
        taught = trainer.teach(found.training_set.take(train), seed).classifier
        parts.append(taught.predict(examples.features.take(test)))
    table = pd.DataFrame({"name": truth[tested], "n": 1})
    moments = {"after": parts}
    if trainer.model:
        moments["before"] = [trainer.model.classifier.predict(examples.features.take(tested))]
    for moment, predictions in moments.items():
        calls = np.concatenate([call_columns(each)["predicted"] for each in predictions])
        table[moment], table[f"unknown_{moment}"] = calls == truth[tested], calls == UNKNOWN
    counts = table.groupby("name").sum()
    n_groups = len(np.unique(examples.context.groups[tested]))
    return {
        "total": {"before": None} | counts.sum().to_dict(),
        "classes": [
            {"before": None} | record for record in counts.reset_index().to_dict("records")
        ],
        "notes": [*_limits(found.by_protein, n_groups, set(truth), set(counts.index)), *notes],
    }


def _seen_before(found: ReviewedCells, trainer: Trainer) -> np.ndarray:
    """Which samples are of a group that the model was trained on, and so cannot test it."""
    examples, model = found.training_set.examples, trainer.model
    if model is None:
        return np.zeros(len(examples), bool)
    fingerprints = model.fingerprints()
    if found.by_protein:
        proteins = set(map(label_key, model.proteins.values())) - {""}
        fingerprints |= {
            k for k, name in found.training_set.proteins.items() if label_key(name) in proteins
        }
    groups = examples.context.groups
    return np.isin(groups, groups[[image in fingerprints for image in examples.images]])


def _limits(by_protein: bool, n_groups: int, labelled: set[str], tested: set[str]) -> list[str]:
    notes = [
        f"Whole proteins were held out ({n_groups} of them)."
        if by_protein
        else f"Whole images or wells were held out ({n_groups} of them). The labels do not allow "
        "holding out whole proteins, which often scores far worse.",
        "These are the cells that you chose. The share in the whole run may differ.",
    ]
    if untested := sorted(labelled - tested):
        notes.append(f"Not tested: {', '.join(untested)}. Label such cells in more images.")
    if len(tested) == 1:
        notes.append(
            "Only one class was tested, which does not show whether other cells are now given "
            "its name by mistake. Label some cells of other classes too."
        )
    return notes
