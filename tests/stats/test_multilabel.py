import json

import numpy as np
import pytest
from sklearn import metrics

from protloc.stats.multilabel import multilabel_metrics


def test_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = (rng.random((80, 4)) < 0.2) | np.eye(4, dtype=bool)[rng.integers(4, size=80)]
    scores = truth + rng.normal(0, 0.5, truth.shape)
    called = scores > 0.6
    result = multilabel_metrics(truth, called, scores, list("abcd"))
    by_sample = {"average": "samples", "zero_division": 0}
    assert {key: value for key, value in result.items() if key != "per_label"} == pytest.approx(
        {
            "subset_accuracy": metrics.accuracy_score(truth, called),
            "label_set_accuracy": metrics.jaccard_score(truth, called, **by_sample),
            "recall": metrics.recall_score(truth, called, **by_sample),
            "precision": metrics.precision_score(truth, called, **by_sample),
            "average_label_accuracy": 1 - metrics.hamming_loss(truth, called),
        }
    )
    assert result["per_label"]["c"] == pytest.approx(
        {
            "n": truth[:, 2].sum(),
            "sensitivity": metrics.recall_score(truth[:, 2], called[:, 2]),
            "auc": metrics.roc_auc_score(truth[:, 2], scores[:, 2]),
        }
    )


def test_what_is_undefined_is_null_in_json():
    truth = np.array([[True, False, True], [True, False, False]])
    scores = np.array([[1, 0, 2], [1, 0, np.nan]])
    result = json.loads(
        json.dumps(multilabel_metrics(truth, truth, scores, "abc"), allow_nan=False)
    )
    assert result["per_label"] == {
        "a": {"n": 2, "sensitivity": 1, "auc": None},
        "b": {"n": 0, "sensitivity": None, "auc": None},
        "c": {"n": 1, "sensitivity": 1, "auc": 1},
    }
