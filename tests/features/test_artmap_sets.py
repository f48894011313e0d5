import mahotas
import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter

from protloc.core.cells import Crop
from protloc.features.fractal import Fractal
from protloc.features.grey_levels import grey_statistics
from protloc.features.histogram import Histogram
from protloc.features.rings import Rings
from protloc.features.spectra import Spectra
from protloc.features.zernike import RADIUS, Zernike, draw_on_disc, zernike_magnitudes

SETS = [Zernike(), Rings(), Spectra(), Fractal(), Histogram()]
Y, X = np.mgrid[-80:81, -80:81]
DISC = np.hypot(Y, X) <= 70
TEXTURE = np.exp(25 * gaussian_filter(np.random.default_rng(0).normal(size=DISC.shape), 8))


def crop(image, mask=DISC):
    return Crop({"protein": image.astype(np.float32)}, mask, None, 50.0)


def measured(features, image, mask=DISC):
    values = features.measure_one(crop(image, mask))
    return dict(zip(features.names(["protein"]), values, strict=True))


def test_sets_a_and_b_have_73_features_each():
    zernike, rings, *shared = (len(each.names(["protein"])) for each in SETS)
    assert zernike + sum(shared) == rings + sum(shared) == 73


@pytest.mark.parametrize("features", SETS, ids=lambda each: each.name)
def test_neighbours_and_turning_change_nothing(features):
    mask = (np.hypot(Y / 50, X / 72) < 1) & (np.hypot(Y - 45, X - 20) > 25)
    plain = features.measure_one(crop(TEXTURE, mask))
    crowded = np.where(mask, TEXTURE, 1000.0)
    np.testing.assert_array_equal(features.measure_one(crop(crowded, mask)), plain)
    turned = features.measure_one(crop(np.rot90(TEXTURE), np.rot90(mask)))
    np.testing.assert_allclose(turned, plain, atol=1e-5)


def test_zernike_magnitudes_agree_with_mahotas():
    disc = draw_on_disc(crop(TEXTURE))
    expected = mahotas.features.zernike_moments(disc, RADIUS, 12, cm=(RADIUS, RADIUS))
    np.testing.assert_allclose(zernike_magnitudes(disc), expected, atol=1e-7)


def test_a_round_cell_keeps_its_moments_when_mapped_to_the_disc():
    image = TEXTURE * np.clip(1 - np.hypot(Y, X) / 70, 0, 1)
    expected = mahotas.features.zernike_moments(image, 71.5, 12, cm=(80, 80))
    np.testing.assert_allclose(Zernike().measure_one(crop(image)), expected, atol=0.01)


def test_rings_follow_the_outline_of_a_long_cell():
    radius = np.hypot(Y / 40, X / 75)
    rings = measured(Rings(), 0.1 + 0.9 * ((radius > 4 / 7) & (radius < 5 / 7)), radius < 1)
    medians = [rings[f"rings_{ring}_median"] for ring in range(1, 8)]
    np.testing.assert_allclose(medians, [0.1, 0.1, 0.1, 0.1, 1, 0.1, 0.1], atol=1e-6)
    assert rings["rings_5_mean"] > 0.85


def test_grey_statistics_of_a_worked_example():
    levels = np.array([0, 0, 0, 1.0])
    entropy = stats.entropy([3, 1], base=2)
    expected = [1 / 4, 3 / 16, stats.skew(levels), 10 / 16, 3 / 19, entropy, 0]
    np.testing.assert_allclose(grey_statistics(levels), expected)


def test_the_spectrum_splits_the_signal_by_size():
    small, large = (abs(Y) <= 1) & (abs(X + 30) <= 1), np.hypot(Y, X - 20) <= 10
    spectrum = measured(Spectra(), small + 0.0 + large)
    small_share = small.sum() / (small.sum() + large.sum())
    assert spectrum["spectra_bright_1"] + spectrum["spectra_bright_2"] == pytest.approx(
        small_share, abs=0.015
    )
    assert spectrum["spectra_bright_12"] > 0.85
    assert sum(v for name, v in spectrum.items() if "bright" in name) == pytest.approx(1)


def test_the_spectrum_sees_a_hole_and_not_the_outline():
    spectrum = measured(Spectra(), DISC * 1.0 * ((abs(Y) > 2) | (abs(X) > 2)))
    assert spectrum["spectra_dark_1"] + spectrum["spectra_dark_3"] == pytest.approx(25 / DISC.sum())
    assert not any(v for name, v in spectrum.items() if "bright" in name)


def test_fractal_dimensions_of_a_plane_a_brownian_surface_and_noise():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(2, 1000)).cumsum(axis=1)
    brownian = walks[0][:, None] + walks[1]
    everywhere = np.ones(brownian.shape, bool)
    assert Fractal().measure_one(crop(X + 80.0)) == pytest.approx([2] * 5, abs=0.01)
    assert Fractal().measure_one(crop(brownian - brownian.min(), everywhere)) == pytest.approx(
        [2.5] * 5, abs=0.12
    )
    assert Fractal().measure_one(crop(rng.random(DISC.shape))) == pytest.approx([3] * 5, abs=0.03)
