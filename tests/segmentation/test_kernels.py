import cv2
import numpy as np
import pytest
from scipy import ndimage

from protloc.core.filters import pixel_noise, weighted_median
from protloc.core.labels import boxes
from protloc.core.resampling import resize
from protloc.core.tiles import LEAST_SIDE, stitch


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (50, 60), (33, 119), (100, 17), (99, 119)])
@pytest.mark.parametrize("view", [np.asarray, np.flipud, lambda a: a > 0.5])
def test_shrinking_averages_as_opencv_does(shape, view):
    image = view(np.random.default_rng(0).random((100, 120), np.float32))
    expected = cv2.resize(image.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(resize(image, shape), expected, atol=1e-5)


@pytest.mark.parametrize("factor", [1, 1_000_000])
def test_boxes_are_those_of_scipy(factor):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 400, (30, 20)).repeat(2, axis=1) * (rng.random((30, 40)) < 0.7)
    expected = [(i * factor, box) for i, box in enumerate(ndimage.find_objects(labels), 1) if box]
    assert list(boxes((labels * factor).astype(np.int32))) == expected


def test_the_weighted_median_is_that_of_numpy():
    for values, weights in np.random.default_rng(0).random((20, 2, 9)):
        expected = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
        assert weighted_median(values, weights) == expected


def test_tiles_of_a_stack_join_without_a_seam():
    stack = np.random.default_rng(0).random((2, LEAST_SIDE + 77, 9))
    assert (stitch(stack.shape[1:], 5, lambda tile: stack[:, *tile]) == stack).all()


@pytest.mark.parametrize("shape", [(100, 100), (120, 12_000), (12_000, 120)])
def test_noise_is_found_in_a_strip_with_a_blank_border(shape):
    image = np.pad(np.random.default_rng(0).normal(0, 10, shape).astype(np.float32), 4)
    assert pixel_noise(image, image != 0) == pytest.approx(10, rel=0.05)
