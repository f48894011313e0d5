import numpy as np
import pytest
from skimage.measure import label, regionprops

from protloc.core.cells import Crop
from protloc.features.random_sets import MEASURES, RandomSets, describe_bands, otsu_mask

Y, X = np.mgrid[-40:41, -40:41]
STAINED = np.hypot(Y, X) < 20
MASK = np.hypot(Y, X) < 35


def test_a_worked_example():
    bands = np.zeros((10, 12), int)
    bands[:2, :2] = 1  # area 4, contour 8, in the image's corner
    bands[4, :6] = 1  # area 6, contour 14
    bands[5:, :8] = 12  # area 40, contour 26, touching the line
    described = describe_bands(bands)
    shapes = [1, 16 * 6 / 14**2]
    first = [0.2, *np.log1p([2, 5, 1, 11, 3]), np.mean(shapes), np.std(shapes), 0.5, 0.5, 0]
    last = [0.8, *np.log1p([1, 40, 0, 26, 0]), 16 * 40 / 26**2, 0, 0, 0, 1]
    np.testing.assert_allclose(described[[0, 11]], [first, last])
    assert not described[1:11].any()


def test_one_pass_finds_the_objects_of_twelve_separate_binary_images():
    bands = np.random.default_rng(0).integers(0, 13, (40, 50))
    for band, values in enumerate(describe_bands(bands), 1):
        areas = [region.area for region in regionprops(label(bands == band))]
        described = dict(zip(MEASURES, np.expm1(values), strict=True))
        assert described["log_count"] == pytest.approx(len(areas))
        assert described["log_area_sd"] == pytest.approx(np.std(areas))


def test_the_otsu_mask_closes_gaps_drops_specks_and_ignores_neighbours():
    levels = np.where(MASK, 0.05 + 0.5 * STAINED, 1.0)
    levels[40, 40], levels[40, 68] = 0, 0.55
    np.testing.assert_array_equal(otsu_mask(levels, MASK), STAINED)


def test_staining_strength_and_offset_are_normalised_away():
    image = 10 + STAINED * np.random.default_rng(0).uniform(80, 120, MASK.shape)
    plain, hazy = (
        RandomSets().measure_one(Crop({"protein": each}, MASK, None, 20.0))
        for each in (image, 3 * image + 50)
    )
    np.testing.assert_allclose(hazy, plain)
    assert plain[0] == pytest.approx(STAINED.sum() / MASK.sum())
