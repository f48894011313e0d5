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


def test_a_field_whose_stain_has_failed_lends_nothing():
    fields = [culture(CONFLUENT, seed).field(1) for seed in range(2)]
    fields[1]["nucleus"] = np.random.default_rng(0).poisson(OFFSET, fields[1]["nucleus"].shape)
    found = images(*fields).iloc[0]
    assert found["flags"] == "no background" and 0 < found["nuclear_ratio"] < 1


def test_cells_that_the_user_did_not_outline_are_no_glass():
    dish = culture(CONFLUENT, 1, grid=7)
    found = images(dish.field(1) | {"mask": dish.cells * np.isin(dish.cells, [9, 25, 41])}).iloc[0]
    assert found["flags"] == "no background" and 0 < found["nuclear_ratio"] < 1


def test_a_given_background_allows_for_the_noise_of_a_maximum_projection():
    dish = culture(grid=3)
    light = dish.light(2)
    light["protein"] *= 0.2 * np.isin(dish.cells, [2, 7])
    stacks = {
        role: image + dish.rng.normal(0, 8, (15, *image.shape))
        for role, image in dish.image(light).items()
    }
    result = protloc.segment(stacks, axes="ZYX", background=OFFSET)
    assert (result.cells["compartment"] == "no signal").sum() == 7
    assert result.images["nuclear_ratio"][0] == pytest.approx(2, abs=0.15)


def test_a_given_background_above_the_glass_fails_the_row():
    assert "above most of this field" in images(culture().field(1), background=900)["status"][0]


def test_a_plane_that_was_not_recorded_does_not_choose_the_planes():
    dish = culture(grid=3)
    beside = dish.light(0) | {"nucleus": dish.paint(90, 0)}
    planes = [dish.image(light, 3000) for light in (beside, beside, dish.light(-1), beside)]
    stacks = {
        role: np.stack([plane[role] for plane in planes]) * np.c_[[0, 1, 1, 1]][..., None]
        for role in beside
    }
    assert images(stacks, axes="ZYX")["nuclear_ratio"][0] == pytest.approx(-1, abs=0.15)
