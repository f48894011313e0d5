"""How well label sets are predicted: the metrics of Xu, Yang, Zhang and Shen (2015), 2.5."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score


def multilabel_metrics(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, classes: Sequence[str]
) -> dict[str, Any]:
    """The five metrics, and each label's sensitivity and AUC; None for what is undefined.

    The matrices have a row for each sample and a column for each class. Label-set accuracy
    (intersection over union), recall and precision are means over samples. A sample with no
    predicted label has a precision of 0, and one without a score ranks last.
    """
    truth, predicted = np.asarray(truth, bool), np.asarray(predicted, bool)
    found = (truth & predicted).sum(axis=1)
    return {
        "subset_accuracy": _mean((truth == predicted).all(axis=1)),
        "label_set_accuracy": _mean(found / np.maximum((truth | predicted).sum(axis=1), 1)),
        "recall": _mean(found / np.maximum(truth.sum(axis=1), 1)),
        "precision": _mean(found / np.maximum(predicted.sum(axis=1), 1)),
        "average_label_accuracy": _mean(truth == predicted),
        "per_label": {
            str(name): {
                "n": int(has_label.sum()),
                "sensitivity": _mean(called[has_label]),
                "auc": _auc(has_label, score),
            }
            for name, has_label, called, score in zip(
                classes, truth.T, predicted.T, np.asarray(scores, float).T, strict=True
            )
        },
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if values.size else None


def _auc(has_label: np.ndarray, score: np.ndarray) -> float | None:
    if has_label.all() or not has_label.any():
        return None
    ranks = np.unique(np.where(np.isnan(score), -np.inf, score), return_inverse=True)[1]
    return float(roc_auc_score(has_label, ranks))
