"""PLCNN, the Protein Localization Convolutional Neural Network.

The paper gives no widths. Its figure fits ResNet-18 and VGG-16, joined after each of their last
three stages, beside a DenseNet.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models.densenet import DenseNet
from timm.models.resnet import BasicBlock, ResNet
from torch import Tensor, nn

from protloc.core.errors import SetupError
from protloc.learning.validation import check_positive
from protloc.neural.network import Body, Network
from protloc.neural.network_learner import NetworkLearner
from protloc.neural.weights import Weights, find_weights

#: The channels and convolutions of VGG-16's five modules: the paper's P_s twice, and P_l.
PLAIN_MODULES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
RESIDUAL_CHANNELS = (64, 128, 256, 512)
GROWTH = 32
#: Each branch's channels before the linear layer.
COMPRESSED = 256


class Plain(nn.Module):
    """VGG's convolutions, numbered as in its weights."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        self.features, self.modules_at = nn.Sequential(), []
        before = 3
        for width, (_, depth) in zip(channels, PLAIN_MODULES, strict=True):
            start = len(self.features)
            for _ in range(depth):
                convolution = nn.Conv2d(before, width, 3, padding=1)
                nn.init.kaiming_normal_(convolution.weight)
                self.features.extend([convolution, nn.ReLU(inplace=True)])
                before = width
            self.features.append(nn.MaxPool2d(2))
            self.modules_at.append(slice(start, len(self.features)))

    def forward(self, x: Tensor, module: int) -> Tensor:
        return self.features[self.modules_at[module]](x)


class Exchange(nn.Module):
    """Concatenates two branches, and compresses them into each by a 1 x 1 convolution.

    The convolution is held as a change to the branch's own channels, which starts at zero: random
    filters between pretrained stages would make all that follows them useless.
    """

    def __init__(self, residual: int, plain: int) -> None:
        super().__init__()
        self.channels = [residual, plain]
        self.norm = nn.BatchNorm2d(residual + plain, affine=False)
        self.compress = nn.Conv2d(residual + plain, residual + plain, 1, bias=False)
        nn.init.zeros_(self.compress.weight)

    def forward(self, residual: Tensor, plain: Tensor) -> tuple[Tensor, ...]:
        both = torch.cat([residual, plain], dim=1)
        return (both + self.compress(self.norm(both))).split(self.channels, dim=1)


def _compression(before: int, after: int) -> nn.Module:
    """The paper's composite function."""
    return nn.Sequential(nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


class ThreeBranches(Body):
    def __init__(self, width: float = 1.0) -> None:
        super().__init__()

        def scale_width(channels: int, step: int = 2) -> int:
            return step * ceil(width * channels / step)

        # With fewer channels in ResNet's strided shortcuts, torch's backward pass aborts on CPUs.
        residual = [scale_width(channels, 16) for channels in RESIDUAL_CHANNELS]
        plain = [scale_width(channels) for channels, _ in PLAIN_MODULES]
        block: Any = BasicBlock  # timm's annotations do not fit its own use.
        self.residual: Any = ResNet(
            block, (2, 2, 2, 2), num_classes=0, channels=tuple(residual), zero_init_last=False
        )
        self.plain = Plain(plain)
        self.dense = DenseNet(scale_width(GROWTH), (6, 12, 24, 16), num_classes=0)
        self.exchanges = nn.ModuleList(map(Exchange, residual[1:3], plain[2:4]))
        last = scale_width(COMPRESSED)
        self.compress_pair = _compression(residual[-1] + plain[-1], 2 * last)
        self.compress_dense = _compression(self.dense.num_features, last)
        self.width = 3 * last

    def maps(self, images: Tensor) -> Tensor:
        resnet = self.residual
        residual = resnet.layer1(resnet.maxpool(resnet.act1(resnet.bn1(resnet.conv1(images)))))
        plain = self.plain(self.plain(images, 0), 1)
        residual, plain = self.exchanges[0](resnet.layer2(residual), self.plain(plain, 2))
        residual, plain = self.exchanges[1](resnet.layer3(residual), self.plain(plain, 3))
        pair = self.compress_pair(torch.cat([resnet.layer4(residual), self.plain(plain, 4)], dim=1))
        return torch.cat([self.compress_dense(self.dense.forward_features(images)), pair], dim=1)


@dataclass(kw_only=True, eq=False, repr=False)
class Plcnn(NetworkLearner):
    kind = "plcnn"

    #: Names or folders of the weights that each branch starts from.
    residual: str = "timm/resnet18.a1_in1k"
    plain: str = "timm/vgg16.tv_in1k"
    dense: str = "timm/densenet121.tv_in1k"
    #: The share of the channels. No weights fit a narrower network, so it starts at random.
    width: float = 1.0

    def _sources(self) -> list[Weights]:
        check_positive(self, "width", at_most=1)
        names = (self.residual, self.plain, self.dense) if self.width == 1 else ()
        sources = [find_weights(str(name)) for name in names]
        # A deeper ResNet's weights would load, and be cut short without a word.
        for source, wanted in zip(sources, ("resnet18", "vgg16", "densenet121"), strict=False):
            if source.architecture != wanted:
                raise SetupError(f"`{source.name}` is a {source.architecture}, and not a {wanted}")
        return sources

    def _build(self) -> Network:
        body = ThreeBranches(self.width)
        return Network(body, len(self.classes_), IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)

    def _start(self, network: Network) -> None:
        for source, branch in zip(self._sources(), ("residual", "plain", "dense"), strict=False):
            source.load_into(network.body.get_submodule(branch))
