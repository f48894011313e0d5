"""A body that describes an image, and the linear layer that classifies the description."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

#: Which planes (protein, then nucleus and body as far as there are any) are red, green and blue.
COLOURS = {1: [0, 0, 0], 2: [0, 0, 1], 3: [2, 0, 1]}
#: Pixels in a batch that is only scored: 32 images of the paper's size.
BATCH_PIXELS = 32 * 224**2


class Body(nn.Module):
    """From normalised colour images to `width` numbers each, in two steps for Grad-CAM."""

    width: int

    def maps(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def pool(self, maps: Tensor) -> Tensor:
        return maps.mean(dim=(2, 3))

    def on_grid(self, maps: Tensor) -> Tensor:
        """As image, channel, y, x."""
        return maps


class Network(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(
        self, body: Body, n_classes: int, mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__()
        self.body, self.head = body, nn.Linear(body.width, n_classes)
        # A random head would start by pulling the pretrained layers in random directions.
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1))

    def forward(self, X: np.ndarray) -> Tensor:
        return self.head(self.body.pool(self._maps(X)))

    def _maps(self, X: np.ndarray) -> Tensor:
        turn_tf32_off()  # Other code in the process may have turned it on since the last call.
        colours = torch.from_numpy(X[:, COLOURS[X.shape[1]]]).to(self.mean.device)
        images = (colours / 255 - self.mean) / self.std
        return self.body.maps(images.contiguous(memory_format=torch.channels_last))

    @torch.no_grad()
    def describe(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each image's description, and its logits."""
        self.eval()
        vectors = torch.cat([self.body.pool(self._maps(batch)) for batch in _batches(X)])
        return vectors.cpu().numpy(), self.head(vectors).cpu().numpy().astype(float)

    def grad_cam(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Selvaraju et al. (2017) on the last maps, for a weighted sum of each image's logits."""
        self.eval()
        with torch.no_grad():
            maps = torch.cat([self._maps(batch) for batch in _batches(X)])
        logits = self.head(self.body.pool(maps.requires_grad_()))
        (slopes,) = torch.autograd.grad(logits, maps, torch.from_numpy(weights).to(logits))
        importance = self.body.on_grid(slopes).mean(dim=(2, 3), keepdim=True)
        heat = (importance * self.body.on_grid(maps.detach())).sum(dim=1, keepdim=True).relu()
        heat = functional.interpolate(heat, X.shape[2:], mode="bilinear")[:, 0]
        return (heat / heat.amax(dim=(1, 2), keepdim=True).clamp(min=1e-30)).cpu().numpy()


def _batches(X: np.ndarray) -> list[np.ndarray]:
    size = max(BATCH_PIXELS // X[0, 0].size, 1)
    return [X[start : start + size] for start in range(0, len(X), size)]


def best_device() -> torch.device:
    """CUDA, MPS or the CPU, set to compute in plain float32. Ask anew before each computation."""
    turn_tf32_off()
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def turn_tf32_off() -> None:
    """For the whole process. By default, cuDNN's convolutions round to 10 bits on recent GPUs."""
    cudnn: Any = torch.backends.cudnn
    torch.set_float32_matmul_precision("highest")
    cudnn.allow_tf32 = False
    # From torch 2.9 on, these overrule `allow_tf32`, and torch raises if the three disagree.
    if hasattr(cudnn, "conv"):
        cudnn.conv.fp32_precision = cudnn.rnn.fp32_precision = "ieee"
