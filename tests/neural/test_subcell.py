import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from helpers.subcell_weights import (
    CLASSIFIER,
    ENCODER,
    LOCATIONS,
    random_classifier,
    random_encoder,
    save,
    simulated_cell,
    write_fitted_weights,
    write_random_weights,
)
from scipy.special import expit, logit

from protloc.core.caching import caching
from protloc.core.cells import Crop
from protloc.core.errors import SetupError
from protloc.core.locations import GO_IDS
from protloc.model.parts import feature_set

pytestmark = pytest.mark.deep
ROLES = ("protein", "nucleus")
FIRST = CLASSIFIER.format(0)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return write_fitted_weights(tmp_path_factory.mktemp("fitted"))


@pytest.fixture(scope="module")
def features(fitted):
    return feature_set(f"subcell:{fitted}")


@pytest.fixture
def folder(tmp_path):
    return write_random_weights(tmp_path / "weights")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROTLOC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(folder, cache, monkeypatch):
    """Serves `folder` in the publishers' place. `missing` bytes of the encoder never arrive."""
    state = SimpleNamespace(asked=[], missing=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            file = folder / self.path.removeprefix("/models/")
            if not file.is_file():
                return self.send_error(403)
            body = file.read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body[: len(body) - state.missing * (file.name == ENCODER)])

        def log_message(self, *_):
            pass

    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        state.host = f"127.0.0.1:{http.server_port}"
        monkeypatch.setattr("protloc.neural.subcell.weights.ADDRESS", f"http://{state.host}/models")
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield state
        http.shutdown()


def find_weights(folder=""):
    from protloc.neural.subcell.weights import find_weights

    return find_weights(str(folder))


def prepare(crop):
    from protloc.neural.subcell.preparation import prepare

    return prepare(crop)


def cell(location="Nucleoli", seed=0):
    return simulated_cell(location, np.random.default_rng(seed))


def with_values(crop, change):
    return replace(crop, channels={k: np.float32(change(v)) for k, v in crop.channels.items()})


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_the_default_size_is_vit_b_with_two_pooling_heads():
    import torch

    from protloc.neural.subcell.network import Encoder

    with torch.device("meta"):
        encoder = Encoder()
    assert encoder.n_outputs == 1536
    assert sum(each.numel() for each in encoder.parameters()) == 86_842_114


def test_the_network_gives_what_the_reference_layers_gave(tmp_path):
    """The values are from `ViTModel` of transformers 4.45.1, pooled as the publishers do."""
    rng = np.random.default_rng(0)
    save(random_encoder(rng, width=128, depth=2), tmp_path / ENCODER)
    save(random_classifier(rng, width=128), tmp_path / FIRST)
    vectors, _ = find_weights(tmp_path).load().run(rng.random((1, 2, 96, 96), np.float32))
    expected = [-0.767166, 0.658039, 0.959693, -0.024368, 0.220092, -0.649616]
    np.testing.assert_allclose(vectors[0, ::50], expected, atol=2e-5)


def test_the_logits_are_those_of_the_mean_probability(tmp_path):
    import torch

    network = find_weights(write_random_weights(tmp_path, n_classifiers=3)).load()
    images = np.random.default_rng(0).random((2, 2, 32, 32), np.float32)
    vectors, logits = network.run(images)
    each = [layers.cpu()(torch.tensor(vectors)).detach().numpy() for layers in network.classifiers]
    assert len(each) == 3
    np.testing.assert_allclose(logits, logit(expit(each).mean(axis=0)), atol=1e-5)
    for layers in network.classifiers:
        layers[-1].bias.data = torch.full((31,), 500.0)
    assert np.isfinite(network.run(images)[1]).all()


