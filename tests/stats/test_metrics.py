import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, f1_score, recall_score

from protloc.stats.metrics import (
    accuracies,
    bayesian_significance,
    confusion,
    intervals,
    paired_difference,
)
from protloc.stats.splits import assign_folds, inner_splits, link_groups


def one_hot(classes):
    return np.arange(4) == np.asarray(classes)[:, None]


def test_accuracies_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(4, 300, p=[0.6, 0.2, 0.15, 0.05])
    called = np.where(rng.random(300) < 0.7, truth, rng.integers(4, size=300))
    assert accuracies(one_hot(truth), one_hot(called)) == pytest.approx(
        {
            "accuracy": (truth == called).mean(),
            "mean_accuracy": balanced_accuracy_score(truth, called),
            "harmonic_accuracy": stats.hmean(recall_score(truth, called, average=None)),
            "macro_f1": f1_score(truth, called, average="macro"),
        }
    )
    counts = confusion(list(truth.astype(str)), list(called.astype(str)))["counts"]
    assert counts == confusion_matrix(truth, called).tolist()


def test_a_class_that_is_never_found_gives_harmonic_accuracy_zero():
    assert accuracies(one_hot([0, 0, 1]), one_hot([0, 0, 0]))["harmonic_accuracy"] == 0


def test_errors_that_come_in_groups_widen_the_interval():
    truth, called = one_hot([0] * 100 + [1] * 100), one_hot([0] * 140 + [1] * 60)
    low, high = intervals(truth, called, np.arange(200))["accuracy"]
    wilson = stats.binomtest(160, 200).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx((wilson.low, wilson.high), abs=0.015)
    assert np.ptp(intervals(truth, called, np.arange(200) // 20)["accuracy"]) > 3 * (high - low)


def test_few_groups_never_give_a_narrow_interval():
    truth, groups = one_hot(np.arange(200) // 100), np.arange(200) // 50
    flawless = intervals(truth, truth, groups)["accuracy"][0]
    assert flawless == pytest.approx(stats.beta.ppf(0.025, 4.5, 0.5), abs=0.04)
    assert intervals(truth, np.roll(truth, 1, axis=0), groups)["accuracy"][0] < flawless


@pytest.mark.parametrize(
    ("first", "second", "n", "expected"),
    [(80, 90, 100, 0.0248), (815, 790, 862, 0.0088), (495, 499, 500, 0.062), (7, 7, 9, 0.5)],
)
def test_bayesian_significance_on_worked_examples(first, second, n, expected):
    assert bayesian_significance(first, second, n) == pytest.approx(expected, rel=0.01)


def test_a_gain_in_one_group_is_not_a_sure_gain():
    first, second = np.arange(200) >= 20, np.ones(200, bool)
    gain, low, _ = paired_difference(first, second, np.arange(200))
    assert (gain, low > 0) == (pytest.approx(0.1), True)
    assert paired_difference(first, second, np.arange(200) // 20)[1] < 0


def test_folds_keep_groups_whole_and_spread_classes():
    groups = np.arange(120) // 3
    classes = (groups >= 5).astype(int)
    folds = assign_folds(classes, groups, 5)
    assert (folds.reshape(40, 3) == folds[::3, None]).all()
    assert list(np.bincount(folds[classes == 0])) == [3] * 5
    assert list(np.bincount(folds)) == [24] * 5


def test_inner_splits_always_train_on_every_class():
    classes, groups = np.array([0] * 6 + [1] * 6 + [2] * 2), np.arange(14) // 2
    splits = list(inner_splits(classes, groups))
    assert len(splits) == 3
    for train, test in splits:
        assert set(classes[train]) == {0, 1, 2}
        assert not set(groups[train]) & set(groups[test])


def test_groups_link_through_one_another():
    groups = link_groups(4, [(0, "protein"), (1, "protein"), (1, "patient"), (3, "patient")])
    assert groups[0] == groups[1] == groups[3] != groups[2]
