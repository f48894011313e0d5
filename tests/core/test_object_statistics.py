"""Statistics of many objects at once, against SciPy and NumPy on each object alone."""

import numpy as np
import pytest
from scipy import ndimage

from protloc.core.filters import dilate, distance_inside, fill_holes
from protloc.core.labels import object_quantiles
from protloc.core.pixel_runs import Runs

RNG = np.random.default_rng(0)
IMAGE = RNG.normal(0, 100, (40, 50)).astype(np.float32)
LABELS = ndimage.label(ndimage.gaussian_filter(RNG.normal(size=(40, 50)), 1.5) > 0.05)[0]
IDS = np.arange(1, LABELS.max() + 1)


def test_sums_limits_and_painting():
    runs = Runs(LABELS, len(IDS))
    assert runs.sum(IMAGE) == pytest.approx(ndimage.sum_labels(IMAGE, LABELS, IDS), abs=0.01)
    assert np.array_equal(runs.limits(IMAGE), ndimage.extrema(IMAGE, LABELS, IDS)[:2])
    assert np.array_equal(runs.paint(IDS), LABELS)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_quantiles_of_values_of_either_sign(share):
    *found, absent = object_quantiles(LABELS.ravel(), IMAGE.ravel(), len(IDS) + 2, share)[1:]
    assert found == [np.quantile(IMAGE[i == LABELS], share, method="lower") for i in IDS]
    assert np.isnan(absent)


@pytest.mark.parametrize("radius", [0.5, 1, 1.5, 2.2, 5.9])
def test_a_small_dilation_reaches_as_far_as_a_large_one_would(radius):
    assert np.array_equal(dilate(LABELS == 2, radius), distance_inside(LABELS != 2) <= radius)


def test_holes_are_filled_but_not_gaps_at_the_frame():
    mask = IMAGE > -30
    assert np.array_equal(fill_holes(mask, np.inf), ndimage.binary_fill_holes(mask))
