"""The loss, and the loop that lowers it."""

import time
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, smooth_l1_loss

from training.muon import Optimiser
from training.nuclei.network import UNet

BATCH = 8
#: Samples are made this many at a time.
POOL = 100 * BATCH
#: A network's input, and the planes of `crops.targets`.
Sample = tuple[np.ndarray, np.ndarray]


def losses(fine: Tensor, coarse: Tensor, target: Tensor) -> Tensor:
    known, weight = target[:, 5:6], target[:, 6:7]
    maps = binary_cross_entropy_with_logits(fine, target[:, :2], reduction="none")
    maps = (maps * known * (1 + (weight - target[:, :1]).clamp(min=-0.3))).mean(dim=(0, 2, 3))
    share = avg_pool2d(weight, 2)
    wanted = avg_pool2d(target[:, 2:5] * weight, 2) / share.clamp(min=1e-6)
    way = smooth_l1_loss(coarse[:, :2], wanted[:, :2], reduction="none", beta=0.5)
    size = smooth_l1_loss(coarse[:, 2:], wanted[:, 2:], reduction="none", beta=0.2)
    return torch.stack(
        [maps[0], 2 * maps[1], 0.4 * (way * share).mean(), 0.4 * (size * share).mean()]
    )


def fit(network: UNet, draw: Callable[[], Sample], steps: int, rate: float) -> None:
    """Train at a rate that falls linearly to 0."""
    network.train().to(memory_format=torch.channels_last)
    optimiser, recent = Optimiser(network, max_norm=1.0), []
    for step, (images, target) in enumerate(islice(_batches(draw), steps), 1):
        fine, coarse = network(images)
        terms = losses(fine, coarse, target)
        optimiser.step(terms.sum(), rate * min(step / 100, 1 - (step - 1) / steps))
        recent.append(terms.detach().numpy())
        if step % 500 == 0 or step == steps:
            text = " ".join(f"{term:.4f}" for term in np.mean(recent, axis=0))
            print(f"step {step} of {steps}: {text}, {time.process_time():.0f} s", flush=True)
            recent = []


def _batches(draw: Callable[[], Sample]) -> Iterator[tuple[Tensor, Tensor]]:
    """Each sample serves again, mirrored, since making it costs half as much as learning it."""
    while True:
        samples = [draw() for _ in range(POOL)]
        samples += [_mirror(*sample) for sample in samples[::2] + samples[1::2]]
        for start in range(0, len(samples), BATCH):
            parts = zip(*samples[start : start + BATCH], strict=True)
            images, target = (torch.from_numpy(np.stack(part)).float() for part in parts)
            yield images.contiguous(memory_format=torch.channels_last), target


def _mirror(image: np.ndarray, target: np.ndarray) -> Sample:
    """About the diagonal, which swaps the planes of the way to the centre."""
    return image.swapaxes(1, 2), target[[0, 1, 3, 2, 4, 5, 6]].swapaxes(1, 2)
