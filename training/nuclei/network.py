"""A small U-Net whose layers all work at half resolution or less."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.export import export_onnx, free_sides
from training.layers import convolution

WIDTHS = 16, 32, 64, 80


class UNet(nn.Module):
    """From (N, planes, Y, X), with sides that are multiples of 16, to two stacks of maps.

    At full resolution: the logits of a nucleus's cover and of the depth within it. At half
    resolution: the way to its centre in pixels (y, x), and the log2 of its diameter.
    """

    def __init__(self, planes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, 2, 4 if a == planes else 3), convolution(b, b))
            for a, b in zip((planes, *WIDTHS), WIDTHS, strict=False)
        )
        steps = list(zip(WIDTHS[:0:-1], WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in steps)
        self.up = nn.ModuleList(convolution(b, b) for _, b in steps)
        self.head = nn.Conv2d(WIDTHS[0], 11, 3, padding=1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        skips = []
        for stage in self.down:
            x = stage(x)
            skips.append(x)
        for narrow, stage, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = stage(skip + functional.interpolate(narrow(x), scale_factor=2.0))
        x = self.head(x)
        coarse = torch.cat([4 * x[:, 8:10], 4 + x[:, 10:]], dim=1)
        return functional.pixel_shuffle(x[:, :8], 2), coarse


def add_plane(network: UNet) -> UNet:
    """A copy with a second input plane, which starts at half the weights of the first."""
    weights = network.state_dict()
    stem = weights["down.0.0.0.weight"]
    weights["down.0.0.0.weight"] = torch.cat([stem, stem / 2], dim=1)
    wider = UNet(2)
    wider.load_state_dict(weights)
    return wider


def export(network: UNet, planes: int, path: Path) -> None:
    example = torch.zeros(1, planes, 64, 96)
    export_onnx(network, example, free_sides(16), ["image", "fine", "coarse"], path)
