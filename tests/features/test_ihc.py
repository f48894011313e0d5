import mahotas
import numpy as np
import pytest
import pywt
from scipy.ndimage import gaussian_filter

from protloc.core.cells import Crop
from protloc.core.errors import SetupError
from protloc.features.cooccurrence import cooccurrence, haralick_statistics
from protloc.features.ihc import Ihc, binary_patterns, dna_features

ROLES = ("protein", "nucleus")


def texture(seed=0):
    image = gaussian_filter(np.random.default_rng(seed).random((90, 70)), (1, 2.5))
    return ((image - image.min()) / np.ptp(image)).astype(np.float32)


def by_mahotas(image):
    levels = np.rint(31 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
    return mahotas.features.haralick(levels, ignore_zeros=True, use_x_minus_y_variance=True)


def measured(option):
    crop = Crop({"protein": texture(), "nucleus": texture(1)}, np.ones((90, 70), bool), None, 10)
    table = Ihc(option).measure([crop], ROLES)
    return dict(zip(table.names, table.values[0], strict=True))


def test_haralick_statistics_agree_with_mahotas():
    image = np.maximum(texture() - 0.4, 0)
    levels = np.rint(31 * image / image.max())
    np.testing.assert_allclose(haralick_statistics(cooccurrence(levels, 32)), by_mahotas(image))


def test_the_worked_example_of_haralicks_paper():
    image = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    along_rows = cooccurrence(image + 1, 5)[0, 1:, 1:]
    assert along_rows.tolist() == [[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]]


def test_one_wavelet_has_1096_features_which_all_ten_share():
    one, all_ten = measured("db4"), measured("")
    assert (len(one), len(all_ten)) == (1096, 286 + 10 * 810)
    assert one.items() <= all_ten.items()


def test_a_band_agrees_with_pywavelets_and_mahotas():
    band = pywt.wavedec2(texture().astype(float), "db3", level=2)[1][1]
    found = [v for name, v in measured("db3").items() if "_level2_vertical_" in name]
    by_angle = by_mahotas(band)
    expected = [*by_angle[[0, 2]].mean(0), *by_angle[[1, 3]].mean(0), np.sqrt((band**2).sum())]
    assert found == pytest.approx(expected, rel=0.01, abs=0.002)


def test_dna_features_of_two_rectangles():
    protein, dna = np.full((2, 20, 20), 10, np.uint8)
    protein[:4, 3:9], dna[:4, :5] = 110, 200
    protein[:4, 3:5] = 160
    expected = [24 / 20, 2 / 6, 300 / 700, (1 + 2 + 3 + 4) / 6]
    assert dna_features(protein, dna, np.ones((20, 20), bool)) == pytest.approx(expected)


def test_a_ramp_has_one_binary_pattern():
    ramp = np.tile(np.arange(8, dtype=np.uint8), (8, 1))
    assert binary_patterns(ramp, ramp > 0)[0b00111110] == 1


def test_an_unknown_wavelet_is_named():
    with pytest.raises(SetupError, match="db11"):
        Ihc("db11")
