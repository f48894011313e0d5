import tracemalloc

import cv2
import numpy as np
import pytest
from helpers.drawn_cells import count, draw_cells, noisy, overlaps
from skimage import segmentation

from protloc.core.filters import distance_inside, gaussian
from protloc.core.labels import boxes, pad_box
from protloc.segmentation import nuclei
from protloc.segmentation.network import WEIGHTS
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


@pytest.mark.parametrize("side", [100, 500])
@pytest.mark.parametrize("grain", [0.7, 1.5, 4])
def test_smoothed_noise_gives_no_nuclei(side, grain):
    noise = np.random.default_rng(side).normal(100, 5, (side, side))
    assert not find_nuclei(gaussian(noise, grain)).any()


@pytest.mark.parametrize("diameter", [8, 14, 60])
def test_a_lone_nucleus_in_a_wide_field(diameter):
    truth = np.zeros((900, 1100), np.int32)
    cv2.circle(truth, (830, 260), diameter // 2, 1, -1)
    assert_found(noisy(gaussian(100 * truth, 0.7)), truth, 0.7)


@pytest.mark.parametrize("diameter", [20, 120])
def test_a_crop_of_one_cell_and_a_cut_out_on_black(diameter):
    drawing = draw_cells(diameter, 1, 1)
    image = noisy(drawing.paint(100))
    assert_found(image * (drawing.cells > 0), drawing.nuclei)
    box = pad_box(dict(boxes(drawing.nuclei))[1], diameter // 8, image.shape)
    assert_found(image[box], drawing.nuclei[box])


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (250, 0), (1, 30_000), (0.01, -7)])
def test_gain_and_offset_change_nothing(gain, offset):
    image = noisy(draw_cells().paint(100))
    assert np.mean(find_nuclei(gain * image + offset) == find_nuclei(image)) > 0.999


@pytest.mark.parametrize("side", [1, 2, 3])
@pytest.mark.parametrize("level", [500, 65_535])
def test_hot_pixels_are_neither_nuclei_nor_the_scale_of_brightness(side, level):
    drawing = draw_cells(28)
    image = noisy(drawing.paint(30))
    for y, x in (10, 100), (98, 98), (270, 15):
        image[y : y + side, x : x + side] = level
    assert_found(image, drawing.nuclei)


@pytest.mark.parametrize("diameter", [20, 45])
@pytest.mark.parametrize(("living", "glare"), [(12, 2), (5, 4), (3, 8)])
def test_fragments_of_dying_cells_are_not_nuclei(diameter, living, glare):
    drawing, rng = draw_cells(diameter, 4, 4), np.random.default_rng(living)
    fragments, truth = np.zeros(drawing.nuclei.shape, np.float32), drawing.nuclei.copy()
    for cell in rng.permutation(16)[living:] + 1:
        centre = np.argwhere(truth == cell).mean(axis=0)[::-1]
        truth[truth == cell] = 0
        for angle in np.linspace(0, 2 * np.pi, rng.integers(3, 6), endpoint=False) + rng.random():
            place = centre + 0.36 * diameter * np.array([np.cos(angle), np.sin(angle)])
            radius = round(diameter * rng.uniform(0.12, 0.17))
            cv2.circle(fragments, place.astype(int).tolist(), radius, glare, -1)
    assert_found(noisy(gaussian(100 * (fragments + (truth > 0)), diameter / 30)), truth)


@pytest.mark.parametrize("diameter", [14, 30, 70])
@pytest.mark.parametrize("spacing", [3, 2], ids=["apart", "colony"])
@pytest.mark.parametrize("cytoplasm", [20, 40, 55])
def test_stained_cytoplasm_is_not_the_nucleus(diameter, spacing, cytoplasm):
    drawing = draw_cells(diameter, 4, 4, spacing)
    assert_found(noisy(drawing.paint(100, cytoplasm)), drawing.nuclei)


def test_a_scale_bar_is_not_a_nucleus():
    drawing = draw_cells(40)
    image = noisy(drawing.paint(80))
    image[382:388, 280:380] = 255
    assert_found(image, drawing.nuclei)


def test_the_count_in_a_fixed_crowded_field():
    assert find_nuclei(noisy(draw_cells(18, 9, 7, 1.1, seed=3).paint(60))).max() == 63


@pytest.mark.parametrize("diameter", [10, 18, 50])
def test_tiles_lose_and_double_nothing(monkeypatch, diameter):
    drawing = draw_cells(diameter, 8, 8, 1.7)
    monkeypatch.setattr(nuclei, "NETWORK_TILE", 90)
    assert_found(noisy(drawing.paint(100)), drawing.nuclei, 0.7)


def test_a_large_field_needs_little_more_memory_than_its_labels(monkeypatch):
    image = np.tile(noisy(draw_cells(100, 1, 1, 2).paint(100)), (12, 12))
    monkeypatch.setattr(nuclei, "IMAGE_TILE", 600)
    find_nuclei(image[:700, :700])
    tracemalloc.start()
    found = find_nuclei(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.max() == 144
    assert peak < 1.6 * found.nbytes


def test_the_weights_are_small():
    sizes = [path.stat().st_size for path in WEIGHTS.glob("*.onnx")]
    assert len(sizes) == 2 and sum(sizes) < 3e6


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
