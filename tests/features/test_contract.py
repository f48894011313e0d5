"""What every feature set promises. A new one is tested as soon as it is in the registry."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from protloc.core.cells import Crop
from protloc.features.registry import FEATURE_SETS, feature_class

SETS = {name: feature_class(name) for name in FEATURE_SETS}


def role_choices(kind):
    """The fewest roles that a set accepts, and all that it uses."""
    return dict.fromkeys([kind.needs, tuple(dict.fromkeys(kind.needs + kind.uses))])


pytestmark = pytest.mark.parametrize(
    "features, roles",
    [
        pytest.param(kind(), roles, id=f"{name}-{len(roles)}-roles")
        for name, kind in sorted(SETS.items())
        for roles in role_choices(kind)
    ],
)


def cell(roles, seed=0):
    """A textured ellipse with whole-number values, read-only as the views of a field are."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-48:49, -56:57]
    mask, nucleus = np.hypot(y / 38, x / 47) < 1, np.hypot(y - 4, x + 6) < 16
    channels = {}
    for role in roles:
        texture = gaussian_filter(rng.normal(size=mask.shape), 2)
        stained = nucleus if role == "nucleus" else mask
        image = stained * np.clip(110 + 250 * texture, 0, 240) + rng.normal(0, 2, mask.shape)
        channels[role] = np.rint(image).astype(np.float32)
        channels[role].flags.writeable = False
    return Crop(channels, mask, nucleus if "nucleus" in roles else None, 32.0)


def with_values(crop, change):
    changed = {role: change(image).astype(np.float32) for role, image in crop.channels.items()}
    return replace(crop, channels=changed)


def with_mask(crop, where):
    mask = np.zeros_like(crop.mask)
    mask[where] = True
    return replace(crop, mask=mask, nucleus=None if crop.nucleus is None else crop.nucleus & mask)


AWKWARD = {
    "one pixel": lambda crop: with_mask(crop, (50, 50)),
    "one pixel and no margin": lambda crop: replace(crop.zoom(0.001), scale=crop.scale),
    "a line without a nucleus": lambda crop: with_mask(crop, np.s_[14, 20:90]),
    "two far corners": lambda crop: with_mask(crop, ([0, -1], [0, -1])),
    "no margin": lambda crop: with_mask(crop, np.s_[:]),
    "all nucleus": lambda crop: replace(crop, nucleus=None if crop.nucleus is None else crop.mask),
    "black": lambda crop: with_values(crop, np.zeros_like),
    "saturated": lambda crop: with_values(crop, lambda image: np.full_like(image, 65535)),
    "below background": lambda crop: with_values(crop, lambda image: -1 - np.abs(image)),
    "one hot pixel": lambda crop: with_values(
        crop, lambda image: np.pad([[4095]], ((50, 46), (50, 62)))
    ),
}


def test_names_are_unique_and_match_the_columns(features, roles):
    table = features.measure([cell(roles)], roles)
    assert table.names == features.names(roles)
    assert len(set(table.names)) == len(table.names)
    assert table.values.shape == (1, len(table.names))
    assert table.values.dtype == np.float32
    assert table.names or table.arrays


def test_no_crops_give_an_empty_table_of_the_same_columns(features, roles):
    empty, full = features.measure([], roles), features.measure([cell(roles)], roles)
    assert empty.values.shape == (0, len(full.names))
    assert {name: len(each) for name, each in empty.arrays.items()} == dict.fromkeys(full.arrays, 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_cells_give_finite_full_rows(features, roles, case):
    table = features.measure([AWKWARD[case](cell(roles))], roles)
    assert table.values.shape == (1, len(features.names(roles)))
    assert np.isfinite(table.values).all()
    assert all(len(each) == 1 and np.isfinite(each[0]).all() for each in table.arrays.values())


@pytest.mark.parametrize("gain", [1 / 255, 16, 257, 1e-6])
def test_gain_and_bit_depth_change_nothing(features, roles, gain):
    crop = cell(roles)
    table = features.measure([crop, with_values(crop, lambda image: image * gain)], roles)
    for plain, scaled in (table.values, *table.arrays.values()):
        np.testing.assert_allclose(scaled, plain, rtol=2e-3, atol=2e-3)


def test_a_row_depends_on_its_own_cell_alone(features, roles):
    alone = features.measure([cell(roles)], roles)
    pair = features.measure([cell(roles, seed=1), cell(roles)], roles)
    both = [(alone.values, pair.values), *((a, pair.arrays[k]) for k, a in alone.arrays.items())]
    for single, double in both:
        np.testing.assert_allclose(double[1], single[0], rtol=1e-5, atol=1e-6)
    assert any(not np.array_equal(*double) for _, double in both)
