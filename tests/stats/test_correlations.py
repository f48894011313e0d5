import numpy as np
import pytest
from scipy.stats import zscore

from protloc.stats.correlations import state_correlations


def test_the_means_are_those_of_pearsons_correlations():
    rng = np.random.default_rng(0)
    cancer = np.arange(12) >= 5
    values = rng.normal(size=(12, 30)) + 2 * cancer[:, None] * rng.normal(size=30)
    record = state_correlations(values, cancer, ["a"] * 12, np.arange(12)).iloc[0]
    pearson = np.corrcoef(zscore(values))
    np.fill_diagonal(pearson, np.nan)
    expected = [np.nanmean(part) for part in (pearson[:5, :5], pearson[5:, 5:], pearson[:5, 5:])]
    assert record[["within_normal", "within_cancer", "between"]].tolist() == pytest.approx(expected)
    assert record["p"] < 0.01


def test_patients_who_differ_do_not_make_the_states_differ():
    rng = np.random.default_rng(1)
    patients = np.repeat(np.arange(10), 4)
    p = [
        state_correlations(
            rng.normal(size=(10, 15))[patients] + rng.normal(0, 0.3, (40, 15)),
            patients < 4,
            ["a"] * 40,
            patients,
        )["p"][0]
        for _ in range(100)
    ]
    assert np.mean(np.array(p) <= 0.05) <= 0.1


def test_each_label_has_its_row_and_one_patient_gives_no_p():
    values = np.random.default_rng(2).normal(size=(5, 6))
    table = state_correlations(values, [0, 0, 1, 1, 1], ["a;b", "a", "a;b", "a", ""], list("vwxyz"))
    assert table[["location", "n_normal", "n_cancer"]].to_numpy().tolist() == [
        ["a", 2, 2],
        ["b", 1, 1],
    ]
    assert table["p"].isna().tolist() == [False, True]
