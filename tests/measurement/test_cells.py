from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers.drawn_cells import draw_cells, noisy

from protloc.core.crops import crop_cells
from protloc.core.field import Field
from protloc.features.alterations import perturb_masks
from protloc.measurement.background import remove_background
from protloc.measurement.cells import measure_cells
from protloc.measurement.columns import COLUMNS
from protloc.segmentation.cells import find_cells

DRAWING = draw_cells()


def described(field, unit=None):
    cells = find_cells(field, unit)
    return pd.DataFrame(measure_cells(field, remove_background(field, cells), cells))


def mapped(field, change):
    changed = {role: change(image) for role, image in field.channels.items()}
    return Field({role: np.ascontiguousarray(x, np.float32) for role, x in changed.items()})


def flagged(table, flag):
    return table.cell[[flag in flags.split(";") for flags in table["flags"]]].tolist()


@pytest.mark.parametrize("diameter", [12, 24, 70])
@pytest.mark.parametrize(
    ("nuclear", "compartment"), [(15, "cytoplasmic"), (60, "both"), (240, "nuclear")]
)
def test_nuclear_ratio_is_the_drawn_one(diameter, nuclear, compartment):
    table = described(draw_cells(diameter, 2, 2).field(nuclear, 60))
    assert table.nuclear_ratio.to_numpy() == pytest.approx(np.log2(nuclear / 60), abs=0.2)
    assert set(table.compartment) == {compartment}
    assert set(table["flags"]) == {""}


def test_ratio_in_a_confluent_field():
    field = mapped(draw_cells(24, 7, 7, 1.9).field(40, 80), lambda x: x[20:-20, 20:-20])
    assert described(field).nuclear_ratio.median() == pytest.approx(-1, abs=0.25)


def test_empty_cytoplasm_gives_a_finite_ratio():
    assert described(DRAWING.field(100, 0)).nuclear_ratio.between(3, 6).all()


def test_position_area_and_intensity():
    table = described(DRAWING.field(mask=DRAWING.cells))
    y, x = np.nonzero(DRAWING.cells == 6)
    line = table.set_index("cell").loc[6]
    assert (line.x, line.y, line.area) == pytest.approx((x.mean(), y.mean(), len(x)))
    assert line.intensity == pytest.approx(100, abs=3)


@pytest.mark.parametrize("spacing", [2.1, 3.0])
@pytest.mark.parametrize("body", [True, False])
def test_cells_that_do_not_express(spacing, body):
    drawing = draw_cells(spacing=spacing)
    levels = np.array([0, 100, 0, 100, 0, 12, 0, 100, 100])
    table = described(drawing.field(levels, levels, body))
    drawn = levels[drawing.cells[table.y.astype(int), table.x.astype(int)] - 1]
    assert np.array_equal(table.compartment == "no signal", drawn == 0)
    assert table.nuclear_ratio[drawn == 0].isna().all()


@pytest.mark.parametrize("gain", [1e-4, 1, 1e4])
def test_signal_is_judged_against_noise(gain):
    for level, expected in ((0, "no signal"), (8, "both")):
        table = described(mapped(DRAWING.field(level, level), lambda x: x * gain))
        assert set(table.compartment) == {expected}


def test_a_single_spot_is_signal():
    field = DRAWING.field(0, 0, body=True, mask=DRAWING.cells)
    field.channels["protein"][47:50, 65:68] += 60
    assert (described(field).compartment != "no signal").tolist() == [True] + [False] * 8


@pytest.mark.parametrize("gain", [16, 1 / 255])
def test_bit_depth_changes_nothing(gain):
    field = DRAWING.field(np.arange(9) * 25, np.arange(9) * 10, body=True)
    table, scaled = described(field), described(mapped(field, lambda x: x * gain))
    assert scaled.nuclear_ratio.to_numpy() == pytest.approx(
        table.nuclear_ratio, abs=0.01, nan_ok=True
    )
    assert scaled[["area", "compartment", "flags"]].equals(table[["area", "compartment", "flags"]])


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr])
def test_turning_changes_little(turn):
    field = DRAWING.field(np.arange(1, 10) * 25, 60)
    ratios = (np.sort(described(f).nuclear_ratio) for f in (field, mapped(field, turn)))
    assert np.abs(np.subtract(*ratios)).max() < 0.05


def test_each_flag_is_raised_for_its_cell_alone():
    mask = DRAWING.cells.copy()
    mask[84, 84], mask[:6, 70:100] = 20, 21
    missing = DRAWING.nuclei == 4
    field = DRAWING.field(mask=mask, nucleus_mask=DRAWING.nuclei, missing=missing)
    protein, stain = field.channels["protein"], field.channels["nucleus"]
    protein[mask == 1], protein[DRAWING.nuclei == 2] = 120, 255
    stain[mask == 3] = cv2.GaussianBlur(stain, (0, 0), 4)[mask == 3]
    table = described(field)
    expected = {
        "flat": [1, 20],
        "saturated": [2],
        "blurred": [3],
        "missing pixels": [4],
        "tiny": [20],
        "border": [21],
        "no nucleus": [20, 21],
        "dim": [20, 21],
    }
    assert {flag: flagged(table, flag) for flag in expected} == expected


def test_field_without_a_protein_channel():
    table = described(Field({"nucleus": noisy(DRAWING.paint(100))}))
    assert len(table) == 9
    assert table.intensity.isna().all()
    assert set(table.compartment) == {""}


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (9, 100), (40, 40)])
@pytest.mark.parametrize("roles", [["protein"], ["protein", "nucleus"], ["brightfield"]])
@pytest.mark.parametrize("unit", ["cell", "image"])
@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.filterwarnings("error")
def test_empty_fields_and_odd_masks(shape, roles, unit, noise):
    field = Field({role: noisy(np.zeros(shape), noise, seed=n) for n, role in enumerate(roles)})
    table = described(field, unit)
    assert (tuple(table)[: len(COLUMNS)], len(table)) == (tuple(COLUMNS), 0)
    everything, speck = np.ones(shape, np.int32), np.zeros(shape, np.int32)
    speck[0, 0] = 1
    for masks in (
        {"mask": everything},
        {"mask": speck},
        {"nucleus_mask": speck},
        {"nucleus_mask": everything},
    ):
        masked = replace(field, **masks)
        assert len(described(masked, unit)) == 1
        (crop,) = crop_cells(masked, find_cells(masked, unit))
        assert perturb_masks(crop, np.random.default_rng(0)).mask.any()


def test_cytoplasm_of_cells_out_of_view_is_not_background():
    nuclei = np.pad(draw_cells(30, 2, 2).nuclei, ((0, 0), (0, 300))) > 0
    channels = {"nucleus": noisy(200 * nuclei), "protein": noisy(np.where(nuclei, 10, 150), seed=1)}
    assert set(described(Field(channels)).compartment) == {"cytoplasmic"}
