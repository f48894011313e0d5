import cv2
import numpy as np
import pytest
from helpers.drawn_cells import count, draw_cells, noisy, overlaps
from skimage import segmentation

from protloc.core import tiles
from protloc.core.filters import distance_inside, gaussian
from protloc.segmentation.nuclei import find_nuclei
from protloc.segmentation.watershed import watershed


def assert_found(image, truth, overlap=0.8):
    found = find_nuclei(image)
    assert count(found) == count(truth)
    assert overlaps(found, truth).min() > overlap


@pytest.mark.parametrize(("diameter", "side"), [(8, 6), (13, 4), (30, 3), (90, 2), (400, 1)])
def test_size_is_found_from_the_image(diameter, side):
    drawing = draw_cells(diameter, side, side, spacing=2)
    assert_found(noisy(drawing.paint(100)), drawing.nuclei, 0.7 if diameter == 8 else 0.8)


@pytest.mark.parametrize("spacing", [1.02, 1.15])
@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (1, 5)])
def test_touching_nuclei_are_parted(spacing, rows, columns):
    drawing = draw_cells(30, rows, columns, spacing)
    assert_found(noisy(drawing.paint(100)), drawing.nuclei, 0.7)


@pytest.mark.parametrize("spacing", [0.92, 1.0])
@pytest.mark.parametrize("side", [2, 3, 6])
def test_a_colony_is_not_taken_for_one_nucleus(spacing, side):
    truth = draw_cells(30, side, side, spacing).nuclei
    domes = sum(
        np.minimum(distance_inside(truth == i) / 8, 1) ** 0.5 for i in range(1, side**2 + 1)
    )
    assert_found(noisy(gaussian(100 * domes, 1)), truth, 0.7)


def test_noiseless_discs():
    drawing = draw_cells()
    assert_found(np.float32(200) * (drawing.nuclei > 0), drawing.nuclei)


def test_faint_nuclei():
    drawing = draw_cells(30)
    assert_found(noisy(drawing.paint(8)), drawing.nuclei, 0.7)


def test_uneven_light_unequal_nuclei_and_debris():
    drawing = draw_cells(36, 4, 4)
    image = drawing.paint(np.linspace(60, 200, 16))
    for y, x in np.ndindex(3, 3):
        cv2.circle(image, (126 + 108 * x, 126 + 108 * y), 3, 900, -1)
    y, x = np.indices(image.shape) / len(image)
    assert_found(noisy(image + 300 * np.exp(-4 * ((x - 0.3) ** 2 + y**2))), drawing.nuclei)


@pytest.mark.parametrize("spots", [0.1, 3.0], ids=["nucleoli", "chromocentres"])
def test_spots_do_not_break_a_nucleus(spots):
    drawing = draw_cells(60, 2, 2)
    y, x = np.indices(drawing.nuclei.shape)
    pattern = np.where(np.hypot(y % 26 - 13, x % 26 - 13) < 5, spots, 1)
    assert_found(noisy(drawing.paint(100) * pattern), drawing.nuclei)


def test_one_large_nucleus_among_small_ones():
    truth = np.pad(draw_cells(24, 4, 4, 2).nuclei, ((0, 0), (0, 110)))
    cv2.circle(truth, (260, 100), 32, 99, -1)
    assert_found(noisy(100.0 * (truth > 0)), truth)


@pytest.mark.parametrize("side", [1, 5, 40, 300])
def test_noise_gives_no_nuclei(side):
    rng = np.random.default_rng(side)
    y, x = np.indices((side, side)) / side - 0.5
    for image in (
        np.zeros((side, side)),
        rng.normal(100, 5, (side, side)),
        rng.poisson(0.02, (side, side)),
        rng.normal(100 * np.exp(-4 * (x * x + y * y)), 2),
    ):
        assert not find_nuclei(image.astype(np.float32)).any()


def test_tiles_lose_and_double_nothing(monkeypatch):
    drawing = draw_cells(16, 8, 8, 1.7)
    monkeypatch.setattr(tiles, "SIDE", 4)
    monkeypatch.setattr(tiles, "LEAST_SIDE", 0)
    assert_found(noisy(drawing.paint(100)), drawing.nuclei)


def test_watershed_agrees_with_scikit_image():
    rng = np.random.default_rng(0)
    height = cv2.GaussianBlur(rng.random((120, 150)), (0, 0), 5)
    tops = height == cv2.dilate(height, np.ones((3, 3)))
    seeds = cv2.connectedComponents(tops.astype(np.uint8))[1]
    mask = height > np.quantile(height, 0.2)
    assert (
        np.mean(watershed(height, seeds, mask) == segmentation.watershed(-height, seeds, mask=mask))
        > 0.99
    )
