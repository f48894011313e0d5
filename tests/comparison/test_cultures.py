"""Crowding, the DNA stain and a shifted channel make no hit, and hide no move."""

import numpy as np
import pandas as pd
import pytest
from helpers.cultures import CONFLUENT, SPARSE, culture

import protloc


def plain(seed, ratio):
    return culture(SPARSE, seed, grid=3).field(ratio)


def confluent(seed, ratio):
    return culture(CONFLUENT, seed, grid=5).field(ratio)


def leaky(seed, ratio):
    dish = culture(SPARSE, seed, grid=3)
    return dish.image(dish.light(ratio) | {"nucleus": dish.paint(700, 300)})


def shifted(seed, ratio):
    field = plain(seed, ratio)
    return field | {"protein": np.roll(field["protein"], (2, 3), (0, 1))}


def compare(control, treated):
    rows = [
        (control, treated)[seed % 2](seed) | {"condition": "ct"[seed % 2], "replicate": seed}
        for seed in range(6)
    ]
    return protloc.compare(pd.DataFrame(rows), control="c")


def ratio_of(result):
    return result.changes.set_index("measure").loc["nuclear_ratio"]


@pytest.mark.parametrize("fault", [confluent, leaky, shifted])
def test_a_fault_is_no_move_and_hides_none(fault):
    assert not compare(lambda s: fault(s, 0.7), lambda s: plain(s, 0.7)).changes["moved"].any()
    result = compare(lambda s: fault(s, 0.7), lambda s: plain(s, 1.5))
    assert ratio_of(result)["moved"]
    assert ratio_of(result)["effect"] == pytest.approx(0.8, abs=0.1)
    assert not result.warnings


def test_with_no_glass_on_either_side_a_dimmer_protein_is_no_move():
    def dimmer(seed):
        dish = culture(CONFLUENT, seed, grid=5)
        light = dish.light(1.5)
        return dish.image(light | {"protein": light["protein"] / 3})

    unmoved = compare(lambda s: confluent(s, 1.5), dimmer)
    assert ratio_of(unmoved)["effect"] < -0.25 and not ratio_of(unmoved)["moved"]
    assert ratio_of(compare(lambda s: confluent(s, -0.5), dimmer))["moved"]


def test_a_side_without_a_background_is_not_compared_with_one_that_had_it_removed():
    result = compare(
        lambda s: confluent(s, 1.5) | {"laser": 1}, lambda s: plain(s, 1.5) | {"laser": 2}
    )
    assert ratio_of(result)["effect"] == pytest.approx(0, abs=0.1)
    assert not result.changes["moved"].any()


def test_bleed_through_from_a_brighter_stain_is_named_and_is_no_move():
    def bleeding(seed, stain):
        dish = culture(SPARSE, seed, grid=3)
        dna = dish.paint(stain, 0)
        return dish.image({"nucleus": dna, "protein": dish.paint(125, 250) + 0.15 * dna})

    result = compare(lambda s: bleeding(s, 900), lambda s: bleeding(s, 2700))
    assert ratio_of(result)["effect"] > 0.7 and not ratio_of(result)["moved"]
    assert any("Bleed-through from the DNA channel" in text for text in result.warnings)
