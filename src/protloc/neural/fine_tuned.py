"""Any timm network, trained as PLCNN is: that paper's comparisons with ResNet and DenseNet."""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from protloc.core.errors import SetupError
from protloc.neural.network import Body, Network
from protloc.neural.network_learner import NetworkLearner
from protloc.neural.weights import Weights, backbone, find_weights


class TimmBody(Body):
    def __init__(self, architecture: str, side: int) -> None:
        super().__init__()
        model: Any = backbone(architecture, side)
        if hasattr(model, "cls_token") and model.global_pool == "token":
            # The class token's last value has no gradient in the patches, and so no Grad-CAM.
            model.global_pool = "avg"
        self.model = model
        try:
            with torch.no_grad():
                self.width = self.model.eval()(torch.zeros(1, 3, side, side)).shape[1]
        except (RuntimeError, AssertionError) as error:
            cause = f"`{architecture}` cannot take images of {side} pixels ({error})"
            raise SetupError(cause, "Choose another side, as in `pixels:224`.") from None

    def maps(self, images: Tensor) -> Tensor:
        return self.model.forward_features(images)

    def pool(self, maps: Tensor) -> Tensor:
        return self.model.forward_head(maps)

    def on_grid(self, maps: Tensor) -> Tensor:
        if maps.ndim == 3:  # Tokens, of which the patches come last.
            side = isqrt(maps.shape[1] - getattr(self.model, "num_prefix_tokens", 0))
            maps = maps[:, -side * side :].unflatten(1, (side, side))
        return maps if maps.shape[2] == maps.shape[3] else maps.permute(0, 3, 1, 2)


@dataclass(kw_only=True, eq=False, repr=False)
class FineTuned(NetworkLearner):
    kind = "fine-tuned"

    #: The name or folder of its weights.
    backbone: str = "timm/resnet18.a1_in1k"

    def _sources(self) -> list[Weights]:
        return [find_weights(str(self.backbone))]

    def _build(self) -> Network:
        body = TimmBody(self.architectures_[0], self.side_)
        return Network(body, len(self.classes_), IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)

    def _start(self, network: Network) -> None:
        (source,) = self._sources()
        source.load_into(network.body.get_submodule("model"))
        network.mean[:, 0, 0], network.std[:, 0, 0] = torch.tensor([source.mean, source.std])
