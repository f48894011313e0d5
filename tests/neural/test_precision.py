"""torch keeps its TF32 flags without a GPU too, so they can be read while a layer runs."""

import numpy as np
import pytest

from protloc.learning.base import Learner
from protloc.model.parts import feature_set, part_class

pytestmark = pytest.mark.deep


@pytest.fixture
def tf32_seen():
    """Runs a function with TF32 turned on beforehand, and gives whether each layer saw it on."""
    import torch

    cudnn, matmul, seen = torch.backends.cudnn, torch.backends.cuda.matmul, []

    def record(layer, *_):
        flags = [cudnn.allow_tf32, matmul.allow_tf32, torch.is_autocast_enabled("cuda")]
        if hasattr(cudnn, "conv"):
            flags += [each.fp32_precision != "ieee" for each in (cudnn.conv, matmul)]
        seen.append((layer.training, any(flags)))

    def run(function, *arguments, training=False):
        seen.clear()
        cudnn.allow_tf32 = True
        torch.set_float32_matmul_precision("high")
        function(*arguments)
        return {is_on for is_training, is_on in seen if is_training == training}

    with torch.nn.modules.module.register_module_forward_hook(record):
        yield run


def test_networks_train_and_predict_without_tf32(tf32_seen, weights_folder):
    X, y = np.random.default_rng(0).integers(0, 255, (8, 1, 64, 64), np.uint8), np.arange(8) % 2
    learner = part_class("fine-tuned", Learner)(backbone=weights_folder("test_resnet"), epochs=1)
    assert tf32_seen(learner.fit, X, y, training=True) == {False}
    assert tf32_seen(learner.predict, X) == {False}
    assert tf32_seen(learner.attention, X[:2], np.eye(2)) == {False}


def test_embeddings_are_made_without_tf32(tf32_seen, weights_folder):
    embedding = feature_set(f"embedding:{weights_folder('test_resnet')}")
    assert tf32_seen(embedding.names, ["protein"]) == {False}