@pytest.mark.parametrize("scale", [20, 90, 260])
def test_a_cell_is_centred_masked_and_brought_to_the_published_pixel_size(scale):
    y, x = np.mgrid[: 3 * scale, : 4 * scale]
    distance = np.hypot(y - 1.2 * scale, x - 1.3 * scale) / scale
    channels = {"protein": np.full(y.shape, 50, np.float32), "nucleus": 200 * (distance < 0.5)}
    dna, protein = prepare(Crop(channels, distance < 1, distance < 0.5, scale))
    assert dna.shape == (640, 640)
    assert 2 * np.sqrt((dna > 0.5).sum() / np.pi) * 0.0800885 == pytest.approx(14, rel=0.03)
    np.testing.assert_allclose(np.argwhere(protein > 0).mean(axis=0), 320, atol=6)
    assert (dna.max(), protein.max(), protein[320, 100]) == pytest.approx((1, 0.25, 0))


def test_random_weights_are_refused_every_time(folder, cache):
    for _ in range(2):
        with pytest.raises(SetupError, match="of 6 plain simulated cells wrongly") as error:
            feature_set(f"subcell:{folder}")
        assert error.value.file == folder


def test_a_pass_is_remembered_for_those_weights_alone(fitted, folder, cache, monkeypatch):
    from protloc.neural.subcell import check, checked_weights

    with caching(False):
        checked_weights(str(fitted))
    assert not cache.exists()
    revision = checked_weights(str(fitted)).revision
    monkeypatch.setattr(check, "trial_cells", lambda: 1 / 0)
    copy = shutil.copytree(fitted, folder.with_name("copy"))
    assert checked_weights(str(copy)).revision == revision
    shutil.copy(folder / FIRST, copy / FIRST)
    with pytest.raises(ZeroDivisionError):
        checked_weights(str(copy))


def test_fitted_weights_call_new_cells(features):
    table = features.measure([cell(name, seed=7) for name in LOCATIONS], ROLES)
    assert table.names[:128] == tuple(f"subcell_{i}" for i in range(128))
    calls = [table.names[128 + i] for i in table.values[:, 128:].argmax(axis=1)]
    assert calls == [f"logit_{name}" for name in LOCATIONS]
    assert features.measure([], ROLES).values.shape == (0, 128 + 31)


def test_the_classes_are_the_atlas_s_in_the_published_order():
    from protloc.neural.subcell import CLASSES

    assert list(CLASSES) == [*sorted(set(CLASSES) - {"Negative"}), "Negative"]
    assert {name.lower() for name in CLASSES} - set(GO_IDS) == {"nucleoli rim", "negative"}


