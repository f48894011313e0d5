import cv2
import numpy as np
import pandas as pd
import pytest
from helpers.simulated_tissue import section
from PIL import Image

from protloc.io.channels.unmixing import ihc_field
from protloc.pipeline.segmented import Segmented
from protloc.segmentation.tissue import find_artefacts

GLASS = np.array([240, 236, 244])
Y, X = np.mgrid[:320, :400]
BAND = (np.abs(Y - 0.5 * X - 70) < 30) & (X < 320)


def with_pigment(image, density=1.0, blur=1.0):
    rng = np.random.default_rng(1)
    grains = np.zeros(image.shape[:2], np.float32)
    for centre in rng.uniform(20, 300, (12, 2)):
        for x, y in rng.normal(centre, 10, (8, 2)).astype(int).tolist():
            cv2.circle(grains, (x, y), 3, density, -1)
    return (image * 10 ** -cv2.GaussianBlur(grains, (0, 0), blur)[..., None]).astype(np.uint8)


def with_fold(image, layers=3):
    thickness = 1 + (layers - 1) * cv2.GaussianBlur(BAND.astype(np.float32), (0, 0), 2)
    return (GLASS * (image / GLASS) ** thickness[..., None]).clip(0, 255).astype(np.uint8)


def segmented(image, unit="image", unmixing="density"):
    return Segmented(ihc_field(image, unmixing=unmixing), unit)


@pytest.mark.parametrize("unmixing", ["density", "linear"])
@pytest.mark.parametrize("density, blur", [(0.4, 1), (1, 1), (1, 2), (3, 1)])
def test_pigment_is_no_signal(density, blur, unmixing):
    table = segmented(with_pigment(section()[0], density, blur), unmixing=unmixing).table
    assert table["compartment"].tolist() == ["no signal"]


@pytest.mark.parametrize("radius", [10, 60])
def test_round_blots_of_ink_are_no_signal(radius):
    image = section()[0]
    for centre in (80, 80), (240, 80), (80, 240), (240, 240):
        cv2.circle(image, centre, radius, (15, 15, 15), -1)
    assert segmented(image).table["compartment"].tolist() == ["no signal"]


@pytest.mark.parametrize(
    "stain, layers",
    [
        ({"cytoplasmic": 0.06}, 2),
        ({"cytoplasmic": 0.06}, 3),
        ({"haematoxylin": np.array([0.66, 0.64, 0.39])}, 3),
    ],
)
def test_a_fold_is_no_signal(stain, layers):
    table = segmented(with_fold(section(**stain)[0], layers)).table
    assert table[["compartment", "flags"]].to_numpy().tolist() == [["no signal", "obscured"]]


@pytest.mark.parametrize("spoil", [with_pigment, with_fold])
def test_no_cell_is_stained_by_them_and_features_do_not_see_them(spoil):
    found = segmented(spoil(section(cytoplasmic=0.06)[0]), "cell")
    assert set(found.table["compartment"]) == {"no signal"}
    assert 0 < found.table["flags"].str.contains("obscured").mean() < 0.8
    assert found.clean.channels["protein"].max() < 0.15 < found.field.channels["protein"].max()


@pytest.mark.parametrize("spoil", [lambda image: with_pigment(image, 2.5), with_fold])
@pytest.mark.parametrize("nuclear, cytoplasmic", [(0.6, 0.2), (0.4, 0.4), (0.1, 0.3)])
def test_a_stained_section_keeps_its_ratio(spoil, nuclear, cytoplasmic):
    image = section(nuclear, cytoplasmic)[0]
    before, after = (segmented(each).table.iloc[0] for each in (image, spoil(image)))
    assert after["compartment"] == before["compartment"]
    assert after["nuclear_ratio"] == pytest.approx(before["nuclear_ratio"], abs=0.2)


@pytest.mark.parametrize(
    "stain",
    [
        {"nuclear": 3, "positive": 0.2},
        {"nuclear": 0.25, "haematoxylin": np.array([0.66, 0.64, 0.39])},
        {"nuclear": 0.3, "pitch": 1.15},
        {"cytoplasmic": 2},
        {"golgi": 1.5},
        {"pitch": 1.0},
    ],
    ids=str,
)
def test_dark_grey_and_crowded_stains_are_kept(stain):
    assert not find_artefacts(ihc_field(section(**stain)[0]), 20).any()


@pytest.mark.parametrize("stain", [{"cytoplasmic": 0.4}, {"nuclear": 0.8}], ids=str)
def test_a_strip_of_stained_epithelium_is_no_fold(stain):
    dense = GLASS * (section(**stain, pitch=1.3)[0] / GLASS) ** 1.5
    image = np.where(BAND[..., None], dense.clip(0, 255), section()[0]).astype(np.uint8)
    assert find_artefacts(ihc_field(image), 20).mean() < 0.01


def test_real_stains_are_kept_and_a_real_fold_is_not(data):
    def marked(name):
        field = ihc_field(np.asarray(Image.open(data / "ihc" / name)))
        return find_artefacts(field, 18 if "ki67" in name else 25), field.channels["protein"]

    for name in pd.read_csv(data / "ihc" / "sheet.csv")["ihc_image"][[3, 7, 18, 22]]:
        artefacts, dab = marked(name)
        assert artefacts[dab > 0.5].mean() < 0.05
    assert marked("images/ki67_14.jpg")[0][10:30, 680:740].all()
