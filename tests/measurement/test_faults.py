"""Everyday faults of imaging leave the nuclear ratio right, or leave it out."""

import numpy as np
import pytest
from helpers.cultures import COLONY, CONFLUENT, culture

import protloc


@pytest.mark.parametrize("density", [COLONY, CONFLUENT])
@pytest.mark.parametrize("ratio", [-1, 2])
@pytest.mark.parametrize("seed", [0, 1])
def test_blank_neighbours_are_not_credited_with_a_transfected_cell(density, ratio, seed):
    dish = culture(density, seed, grid=5, off_centre=0.3)
    light = dish.light(ratio)
    light["protein"] *= np.isin(dish.cells, [8, 18])
    result = protloc.segment(dish.image(light))
    assert (result.cells["compartment"] != "no signal").sum() == 2
    assert result.images["nuclear_ratio"][0] == pytest.approx(ratio, abs=0.2)


@pytest.mark.parametrize("z", ["max", "mean"])
@pytest.mark.parametrize("ratio", [-1.5, 1])
def test_each_cell_of_a_stack_is_measured_at_its_own_height(ratio, z):
    dish = culture()
    through, beside = dish.light(ratio), dish.light(0)
    beside["nucleus"] *= 0.1
    # Odd cells have their nucleus in planes 1 and 2, even ones in planes 3 and 4.
    lowest = np.where(dish.cells % 2, 1, 3)
    planes = [
        dish.image(
            {r: np.where(np.isin(n - lowest, [0, 1]), through[r], beside[r]) for r in through}
        )
        for n in range(6)
    ]
    stacks = {role: np.stack([plane[role] for plane in planes]) for role in through}
    cells = protloc.segment(stacks, axes="ZYX", z=z).cells
    assert len(cells) == 16
    assert cells["nuclear_ratio"].to_numpy() == pytest.approx(ratio, abs=0.2)


@pytest.mark.parametrize("shift", [(3, -2), (0, 5)])
@pytest.mark.parametrize("ratio", [-1.5, 2.5])
def test_a_shifted_channel_is_moved_back(shift, ratio):
    field = culture().field(ratio)
    expected = protloc.segment(field)
    found = protloc.segment(field | {"protein": np.roll(field["protein"], shift, (0, 1))})
    assert found.cells["nuclear_ratio"].to_numpy() == pytest.approx(
        expected.cells["nuclear_ratio"], abs=0.02
    )
    assert [any("was moved" in n for n in each.notes) for each in (expected, found)] == [
        False,
        True,
    ]


def test_a_golgi_on_the_same_side_of_every_nucleus_is_no_shift():
    dish = culture()
    light = dish.light(0)
    light["protein"] += 900 * ((np.roll(dish.nuclei, 6, axis=1) > 0) & (dish.nuclei == 0))
    assert not any("was moved" in note for note in protloc.segment(dish.image(light)).notes)


@pytest.mark.parametrize(
    ("ratio", "top", "compartment"),
    [(1.5, 470, ""), (-1.5, 290, ""), (3, 1200, "nuclear"), (-3, 380, "cytoplasmic")],
)
def test_a_clipped_cell_keeps_only_a_compartment_that_clipping_cannot_make(ratio, top, compartment):
    field = culture().field(ratio)
    result = protloc.locate(field | {"protein": np.minimum(field["protein"], top)})
    image = result.images.iloc[0]
    assert (image["compartment"], image["flags"]) == (compartment, "saturated")
    assert "both" not in set(result.cells["compartment"])
    if not compartment:
        assert np.isnan(image["nuclear_ratio"]) and image["predicted"] == "unknown"
        assert "Too saturated to tell" in result.summary[0]


def hot(dish):
    field = dish.field(3)
    field["nucleus"][::90, ::70] = 65_535
    return field


def dying(dish):
    """Three cells in four are round and bright, with their DNA in specks."""
    light, dead = dish.light(-1), dish.cells % 4 > 0
    specks = (np.indices(dead.shape) % 9 < 4).all(axis=0)
    light["nucleus"] *= np.where(dead, 3 * specks, 1)
    light["protein"] = np.where(dead, 600 * (dish.nuclei > 0), light["protein"])
    return dish.image(light)


def clipped(dish):
    return {role: np.minimum(image, 380) for role, image in dish.field(1).items()}


def blank(dish):
    dirt = np.zeros(dish.cells.shape)
    dirt[2:12, 2:12] = 900
    return dish.image(dish.light(0) | {"protein": dirt})


@pytest.mark.parametrize("fault", [hot, dying, clipped, blank])
def test_a_fault_is_not_taken_for_swapped_channels(fault):
    assert not any("swapped" in text for text in protloc.segment(fault(culture())).warnings)


def test_swapped_channels_and_bleed_through_are_named():
    dish = culture()
    field, dna = dish.field(-1), dish.paint(4000, 0)
    swapped = {"protein": field["nucleus"], "nucleus": field["protein"]}
    assert "look swapped" in protloc.segment(swapped).warnings[0]
    bleeding = dish.image({"nucleus": dna, "protein": 0.1 * dna})
    assert "Bleed-through" in protloc.segment(bleeding).warnings[0]
    assert not protloc.segment(dish.field(4)).warnings
