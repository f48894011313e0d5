"""Masks that are not object labels with 0 for background, and those that only look so."""

import cv2
import numpy as np
import pytest
from helpers.image_files import row_fields, save
from helpers.simulated_tissue import section

from protloc.core.errors import InputError


def discs(radius, across=3):
    labels = np.zeros((40 * across,) * 2, np.uint8)
    for i in range(across**2):
        cv2.circle(labels, (20 + 40 * (i % across), 20 + 40 * (i // across)), radius, i + 1, -1)
    return labels


def glow(where):
    return np.random.default_rng(0).poisson(100 + 400 * (where > 0)).astype(np.uint16)


def read(folder, mask, column="mask", **images):
    files = {f"{role}_image": save(folder / f"{role}.tif", each) for role, each in images.items()}
    [field] = row_fields(files | {column: save(folder / "mask.png", mask)})
    return getattr(field, column), any("background" in note for note in field.notes)


COLOURS = [(200, 0, 0), (0, 0, 200), (0, 200, 0)]


@pytest.mark.parametrize("across", [1, 3])
@pytest.mark.parametrize(
    "values",  # Background, border, cytoplasm, nucleus.
    [
        (0, 1, 1, 2),
        (3, 2, 2, 1),
        (1, 2, 2, 3),
        (0, 255, 128, 128),
        (255, 128, 128, 0),
        (0, 30, 200, 90),
        (2, 2, 1, 3),
        ((0, 0, 0), *COLOURS),
    ],
    ids=str,
)
def test_a_map_of_classes_is_refused(tmp_path, values, across):
    classes = sum((discs(radius, across) > 0).astype(int) for radius in (16, 14, 7))
    with pytest.raises(InputError, match="map of classes"):
        read(tmp_path, np.array(values, np.uint8)[classes], protein=glow(classes))


def test_cells_marked_by_their_kind_are_refused(tmp_path):
    kinds = np.where(discs(14), 1 + discs(14) % 2, 0).astype(np.uint8)
    with pytest.raises(InputError, match="map of classes"):
        read(tmp_path, kinds, protein=glow(kinds))


@pytest.mark.parametrize("column, role", [("mask", "protein"), ("nucleus_mask", "nucleus")])
@pytest.mark.parametrize("inside", [0, discs(12)], ids=["binary", "ids"])
def test_a_white_background_is_understood(tmp_path, column, role, inside):
    mask = np.where(discs(12), inside, 255).astype(np.uint8)
    labels, noted = read(tmp_path, mask, column, **{role: glow(discs(12))})
    np.testing.assert_array_equal(labels, discs(12))
    assert noted


def test_white_lines_between_crowded_cells_are_background(tmp_path):
    lines = np.zeros((120, 120), np.uint8)
    lines[39::41] = lines[:, 39::41] = 255
    assert read(tmp_path, lines, protein=glow(lines == 0))[0].max() == 9


def test_a_white_background_that_the_image_cannot_confirm_is_refused(tmp_path):
    mask = np.where(discs(8), 0, 255).astype(np.uint8)
    with pytest.raises(InputError, match="may be white"):
        read(tmp_path, mask, "nucleus_mask", protein=glow(mask))


def test_a_monolayer_with_holes_stays(tmp_path):
    mask = np.where(discs(8), 0, 255).astype(np.uint8)
    labels, noted = read(tmp_path, mask, protein=glow(mask))
    np.testing.assert_array_equal(labels, mask > 0)
    assert not noted


def test_a_cell_that_fills_its_crop_stays(tmp_path):
    cell = discs(23, 1)
    np.testing.assert_array_equal(read(tmp_path, cell * 255, protein=glow(cell))[0], cell)


def test_a_few_ids_in_several_pieces_stay(tmp_path):
    labels = np.array([0, 1, 1, 1, 1, 2, 2, 3, 4, 5], np.uint8)[discs(10)]
    np.testing.assert_array_equal(read(tmp_path, labels, protein=glow(labels))[0], labels)


def test_cells_that_leave_no_background_stay(tmp_path):
    labels = np.kron([[1, 2], [3, 4]], np.ones((30, 30))).astype(np.uint8)
    np.testing.assert_array_equal(read(tmp_path, labels, protein=glow(labels < 4))[0], labels)


@pytest.mark.parametrize("inverted", [False, True])
def test_a_mask_of_tissue_is_of_the_stained_part(tmp_path, inverted):
    image = np.pad(section(0.5)[0], ((30, 30), (30, 0), (0, 0)), constant_values=240)
    tissue = np.zeros(image.shape[:2], bool)
    tissue[30:-30, 30:350] = True
    mask = (tissue ^ inverted).astype(np.uint8) * 255
    files = {"ihc_image": save(tmp_path / "a.png", image), "mask": save(tmp_path / "m.png", mask)}
    np.testing.assert_array_equal(row_fields(files)[0].mask, tissue)
