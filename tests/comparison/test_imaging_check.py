"""Differences in imaging are no moves, and do not hide real ones."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers.experiments import CHANNELS, draw
from scipy.ndimage import gaussian_filter

import protloc

OFFSET, TOP = 100, 4095


def amplified(image, gain):
    protein = (OFFSET + gain * (image[0] - float(OFFSET))).clip(0, TOP)
    return np.stack([protein, image[1]])


def on_background(seed):
    image = draw(seed).astype(float)
    image[0] += 8 * np.random.default_rng(seed).poisson(60, image[0].shape)
    return image


def focused(seed, blur=0.0):
    light = gaussian_filter((draw(seed) - float(OFFSET)) / 8, (0, blur, blur)).clip(0)
    return OFFSET + 8 * np.random.default_rng(seed).poisson(light)


def responding(seed):
    """The protein of three cells in four has gone into the nucleus, where it saturates."""
    cells = [amplified(draw([seed, n], moved=1, grid=1), 7) for n in range(3)]
    return np.block([[draw(seed, grid=1), cells[0]], cells[1:]])


def compared(folder, control, treated):
    rows = []
    for seed in range(8):
        image = (control, treated)[seed % 2](seed).astype(np.uint16)
        tifffile.imwrite(folder / f"{seed}.tif", image, imagej=True, metadata={"axes": "CYX"})
        rows.append({"image": f"{seed}.tif", "condition": "ct"[seed % 2], "replicate": seed})
    pd.DataFrame(rows).to_csv(folder / "sheet.csv", index=False)
    return protloc.compare(
        folder / "sheet.csv", folder / "out", control="c", channels=CHANNELS, jobs=1
    )


@pytest.mark.parametrize(
    ("control", "treated"),
    [
        pytest.param(draw, lambda seed: amplified(draw(seed, light=0.25), 4), id="gain"),
        pytest.param(on_background, draw, id="background"),
        pytest.param(focused, lambda seed: focused(seed, 1.0), id="focus"),
        pytest.param(draw, lambda seed: amplified(draw(seed), 6), id="clipping"),
    ],
)
def test_imaging_changes_the_profile_and_is_no_move(control, treated, tmp_path):
    changes = compared(tmp_path, control, treated).changes.set_index("measure")
    assert changes.loc["profile", "ci_low"] > 0
    assert not changes["moved"].any()


def test_a_move_is_found_when_the_cells_that_respond_saturate(tmp_path):
    found = compared(tmp_path, draw, responding)
    assert found.cells["flags"].str.contains("saturated").sum() == 12
    assert "moves into the nucleus" in found.summary[0]


def test_a_new_pattern_within_the_cytoplasm_is_found_by_the_profile(tmp_path):
    changes = compared(tmp_path, draw, lambda seed: draw(seed, "Mitochondria")).changes
    assert changes.set_index("measure").loc["profile", "moved"]
