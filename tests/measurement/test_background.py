"""The background is never cytoplasm."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers.cultures import COLONY, CONFLUENT, OFFSET, culture
from scipy.ndimage import gaussian_filter

import protloc
from protloc.core import field as field_module
from protloc.core import labels
from protloc.io.channels import layers


def images(*fields, **options):
    return protloc.segment(pd.DataFrame(fields), **options).images


@pytest.mark.parametrize("ratio", [-1.2, 1.5, 3])
def test_a_colony_takes_it_from_the_glass_around_it(ratio):
    cells = protloc.segment(culture(COLONY, grid=6).field(ratio)).cells
    assert cells["nuclear_ratio"].median() == pytest.approx(ratio, abs=0.15)
    assert cells["background"].to_numpy() == pytest.approx(OFFSET, abs=8)
    recomputed = np.log2(cells["nucleus_mean"] / cells["cytoplasm_mean"])
    assert cells["nuclear_ratio"].to_numpy() == pytest.approx(recomputed, abs=1e-3)


@pytest.mark.parametrize("ratio", [-1.2, 0.4, 2.5])
def test_a_confluent_field_borrows_it_from_its_plate(ratio):
    found = images(culture(CONFLUENT, grid=5).field(ratio), culture().field(1)).iloc[0]
    assert found["nuclear_ratio"] == pytest.approx(ratio, abs=0.15)
    assert found["flags"] == ""


def test_the_one_field_with_glass_is_found_among_many():
    fields = [culture(CONFLUENT, seed, grid=3).field(1.5) for seed in range(8)]
    found = images(*fields[:4], culture().field(1.5), *fields[4:])
    assert found["nuclear_ratio"].to_numpy() == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize(
    "lender",
    [
        pytest.param(None, id="alone"),
        pytest.param(culture().field(1) | {"plate": "2"}, id="another plate"),
        pytest.param(culture().field(1) | {"Exposure (ms)": "50"}, id="another exposure"),
        pytest.param(culture().field(1, offset=900), id="too bright to be its own"),
    ],
)
@pytest.mark.parametrize("ratio", [-1.2, 1.5])
def test_with_no_glass_nothing_is_subtracted_and_the_row_is_flagged(ratio, lender):
    fields = [culture(CONFLUENT, grid=5).field(ratio), *[lender] * (lender is not None)]
    result = protloc.segment(pd.DataFrame(fields))
    found, raw = result.images.iloc[0], np.log2((250 * 2**ratio + OFFSET) / (250 + OFFSET))
    assert found["nuclear_ratio"] == pytest.approx(raw, abs=0.1)
    assert found["flags"] == "no background"
    assert found["n_counted"] < found["n_cells"]  # Cells at the frame still stay out.
    assert "No background is known for row 1:" in result.warnings[0]


def test_the_user_gives_it_as_a_number_or_a_blank_image(tmp_path):
    dish = culture(CONFLUENT, grid=5)
    assert images(dish.field(2), background=OFFSET)["nuclear_ratio"][0] == pytest.approx(2, abs=0.1)
    glow = 500 * np.linspace(0, 1, len(dish.cells)) ** 2 + np.zeros(dish.cells.shape)
    light = dish.light(2)
    tifffile.imwrite(tmp_path / "blank.tif", dish.image({"protein": glow})["protein"])
    field = dish.image(light | {"protein": light["protein"] + glow})
    cells = protloc.segment(field, background=tmp_path / "blank.tif").cells
    assert cells["nuclear_ratio"].to_numpy() == pytest.approx(2, abs=0.25)
    with pytest.raises(protloc.InputError, match="size of the images"):
        protloc.segment(culture().field(2), background=tmp_path / "blank.tif")


@pytest.mark.parametrize("shape", ["straight", "round"])
def test_a_dark_edge_is_left_out(shape):
    dish = culture(grid=5)
    y, x = np.indices(dish.cells.shape) / len(dish.cells)
    lit = gaussian_filter(1.0 * (y > 0.2 if shape == "straight" else np.hypot(x, y) < 1.05), 3)
    light = {role: (each + 600) * lit for role, each in dish.light(1.5).items()}
    cells = protloc.segment(dish.image(light)).cells
    counted = cells.loc[cells["counted"], "nuclear_ratio"].to_numpy()
    assert len(counted) >= 10
    assert counted == pytest.approx(1.5, abs=0.25)


def test_a_large_field_gives_the_numbers_of_a_small_one(monkeypatch):
    field = culture().field(1)
    expected = protloc.locate(field)
    for module in (field_module, labels, layers):
        monkeypatch.setattr(module, "LARGE_PIXELS", 1000)
    found = protloc.locate(field)
    pd.testing.assert_frame_equal(found.cells, expected.cells, atol=0.01)
