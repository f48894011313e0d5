import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers.sheets import write_sheet
from scipy.ndimage import gaussian_filter

import protloc
from protloc.core.cells import Crop
from protloc.core.errors import InputError, SetupError
from protloc.model.file import load_model
from protloc.model.parts import feature_set

pytestmark = pytest.mark.deep
ROLES = ("protein",)


def cell(seed=0, height=38):
    y, x = np.mgrid[-48:49, -56:57]
    mask = np.hypot(y / height, x / 47) < 1
    texture = gaussian_filter(np.random.default_rng(seed).normal(size=mask.shape), 2)
    return Crop({"protein": np.float32(mask * (110 + 250 * texture))}, mask, None, 32.0)


def with_protein(crop, image):
    return replace(crop, channels={"protein": np.float32(image)})


@pytest.fixture(params=["test_vit", "test_resnet"])
def small(request, weights_folder):
    return feature_set(f"embedding:{weights_folder(request.param)}")


def test_gain_neighbours_and_company_change_nothing(small):
    crop = cell(height=15)
    protein = crop.channels["protein"]
    same = [with_protein(crop, 257 * protein), with_protein(crop, protein + 900 * ~crop.mask)]
    (alone,) = small.measure([crop], ROLES).values
    other, *others = small.measure([cell(seed=1), *same], ROLES).values
    np.testing.assert_allclose(others, [alone, alone], atol=1e-4)
    assert np.abs(other - alone).max() > 0.01


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_cells_and_none_give_finite_full_samples(small):
    crop = cell()
    corners = np.zeros((900, 900), bool)
    corners[[0, -1], [0, -1]] = True
    crops = [
        crop.zoom(0.001),
        with_protein(crop, 0 * crop.mask),
        with_protein(crop, -1.0 * crop.mask),
        Crop({"protein": np.float32(corners)}, corners, None, 90.0),
    ]
    for features in (small, feature_set("pixels:64")):
        table, width = features.measure(crops, ROLES), len(features.names(ROLES))
        assert table.values.shape == (4, width) and np.isfinite(table.values).all()
        assert features.measure([], ROLES).values.shape == (0, width)


def test_a_cell_that_fills_its_square_gets_timms_own_answer(weights_folder):
    import torch

    from protloc.neural.embedding import CellImage

    features = feature_set(f"embedding:{weights_folder('test_vit')}")
    crop = replace(cell(), mask=np.pad(np.ones((80, 80), bool), ((8, 9), (16, 17))))
    image = CellImage.of(crop)
    with torch.no_grad():
        ((patches, first),) = features.model.cpu().forward_intermediates(
            features.colours([image]), [3], True, norm=True, intermediates_only=True
        )  # The fourth of its six blocks.
    weights = image.protein.reshape(14, 16, 14, 16).mean(axis=(1, 3)) + 1e-3
    expected = np.r_[first.ravel(), (patches[0].numpy() * weights / weights.sum()).sum(axis=(1, 2))]
    np.testing.assert_allclose(features.measure([crop], ROLES).values[0], expected, atol=1e-4)


def test_patches_are_pooled_by_compartment(weights_folder):
    features, crop = feature_set(f"embedding:{weights_folder('test_vit')}"), cell()
    left = crop.mask & (np.arange(113) < 40)
    crops = [replace(crop, nucleus=each) for each in (left, crop.mask & ~left, left & False)]
    values = features.measure(crops, ("protein", "nucleus")).values
    first, swapped, missing = values.reshape(3, 3, -1)
    np.testing.assert_allclose(first, swapped[[0, 2, 1]], atol=1e-4)
    np.testing.assert_allclose(missing[1], missing[2], atol=1e-4)
    assert np.abs(first[1] - first[2]).max() > 0.01


def test_dinov2_in_timms_network_gives_what_transformers_gives():
    import torch

    from protloc.neural.weights import backbone, find_weights

    weights = find_weights("facebook/dinov2-small")
    model = backbone(weights.architecture, 224).eval()
    weights.load_into(model)
    image = torch.sin(torch.arange(3 * 224 * 224) / 37).view(1, 3, 224, 224)
    with torch.no_grad():
        found = model(image)[0, :6]
    # `pooler_output` of Dinov2Model, in transformers 5.27.1.
    np.testing.assert_allclose(
        found, [-1.3605, 1.4679, 0.5168, -0.2799, -0.2864, -0.9627], atol=2e-3
    )


def test_the_revision_follows_the_weights_and_not_their_place(weights_folder, tmp_path):
    first, second = (weights_folder("test_resnet", seed) for seed in (0, 1))
    copy = shutil.copytree(first, tmp_path / "copy")
    revisions = [feature_set(f"embedding:{each}").revision() for each in (first, copy, second)]
    assert revisions[0] == revisions[1] != revisions[2]


def test_cached_weights_cost_no_request(monkeypatch):
    from protloc.neural import weights

    expected = weights.find_weights("timm/resnet18.a1_in1k").file
    monkeypatch.setattr(weights, "hf_hub_download", lambda *_: pytest.fail("asked the hub"))
    assert weights.find_weights.__wrapped__("resnet18.a1_in1k").file == expected


def test_weights_that_cannot_be_fetched_are_not_replaced(monkeypatch):
    from protloc.neural import weights

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(SetupError, match="`nobody/nothing` could not be fetched"):
        weights.find_weights("nobody/nothing")


@pytest.mark.parametrize("name", ["resnet17", "resnet18.nothing", "./absent", "hf-hub:a"])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(SetupError, match="neither a folder nor"):
        feature_set(f"embedding:{name}")


@pytest.mark.parametrize(
    "file, content, message",
    [
        ("model.safetensors", None, "Pickled weights"),
        ("model.safetensors", "cut short", "damaged"),
        ("config.json", '{"model_type": "bert"}', "neither a timm model"),
        ("config.json", '{"architecture": "test_vit", COLOURS}', "do not fit"),
        ("config.json", '{"architecture": "local-dir:/resnet18", COLOURS}', "no network"),
    ],
)
def test_a_bad_folder_is_named(weights_folder, file, content, message):
    folder = weights_folder("test_resnet")
    if content is None:
        (folder / file).rename(folder / "pytorch_model.bin")
    else:
        colours = '"pretrained_cfg": {"mean": [0, 0, 0], "std": [1, 1, 1]}'
        (folder / file).write_text(content.replace("COLOURS", colours))
    with pytest.raises(SetupError, match=message):
        feature_set(f"embedding:{folder}")


def test_deep_trains_locates_and_refuses_other_weights(tmp_path, monkeypatch):
    rows = [{"location": name} for name in ("Nucleoli", "Cytosol") * 2]
    protloc.train(write_sheet(tmp_path, rows), tmp_path / "m", recipe="deep", jobs=1)
    fresh = write_sheet(tmp_path, rows[:2], seed=1, name="fresh.csv")
    found = protloc.locate(fresh, tmp_path / "out", model=tmp_path / "m", jobs=1)
    assert found.images["best_guess"].tolist() == ["Nucleoli", "Cytosol"]
    model = load_model(tmp_path / "m")
    assert len(model.classifier.learner_.experts_) == 2
    assert model.summary()["feature_versions"]["embedding"]["revision"].startswith("sha256:")
    monkeypatch.setattr(feature_set("embedding"), "revision", lambda: "sha256:other")
    with pytest.raises(InputError, match="same protloc and weights"):
        load_model(tmp_path / "m")
