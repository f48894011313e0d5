"""The location network: features for every part of a field, and a perceptron for each cell."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from protloc.features.location_pooling import MULTIPLE
from protloc.features.locations import FILES, OUTPUTS
from training.export import export_onnx, free_sides
from training.layers import convolution

WIDTHS = 24, 48, 96, 128, 160
PLANES, FEATURES = 4, 128


class FieldNetwork(nn.Module):
    """From (N, 4, Y, X), with sides that are multiples of 32, to two maps at an eighth of that.

    The first holds the features. The second holds log2 of the nuclear diameter over `WIDEST`,
    the logits of nucleus and of cell, and the logits of each output's share of the light.
    """

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d, e = WIDTHS
        self.fine = nn.Sequential(
            convolution(PLANES, a, 2, 4), convolution(a, b, 2), convolution(b, b)
        )
        steps = (b, c), (c, d), (d, e)
        self.down = nn.ModuleList(convolution(wide, wider, 2) for wide, wider in steps)
        self.within = nn.ModuleList(convolution(width, width) for _, width in steps)
        self.narrow = nn.ModuleList([nn.Conv2d(e, d, 1), nn.Conv2d(d, c, 1)])
        self.up = nn.ModuleList([convolution(d, d), convolution(c, FEATURES, side=1)])
        self.maps = nn.Conv2d(FEATURES, 4 + len(OUTPUTS), 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x, skips = self.fine(x), []
        for down, within in zip(self.down, self.within, strict=True):
            x = down(x)
            x = x + within(x)
            skips.append(x)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(skip + functional.interpolate(narrow(x), scale_factor=2.0))
        return x, self.maps(x)


class LocationNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.field = FieldNetwork()
        self.cell = nn.Sequential(
            nn.BatchNorm1d(2 * FEATURES, momentum=0.02),
            nn.Linear(2 * FEATURES, 192),
            nn.GELU(),
            last := nn.Linear(192, len(OUTPUTS)),
        )
        nn.init.constant_(last.bias, -2.5)

    def pool(self, planes: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """As `location_pooling.pool`, for each region that is not empty; and the second map."""
        features, maps = self.field(planes)
        features, areas = features.flatten(2).transpose(1, 2), regions.sum(dim=2)
        regions = regions / areas[..., None].clamp(min=1e-6)
        peaks = (regions @ features.square().square() + 1e-6) ** 0.25
        return torch.cat([regions @ features, peaks], dim=2)[areas > 0], maps

    def forward(self, planes: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        pooled, maps = self.pool(planes, regions)
        return self.cell(pooled), maps


def load(path: Path) -> LocationNetwork:
    network = LocationNetwork()
    network.load_state_dict(torch.load(path, weights_only=True))
    return network.eval()


def export(network: LocationNetwork, folder: Path) -> None:
    """As the feature set `locations` reads it."""
    folder.mkdir(parents=True, exist_ok=True)
    field, cell = (folder / name for name in FILES)
    planes, pooled = torch.zeros(1, PLANES, 64, 96), torch.zeros(3, 2 * FEATURES)
    export_onnx(network.field, planes, free_sides(MULTIPLE), ["planes", "features", "maps"], field)
    export_onnx(network.cell, pooled, {0: torch.export.Dim("cells")}, ["pooled", "logits"], cell)
