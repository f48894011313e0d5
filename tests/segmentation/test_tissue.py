from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from helpers.simulated_tissue import section
from PIL import Image
from skimage.data import immunohistochemistry

from protloc.core.caching import caching
from protloc.io.channels.unmixing import ihc_field
from protloc.pipeline.segmented import Segmented
from protloc.segmentation.tissue import map_tissue


def described(picture, unit=None):
    return Segmented(ihc_field(picture), unit).table


@pytest.mark.parametrize(
    "stain, compartment",
    [
        ({}, "no signal"),
        ({"haematoxylin": np.array([0.66, 0.64, 0.39])}, "no signal"),
        ({"nuclear": 0.2}, "nuclear"),
        ({"nuclear": 1, "hidden": True}, "nuclear"),
        ({"nuclear": 1, "hidden": True, "positive": 0.05}, "nuclear"),
        ({"nuclear": 1, "hidden": True, "pitch": 1.15}, "nuclear"),
        ({"nuclear": 1, "hidden": True, "pitch": 1.3, "positive": 0.7}, "nuclear"),
        ({"nuclear": 1, "cytoplasmic": 0.3, "hidden": True}, "nuclear"),
        ({"nuclear": 1, "cytoplasmic": 0.6, "hidden": True}, "nuclear"),
        ({"nuclear": 1, "cytoplasmic": 1, "hidden": True}, ""),
        ({"nuclear": 0.5, "cytoplasmic": 0.5}, "both"),
        ({"cytoplasmic": 0.15}, "cytoplasmic"),
        ({"cytoplasmic": 0.5}, "cytoplasmic"),
        ({"cytoplasmic": 1, "positive": 0.1}, "cytoplasmic"),
        ({"golgi": 0.8}, "cytoplasmic"),
    ],
    ids=str,
)
def test_the_compartment_of_simulated_sections(stain, compartment):
    assert described(section(**stain)[0])["compartment"].tolist() == [compartment]


@pytest.mark.parametrize("diameter, side", [(10, 200), (20, 320), (50, 500)])
@pytest.mark.parametrize("nuclear, cytoplasmic", [(0.6, 0.2), (0.2, 0.6)])
def test_the_ratio_is_the_true_one_at_any_magnification(diameter, side, nuclear, cytoplasmic):
    table = described(section(nuclear, cytoplasmic, diameter=diameter, side=side, positive=0.9)[0])
    assert table["nuclear_ratio"][0] == pytest.approx(np.log2(nuclear / cytoplasmic), abs=0.35)


def test_tissue_ends_at_the_glass():
    cells = Segmented(ihc_field(section(0.5, 0.1)[0]), None).cells
    assert cells.labels[:, :315].mean() > 0.98
    assert not cells.labels[:, 335:].any()
    assert cells.scale == pytest.approx(20, rel=0.3)


@pytest.mark.parametrize("shape", [(1, 1, 3), (60, 80, 3)])
@pytest.mark.parametrize("unit", ["image", "cell"])
def test_bare_glass_has_no_cells(shape, unit):
    table = described(np.full(shape, 235, np.uint8), unit)
    assert table.empty and set(table) == set(described(section(side=80)[0], unit))


def test_each_nucleus_is_a_cell_whether_blue_or_brown():
    picture, centres = section(1, hidden=True, positive=0.25)
    cells = Segmented(ihc_field(picture), "cell").cells
    assert len(set(cells.nuclei[centres[:, 1], centres[:, 0]]) - {0}) == len(centres) == 64
    assert (cells.labels == cells.nuclei)[cells.nuclei > 0].all()
    counts = described(picture, "cell")["compartment"].value_counts()
    assert counts["nuclear"] == 16 and counts["no signal"] == pytest.approx(48, abs=3)


def test_the_users_mask_limits_what_is_measured():
    picture = np.vstack([section(0.8)[0], section(0, 0.8)[0]])
    mask = np.zeros(picture.shape[:2], np.int32)
    mask[330:, :320] = 7
    field = replace(ihc_field(picture), mask=mask)
    whole, cells = (Segmented(field, unit).table for unit in ("image", "cell"))
    assert whole[["area", "compartment"]].to_numpy().tolist() == [[310 * 320, "cytoplasmic"]]
    assert cells["y"].min() > 330 and cells["grade"].count() == pytest.approx(64, abs=2)


def test_a_mask_of_cells_keeps_its_ids():
    field = ihc_field(section(0.5, side=160)[0])
    labels = Segmented(field, "cell").cells.labels
    table = Segmented(replace(field, mask=labels * 100_000_000), "cell").table
    assert table["cell"].tolist() == [100_000_000 * i for i in range(1, 17)]
    assert set(table["grade"]) == {2}


def test_the_cytoplasmic_stain_of_scikit_images_colon_glands():
    assert described(immunohistochemistry())["compartment"].tolist() == ["cytoplasmic"]


def test_ki67_is_nuclear_and_her2_is_on_the_membrane(data):
    for name in "ki67_00", "ki67_05", "ki67_08", "her2_18", "her2_20", "her2_23":
        table = described(np.asarray(Image.open(data / "ihc" / "images" / f"{name}.jpg")))
        assert table["compartment"][0] == ("nuclear" if "ki67" in name else "membrane")


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_section_is_searched_once_however_large(monkeypatch, is_cached):
    monkeypatch.setattr("protloc.pipeline.cache.HELD_BYTES", 0)
    field = ihc_field(section(0.31 + is_cached / 10, side=160)[0])
    with (
        patch("protloc.pipeline.tissue.map_tissue", wraps=map_tissue) as search,
        caching(is_cached),
    ):
        assert Segmented(field, "image").table["n_scored"].tolist() == [16]
        assert search.call_count == 1
        field.channels["protein"][:] = 0
        assert Segmented(field, "image").table["h_score"].tolist() == [0]
        assert search.call_count == 2
