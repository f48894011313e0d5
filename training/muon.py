"""The networks' optimiser. torch's Muon takes no convolution kernels, and works in bfloat16."""

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.93, 0.04


class Muon:
    """Momentum whose every step is made nearly orthogonal, and scaled to the size of Adam's."""

    def __init__(self, kernels: list[torch.nn.Parameter]) -> None:
        self.kernels = kernels
        self.momenta = [torch.zeros_like(kernel) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            ahead = kernel.grad.lerp(momentum, MOMENTUM).permute(0, 2, 3, 1)
            update = _orthogonalise(ahead.flatten(1))
            kernel.mul_(1 - rate * DECAY)
            size = 0.2 * rate * max(update.shape) ** 0.5
            kernel.sub_(update.view(ahead.shape).permute(0, 3, 1, 2), alpha=size)


class Optimiser:
    """Muon for a network's inner kernels and AdamW for the rest, on a clipped gradient."""

    def __init__(self, network: torch.nn.Module, max_norm: float) -> None:
        self.network, self.max_norm = network, max_norm
        kernels = [p for p in network.parameters() if p.ndim == 4][1:-1]
        rest = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
        self.muon = Muon(kernels)
        self.adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0, fused=True)

    def step(self, loss: Tensor, rate: float) -> None:
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.max_norm, foreach=True)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        self.muon.step(rate)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """By Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix
