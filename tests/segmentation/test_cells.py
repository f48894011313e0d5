from dataclasses import replace

import numpy as np
import pytest
from helpers.drawn_cells import count, draw_cells, noisy, overlaps

from protloc.core import tiles
from protloc.core.crops import crop_cells
from protloc.core.field import Field
from protloc.core.filters import distance_inside
from protloc.features.alterations import perturb_masks
from protloc.measurement.background import remove_background
from protloc.segmentation.cells import find_cells

DRAWING = draw_cells()


@pytest.mark.parametrize("spacing", [2.0, 3.0])
@pytest.mark.parametrize("body", [True, False])
def test_bodies_follow_a_stain_or_the_protein(spacing, body):
    drawing = draw_cells(spacing=spacing)
    cells = find_cells(drawing.field(100, 0 if body else 100, body))
    assert overlaps(cells.labels, drawing.cells).min() > 0.8
    assert cells.scale == pytest.approx(24, rel=0.06)
    assert np.array_equal(cells.labels[cells.nuclei > 0], cells.nuclei[cells.nuclei > 0])


def test_nuclear_protein_keeps_a_ring_of_cytoplasm():
    cells = find_cells(DRAWING.field(100, 0))
    assert np.all(
        np.bincount(cells.labels.ravel())[1:] > 1.8 * np.bincount(cells.nuclei.ravel())[1:]
    )


@pytest.mark.parametrize("noise", [0, 3])
def test_blank_body_stain_changes_nothing(noise):
    field = DRAWING.field()
    blank = noisy(np.zeros(field.shape), noise, seed=7)
    with_blank = find_cells(replace(field, channels={**field.channels, "body": blank}))
    assert overlaps(with_blank.labels, find_cells(field).labels).min() > 0.98


def test_scale_bar_is_in_no_cell():
    field = DRAWING.field(body=True)
    for image in field.channels.values():
        image[66:74, 20:100] = 400
    cells = find_cells(field)
    assert count(cells.labels) == 9
    assert not cells.labels[66:74, 20:100].any()


def test_users_ids_are_kept_and_nuclei_paired_by_overlap():
    mask = np.array([0, 7, 300, 2_000_000_001, 4, 5, 90, 80, 70, 60], np.int32)[DRAWING.cells]
    nuclei = np.where(DRAWING.nuclei > 0, 10 - DRAWING.nuclei, 0)
    cells = find_cells(DRAWING.field(mask=mask, nucleus_mask=nuclei))
    assert np.array_equal(cells.labels, mask)
    assert np.array_equal(cells.nuclei, mask * (nuclei > 0))


def test_either_mask_alone():
    cells = find_cells(DRAWING.field(mask=DRAWING.cells * 3))
    assert np.mean(cells.nuclei == DRAWING.nuclei * 3) > 0.99
    cells = find_cells(DRAWING.field(nucleus_mask=DRAWING.nuclei * 5))
    assert np.array_equal(cells.nuclei, DRAWING.nuclei * 5)
    assert np.mean(cells.labels == DRAWING.cells * 5) > 0.9


def test_whole_image_holds_dim_cytoplasm():
    cells = find_cells(Field({"protein": noisy(DRAWING.paint(250, 20))}))
    assert (cells.unit, cells.nuclei, cells.labels.max()) == ("image", None, 1)
    assert overlaps(cells.labels, DRAWING.cells > 0)[0] > 0.85


def test_whole_image_merges_nuclei():
    cells = find_cells(DRAWING.field(), "image")
    assert cells.labels.max() == cells.nuclei.max() == 1
    assert cells.scale == pytest.approx(24, rel=0.06)


@pytest.mark.parametrize("nuclear", [20, 100, 250])
@pytest.mark.parametrize("spacing", [2.15, 3.0])
def test_cells_from_the_protein_alone(nuclear, spacing):
    drawing = draw_cells(24, 1, 4, spacing)
    cells = find_cells(Field({"protein": noisy(drawing.paint(nuclear, 100))}), "cell")
    assert count(cells.labels) == 4
    assert overlaps(cells.labels, drawing.cells).min() > 0.75


@pytest.mark.parametrize("spacing", [2.3, 3.0])
def test_offset_and_uneven_light_are_removed(spacing):
    drawing = draw_cells(24, 6, 6, spacing)
    field, truth = drawing.field(40, 80), drawing.paint(40, 80)
    y, x = np.indices(field.shape) / field.shape[0]
    field.channels["protein"][:] += 30 * x + 60 * np.exp(-3 * ((x - 0.5) ** 2 + (y - 0.4) ** 2))
    error = remove_background(field, find_cells(field)).channels["protein"] - truth
    assert max(abs(error[drawing.cells == i].mean()) for i in range(1, 37)) < 6


def test_zero_padding_is_not_taken_for_background():
    field = DRAWING.field(40, 80)
    padded = Field({role: np.pad(x, ((0, 90), (150, 0))) for role, x in field.channels.items()})
    cells = find_cells(padded)
    clean = remove_background(padded, cells).channels["protein"][:-90, 150:]
    assert count(cells.labels) == 9
    assert np.median(clean[DRAWING.nuclei > 0]) == pytest.approx(40, abs=2)


def test_tiled_field_gives_the_same_cells(monkeypatch):
    field = draw_cells(16, 6, 6).field()
    whole = find_cells(field)
    monkeypatch.setattr(tiles, "SIDE", 8)
    monkeypatch.setattr(tiles, "LEAST_SIDE", 0)
    tiled = find_cells(field)
    assert overlaps(tiled.labels, whole.labels).min() > 0.9
    clean = (remove_background(field, cells).channels["protein"] for cells in (whole, tiled))
    assert np.abs(np.subtract(*clean)).max() < 2


def test_perturbed_contours_move_but_stay_within_a_tenth_of_the_diameter():
    field = draw_cells(50, 1, 1).field()
    (crop,) = crop_cells(field, find_cells(field))
    rng = np.random.default_rng(0)
    for _ in range(20):
        moved = perturb_masks(crop, rng)
        assert moved.channels is crop.channels
        assert moved.mask[moved.nucleus].all()
        for old, new in ((crop.mask, moved.mask), (crop.nucleus, moved.nucleus)):
            shifts = (distance_inside(old) + distance_inside(~old))[old != new]
            assert 0 < shifts.max() <= 0.1 * np.sqrt(4 * old.sum() / np.pi)


def test_the_dark_halo_of_deconvolution_is_not_the_background():
    radius = np.hypot(*np.mgrid[-200:200, -200:200])
    cell = radius < 24
    image = np.random.default_rng(0).normal(9 - 9 * np.exp(-((radius / 80) ** 4)) + 100 * cell, 3)
    matter = find_cells(Field({"protein": image.astype(np.float32)})).labels > 0
    assert matter[cell].all() and matter.mean() < 2 * cell.mean()