def test_gain_and_other_cells_change_nothing(features):
    crop = cell()
    others = [cell("Cytosol"), *(with_values(crop, lambda x, g=g: x * g) for g in (1e-6, 257))]
    alone = features.measure([crop], ROLES).values[0]
    for row in features.measure(others, ROLES).values[1:]:
        np.testing.assert_allclose(row, alone, rtol=2e-3, atol=2e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_cells_give_finite_values(features):
    crop = cell()
    corners = np.zeros_like(crop.mask)
    corners[[0, -1], [0, -1]] = True
    crops = [
        crop.zoom(0.001),
        replace(crop, mask=corners, scale=10),
        with_values(crop, np.zeros_like),
        with_values(crop, lambda image: -1 - np.abs(image)),
        replace(with_values(crop, np.ones_like), mask=np.ones_like(corners), scale=10),
    ]
    assert np.isfinite(features.measure(crops, ROLES).values).all()


def test_a_whole_field_gets_the_mean_of_its_tiles(features):
    crops = [cell(name) for name in LOCATIONS[:2]]
    crops = [replace(crop, mask=np.ones_like(crop.mask), scale=60) for crop in crops]
    channels = {role: np.hstack([crop.channels[role] for crop in crops]) for role in ROLES}
    field = Crop(channels, np.ones(channels["protein"].shape, bool), None, 60, "image")
    *halves, whole = features.measure([*crops, field], ROLES).values
    np.testing.assert_allclose(whole, np.mean(halves, axis=0), atol=1e-4)


def test_a_folder_may_be_flat_or_be_subcellportable_s(folder):
    revision = find_weights(folder).revision
    flat = (folder / FIRST).rename(folder / (folder / FIRST).name)
    assert find_weights(folder).revision == revision
    flat.rename(folder / "classifier_s0.pth")
    (folder / ENCODER).rename(folder / "encoder.pth")
    assert find_weights(folder).revision == revision


def without(tensors, name):
    return {key: each for key, each in tensors.items() if key != name}


@pytest.mark.parametrize("name", [ENCODER, FIRST])
@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda path, _: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path, _: path.write_bytes(b""), "damaged"),
        (lambda path, _: path.write_text("<html>Sign in</html>"), "damaged"),
        (lambda path, _: save({"object": SimpleNamespace()}, path), "damaged"),
        (lambda path, tensors: save({"state_dict": tensors}, path), "something else"),
        (lambda path, _: save({}, path), "holds nothing"),
        (lambda path, tensors: save(without(tensors, min(tensors)), path), "holds nothing"),
        (lambda path, t: save(t | {"encoder.more": t[min(t)]}, path), "instead of nothing"),
    ],
)
def test_a_spoilt_file_is_named(folder, name, spoil, message):
    import torch

    spoil(folder / name, torch.load(folder / name))
    with pytest.raises(SetupError, match=message) as error:
        feature_set(f"subcell:{folder}")
    assert error.value.file == folder / name


def test_the_variant_for_four_channels_is_refused(folder):
    save(random_encoder(np.random.default_rng(0), channels=4), folder / ENCODER)
    with pytest.raises(SetupError, match=r"\[64, 4, 16, 16\] instead of \[64, 2, 16, 16\]"):
        feature_set(f"subcell:{folder}")


def test_what_is_missing_is_named(folder):
    with pytest.raises(SetupError, match="no such folder"):
        find_weights(folder / "absent")
    for name, message in ((FIRST, "has no DNA-Protein_MAE_MLP"), (ENCODER, f"has no {ENCODER}")):
        (folder / name).unlink()
        with pytest.raises(SetupError, match=message):
            find_weights(folder)


def test_weights_are_downloaded_once(server, folder, cache):
    weights = find_weights()
    assert weights == find_weights()
    assert server.asked == [f"/models/{FIRST}", f"/models/{ENCODER}"]
    assert weights.encoder.is_relative_to(cache)
    assert weights.revision == find_weights(folder).revision


@pytest.mark.parametrize(
    "fault, message",
    [("refused", "answered 403"), ("cut", "could not be fetched"), ("page", "something else")],
)
def test_a_failed_download_leaves_no_part_and_can_be_repeated(
    server, folder, cache, fault, message
):
    whole = (folder / ENCODER).read_bytes()
    if fault == "refused":
        (folder / ENCODER).unlink()
    if fault == "page":
        (folder / ENCODER).write_text("<html>Sign in</html>")
    server.missing = 1000 * (fault == "cut")
    with pytest.raises(SetupError, match=f"{ENCODER} .*{message}"):
        find_weights()
    assert files_in(cache) == [(folder / FIRST).name]
    server.missing = 0
    (folder / ENCODER).write_bytes(whole)
    assert find_weights().encoder.read_bytes() == whole


@pytest.mark.parametrize("scheme", ["http", "unknown"])
def test_a_proxy_that_refuses_or_cannot_be_used_is_a_plain_error(
    server, cache, monkeypatch, scheme
):
    monkeypatch.setenv("http_proxy", f"{scheme}://{server.host}")
    with pytest.raises(SetupError, match="any proxy"):
        find_weights()
    assert files_in(cache) == []


def test_a_cache_that_cannot_be_written_is_a_plain_error(server, cache):
    cache.touch()
    with pytest.raises(SetupError, match="could not be saved"):
        find_weights()
