"""The loss, and the loop that lowers it."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, log_softmax, smooth_l1_loss

from training.muon import Optimiser
from training.starter.mixing import CYTOSOL, NUCLEOPLASM
from training.starter.network import LocationNetwork
from training.starter.samples import Sample


def losses(logits: Tensor, maps: Tensor, batch: Sample) -> Tensor:
    _, regions, labels, weights, shares, cover, log_diameter = map(torch.as_tensor, batch)
    used = regions.sum(dim=2) > 0
    labels, weights = labels[used], weights[used]
    each = binary_cross_entropy_with_logits(logits, 0.001 + 0.985 * labels, reduction="none")
    cells = (each.sum(dim=1) * weights).sum() / weights.sum()
    # A centrosome covers little of an image, and must still be learned.
    importance = (shares.mean(dim=(2, 3), keepdim=True) + 0.01) ** -0.6 / 3
    importance[:, [NUCLEOPLASM, CYTOSOL, -1]] = 0.3
    light = -(log_softmax(maps[:, 3:], dim=1) * shares * importance).sum(dim=1).mean()
    outlines = binary_cross_entropy_with_logits(maps[:, 1:3], cover)
    wanted = log_diameter[:, None, None].expand_as(maps[:, 0])
    size = (smooth_l1_loss(maps[:, 0], wanted, reduction="none", beta=0.3) * cover[:, 1]).mean()
    return torch.stack([cells, 4 * light, outlines, size])


def fit(
    network: LocationNetwork, batches: Iterable[Sample], steps: int, rate: float, path: Path
) -> None:
    """Train at a rate that ends at 0.

    The weights go to `path`. Until then, the latest ones lie beside it, to look at.
    """
    partial = path.with_suffix(".partial")
    network.train().to(memory_format=torch.channels_last)
    optimiser, recent = Optimiser(network, max_norm=2.0), []
    for step, batch in enumerate(batches, 1):
        planes = torch.from_numpy(batch.planes).contiguous(memory_format=torch.channels_last)
        logits, maps = network(planes, torch.from_numpy(batch.regions))
        terms = losses(logits, maps, batch)
        optimiser.step(terms.sum(), rate * min(step / 50, 1, 1.4 * (1 - (step - 1) / steps)))
        recent.append(terms.detach().numpy())
        if step % 500 == 0 or step == steps:
            text = " ".join(f"{term:.4f}" for term in np.mean(recent, axis=0))
            print(f"{path.stem}, step {step}: {text}, {time.process_time():.0f} s", flush=True)
            torch.save(network.state_dict(), partial)
            recent = []
    partial.replace(path)
