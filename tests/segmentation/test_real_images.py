import numpy as np
import pytest

from benchmarks import segmentation as benchmark


def test_matching_on_a_worked_example():
    truth = np.array([[1, 1, 1, 0, 2, 2, 2, 2, 0, 5]])
    found = np.array([[4, 4, 0, 0, 1, 1, 2, 2, 0, 0]])
    assert benchmark.matches(found, truth).tolist() == [1, 3, 3]


@pytest.mark.parametrize(
    ("folder", "name", "least"),
    [
        ("nuclei", "u2os", 0.93),
        ("nuclei", "3t3", 0.85),
        ("dic-cells", "", 0.95),
        ("yeast-phase", "", 0.8),
    ],
)
def test_outlines_match_the_authors(data, folder, name, least):
    assert benchmark.object_f1(data / folder, name) >= least


def test_compartments_match_piximis_labels(data):
    located, blank = benchmark.piximi_agreement(data)
    assert located.mean() >= 0.9
    assert blank.mean() > 0.5


def test_kinase_reporter_follows_the_authors_curve(data):
    assert benchmark.ktr_correlation(data) <= -0.95


@pytest.mark.parametrize(("histology", "least"), [(False, 0.89), (True, 0.75)])
def test_nuclei_of_the_fold_that_was_not_trained_on(data, histology, least):
    assert benchmark.dsb_f1(data, histology) >= least
