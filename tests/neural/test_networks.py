import numpy as np
import pytest
from helpers.sheets import write_sheet

import protloc
from protloc.core.errors import SetupError
from protloc.learning.base import Context, Learner
from protloc.model.file import load_model
from protloc.model.parts import feature_set, part_class

pytestmark = pytest.mark.deep


def images(count=24, seed=0):
    """Class 0 has a bright block in the upper left quarter, and class 1 is speckled."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 30, (count, 1, 64, 64), np.uint8), np.arange(count) % 2
    X[y == 0, :, 4:28, 4:28] += 200
    X[y == 1] += 200 * (rng.random(X[y == 1].shape) < 0.1).astype(np.uint8)
    return X, y


@pytest.fixture(scope="module")
def small(weights_folder):
    settings = {"backbone": str(weights_folder("test_resnet")), "batch_size": 6, "epochs": 8}
    return lambda **changes: part_class("fine-tuned", Learner)(**settings | changes)


def test_a_narrow_plcnn_learns():
    narrow = part_class("plcnn", Learner)(width=1 / 16, epochs=4, batch_size=8, learning_rate=0.05)
    learner = narrow.fit(*images())
    assert learner.losses_[-1, 0] < 0.85 * learner.losses_[0, 0]


def test_gradients_reach_every_layer_of_all_three_branches():
    import torch

    from protloc.neural.plcnn import ThreeBranches

    torch.manual_seed(0)
    body = ThreeBranches(1 / 16)
    (body.maps(torch.randn(4, 3, 64, 64)) ** 3).sum().backward()
    reached = {
        name: layer.weight.grad.abs().sum() > 0
        for name, layer in body.named_modules()
        if isinstance(layer, torch.nn.Conv2d)
    }
    branches = [name.partition(".")[0] for name in reached]
    # ResNet's stem is never narrowed, so a narrow one has a fourth shortcut to project.
    assert [branches.count(name) for name in ("residual", "plain", "dense")] == [21, 13, 120]
    assert all(reached.values())


def test_the_joined_branches_start_as_the_networks_they_come_from():
    import timm
    import torch

    from protloc.neural.plcnn import ThreeBranches
    from protloc.neural.weights import find_weights

    body, resnet = ThreeBranches().eval(), timm.create_model("resnet18").eval()
    for network in (body.residual, resnet):
        find_weights("timm/resnet18.a1_in1k").load_into(network)
    with torch.device("meta"):
        vgg = timm.create_model("vgg16").features
    vgg.load_state_dict(body.plain.features.state_dict(), assign=True)
    joined, x = [], torch.randn(1, 3, 64, 64)
    body.compress_pair.register_forward_pre_hook(lambda _, inputs: joined.extend(inputs))
    with torch.no_grad():
        body.maps(x)
        torch.testing.assert_close(joined[0], torch.cat([resnet.forward_features(x), vgg(x)], 1))


def test_all_eight_flips_and_turns_are_drawn():
    from protloc.neural.training import augment

    X = np.tile(np.arange(4).reshape(1, 1, 2, 2), (200, 1, 1, 1))
    found = np.unique(augment(X, np.random.default_rng(0)).reshape(200, 4), axis=0)
    assert len(found) == 8
    assert (found[:, 0] + found[:, 3] == 3).all()  # Opposite corners stay opposite.


def test_only_whole_held_out_groups_are_scored_and_never_copies(small):
    X, y = images()
    groups, copies = np.arange(24) // 6 * 2 + y, np.arange(24) % 6 > 3
    scores = small(epochs=1).fit_held_out(X, y, Context(groups, (), np.ones(24, int), copies))
    held = np.isfinite(scores.novelty)
    assert set(y[held]) == {0, 1} and held.sum() == 4
    np.testing.assert_array_equal(held, np.isin(groups, groups[held]) & ~copies)


def test_one_image_a_class_trains_with_nothing_held_out(small):
    X, y = images(2)
    learner = small(epochs=2)
    assert np.isnan(learner.fit_held_out(X, y, Context.plain(X)).novelty).all()
    assert np.isfinite(learner.scores(X).probability).all()


def test_training_stops_early_and_keeps_the_best_epoch(small, monkeypatch):
    from protloc.neural.training import Training

    fitted = []
    for patience in (1, 2):
        losses = iter([3.0, 1.0, 2.0, 1.5, 0.1])
        monkeypatch.setattr(Training, "_held_out_loss", lambda *_, each=losses: next(each))
        fitted.append(small(epochs=30, patience=patience).fit(*images(seed=2)))
    assert [len(each.losses_) for each in fitted] == [3, 4]
    np.testing.assert_allclose(*(each.weights_["head.weight"] for each in fitted), atol=1e-4)


def test_an_interrupted_training_goes_on_to_the_same_weights(small, monkeypatch, tmp_path):
    from protloc.neural import training

    whole = small(epochs=4).fit(*images())
    monkeypatch.setenv("PROTLOC_CACHE", str(tmp_path))
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    run_epoch, started = training.Training._epoch, []

    def interrupted_once(self, epoch, *data):
        started.append(epoch)
        if started == [0, 1, 2]:
            raise KeyboardInterrupt
        return run_epoch(self, epoch, *data)

    monkeypatch.setattr(training.Training, "_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        small(epochs=4).fit(*images())
    for _ in range(2):
        resumed = small(epochs=4).fit(*images())
        assert started == [0, 1, 2, 2, 3]
        np.testing.assert_allclose(resumed.losses_, whole.losses_, rtol=1e-4)
    small(epochs=4).fit(*images(seed=1))
    assert started[5:] == [0, 1, 2, 3]


def test_several_labels_are_learned(small):
    def labelled(seed):
        X, y = images(36, seed)
        truth = np.c_[y == 0, y == 1]
        X[1::4, :, 4:28, 4:28], truth[1::4, 0] = 220, True
        return X, truth

    fresh, truth = labelled(1)
    probability = small(epochs=20, learning_rate=0.05).fit(*labelled(0)).scores(fresh).probability
    assert ((probability > 0.5) == truth).mean() > 0.95


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit"])
def test_a_fine_tuned_backbone_calls_and_notices_the_new(small, weights_folder, architecture):
    learner = small(backbone=str(weights_folder(architecture)), epochs=24).fit(*images())
    X, y = images(seed=1)
    assert learner.score(X, y) == 1
    assert learner.scores(255 - X).novelty.min() > learner.scores(X).novelty.max()
    (heat,) = learner.attention(X[:1], np.array([[True, False]]))
    assert heat.shape == (64, 64) and heat.min() >= 0 and heat.max() == 1


def test_grad_cam_marks_the_evidence_for_the_class_that_is_asked_for():
    from torch.nn.functional import avg_pool2d

    from protloc.neural.network import Body, Network

    class Colours(Body):
        width = 3

        def maps(self, images):
            return avg_pool2d(images, 8)

    network = Network(Colours(), 2, (0, 0, 0), (1, 1, 1))
    network.head.weight.data = network.head.weight.new_tensor([[0, 1, 0], [0, 0, 1]])
    X = np.zeros((2, 2, 64, 64), np.uint8)
    X[:, 0, :16, 48:], X[:, 1, 48:, :16] = 255, 100
    heat = network.grad_cam(X, np.eye(2))
    np.testing.assert_allclose(heat[:, [4, 60, 32], [60, 4, 32]], [[1, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("name, value", [("epochs", 0), ("batch_size", 1), ("learning_rate", "x")])
def test_an_impossible_setting_is_named(small, name, value):
    with pytest.raises(SetupError, match=f"`{name}` of `fine-tuned`"):
        small(**{name: value}).fit(*images())


def test_wrong_inputs_and_weights_are_named(small, weights_folder):
    with pytest.raises(SetupError, match="learns from images"):
        small().fit(np.eye(4), np.arange(4))
    with pytest.raises(SetupError, match="multiple of 32"):
        feature_set("pixels:100")
    other = str(weights_folder("test_resnet"))
    with pytest.raises(SetupError, match="not a resnet18"):
        part_class("plcnn", Learner)(residual=other, plain=other, dense=other).fit(*images())


def test_a_model_needs_no_weights_but_its_own_and_reports_show_grad_cam(tmp_path, weights_folder):
    from protloc.neural.weights import find_weights

    folder, recipe = weights_folder("test_resnet"), tmp_path / "recipe.toml"
    recipe.write_text(
        'features = ["pixels:64"]\n'
        f"learner = {{ kind = 'fine-tuned', backbone = '{folder}', epochs = 10, batch_size = 4 }}"
    )
    rows = [{"location": name, "fold": i} for i in (0, 0, 1, 1) for name in ("Nucleoli", "Cytosol")]
    sheet = write_sheet(tmp_path, rows)
    protloc.evaluate(sheet, tmp_path / "evaluated", recipe=recipe, jobs=1)
    protloc.train(sheet, tmp_path / "m", recipe=recipe, jobs=1)
    started_from = load_model(tmp_path / "m").classifier.learner_.started_from_
    assert started_from == {str(folder): find_weights(str(folder)).revision}
    (folder / "model.safetensors").unlink()
    fresh = write_sheet(tmp_path, rows[:2], seed=1, name="fresh.csv")
    found = protloc.locate(fresh, tmp_path / "located", model=tmp_path / "m", jobs=1)
    assert found.images["best_guess"].tolist() == ["Nucleoli", "Cytosol"]
    for name in ("evaluated", "located"):
        assert "Grad-CAM" in (tmp_path / name / "report.html").read_text()
