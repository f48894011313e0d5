import numpy as np
import pytest
from helpers.simulated_tissue import section

from protloc.io.channels.unmixing import ihc_field
from protloc.segmentation import nuclei
from protloc.segmentation.nuclei import find_tissue_nuclei


def assert_found(image, centres):
    stains = ihc_field(image).channels
    found = find_tissue_nuclei(stains["protein"], stains["nucleus"])
    assert len(set(found[centres[:, 1], centres[:, 0]]) - {0}) == len(centres)
    # A pale gap between brown cells at the frame can pass for a nucleus.
    assert found.max() <= 1.01 * len(centres)


@pytest.mark.parametrize(("diameter", "side"), [(8, 160), (20, 320), (50, 500), (120, 720)])
def test_size_is_found_from_the_section(diameter, side):
    assert_found(*section(diameter=diameter, side=side))


@pytest.mark.parametrize(
    "stain",
    [
        {"nuclear": 1, "hidden": True},
        {"nuclear": 0.6, "hidden": True, "positive": 0.4},
        {"cytoplasmic": 0.6, "pitch": 1.6},
        {"golgi": 0.8},
    ],
    ids=str,
)
def test_nuclei_are_found_wherever_the_dab_is(stain):
    assert_found(*section(**stain))


def test_tiles_lose_and_double_nothing(monkeypatch):
    monkeypatch.setattr(nuclei, "NETWORK_TILE", 100)
    assert_found(*section(0.5, positive=0.5))


def test_an_even_wash_has_no_nuclei():
    dab, haematoxylin = np.random.default_rng(0).normal(0.1, 0.01, (2, 300, 300))
    assert not find_tissue_nuclei(dab.astype(np.float32), haematoxylin.astype(np.float32)).any()
