"""The shortcut check: can the class be told from the background alone, on the same folds?"""

from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.ensemble import ExtraTreesClassifier

from protloc.core.locations import format_label_set
from protloc.evaluation.validation import Validation

#: How far from chance towards perfect the background must get, and how surely, to be reported.
SUSPECT_GAIN = 0.2
SUSPECT_P = 0.01


def shortcut_check(validation: Validation, seed: int) -> dict[str, Any]:
    dataset, folds = validation.dataset, validation.split.folds
    known = [
        i
        for i, row in enumerate(dataset.rows)
        if row.surroundings is not None and dataset.labels[i]
    ]
    X = np.array([dataset.rows[i].surroundings for i in known])
    y = np.array([format_label_set(dataset.labels[i]) for i in known])
    folds, scored = folds[known], np.isin(known, validation.scored_rows())
    guessed = y.copy()
    for fold in np.unique(folds[scored]):
        forest = ExtraTreesClassifier(60, class_weight="balanced", random_state=seed)
        held_out = folds == fold
        guessed[held_out] = forest.fit(X[~held_out], y[~held_out]).predict(X[held_out])
    y, guessed = y[scored], guessed[scored]
    classes, counts = np.unique(y, return_counts=True)
    right = guessed == y
    balanced = float(np.mean([right[y == name].mean() for name in classes]))
    chance = 1 / len(classes)
    # What guesses like these would get right if they had nothing to do with the truth.
    by_luck = float(
        sum((guessed == name).mean() * n / len(y) for name, n in zip(classes, counts, strict=True))
    )
    p = binomtest(int(right.sum()), len(y), min(by_luck, 1.0), alternative="greater").pvalue
    large = balanced - chance > SUSPECT_GAIN * (1 - chance)
    return {
        "accuracy": float(right.mean()),
        "mean_accuracy": balanced,
        "chance": chance,
        "commonest_class": float(counts.max() / len(y)),
        "suspected": bool(large and p < SUSPECT_P),
        # Cells cut out on black have no background, and a few images prove nothing.
        "conclusive": bool(X.any(axis=1).mean() > 0.5 and (p < SUSPECT_P or not large)),
    }
