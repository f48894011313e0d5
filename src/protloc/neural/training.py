"""The training loop of the PLCNN paper, with early stopping and resume."""

import contextlib
import time
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from protloc.core.errors import SetupError
from protloc.core.files import atomic_path
from protloc.core.progress import progress
from protloc.neural.network import Network, best_device

MOMENTUM, WEIGHT_DECAY = 0.9, 1e-4
#: The paper halves the rate after each 100,000 of its 400,000 steps.
STAGES = 4
#: Our addition: VGG has no normalisation, and at the paper's rate one steep batch can ruin it.
MAX_GRADIENT = 5.0
#: How many images the statistics of batch normalisation are taken from after each epoch.
NORMALISING_IMAGES = 128
CHECKPOINT_SECONDS = 60

#: Images, and a boolean column for each class.
Dataset = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    multilabel: bool
    seed: int


class Training:
    """An epoch depends only on its number and the state before it, so resuming changes nothing."""

    def __init__(self, network: Network, schedule: Schedule, checkpoint: Path | None) -> None:
        self.network = network.to(best_device())
        self.schedule, self.checkpoint = schedule, checkpoint
        self.optimiser = torch.optim.SGD(
            network.parameters(), schedule.learning_rate, MOMENTUM, weight_decay=WEIGHT_DECAY
        )
        #: The training and the held-out loss of each epoch so far.
        self.losses = np.zeros((0, 2))
        self.best: dict[str, Tensor] = {}

    def run(self, train: Dataset, held_out: Dataset) -> dict[str, Tensor]:
        """The weights of the epoch with the least held-out loss; of the last, if none is held."""
        self._resume()
        saved = time.monotonic()
        left = range(len(self.losses), self.schedule.epochs)
        for epoch in progress(left, len(left), "Training the network"):
            if self._is_finished():
                break
            losses = self._epoch(epoch, *train), self._held_out_loss(*held_out)
            self.losses = np.vstack([self.losses, losses])
            if self._epochs_since_best() == 0:
                self.best = _compact(self.network.state_dict())
            if self._is_finished() or time.monotonic() - saved >= CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
        return self.best

    def _epochs_since_best(self) -> int:
        held = self.losses[::-1, 1]
        return 0 if np.isnan(held).all() else int(np.nanargmin(held))

    def _is_finished(self) -> bool:
        stalled = self._epochs_since_best() >= self.schedule.patience
        return stalled or len(self.losses) >= self.schedule.epochs

    def _epoch(self, epoch: int, X: np.ndarray, truth: np.ndarray) -> float:
        rng = np.random.default_rng([self.schedule.seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        # Even batches, because batch normalisation fails on a last one of a few images.
        batches = np.array_split(rng.permutation(len(X)), ceil(len(X) / self.schedule.batch_size))
        self.network.train()
        total = torch.zeros((), device=best_device())
        for step, batch in enumerate(batches, epoch * len(batches)):
            stage = STAGES * step // (self.schedule.epochs * len(batches))
            self.optimiser.param_groups[0]["lr"] = self.schedule.learning_rate / 2**stage
            loss = self._loss(self.network(augment(X[batch], rng)), truth[batch])
            self.optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT)
            self.optimiser.step()
            total += loss.detach() * len(batch)
        if not total.isfinite():
            raise SetupError("The network's training diverged", "Lower its `learning_rate`.")
        # Running statistics lag behind the weights, badly when an epoch has few steps.
        first_batches = batches[: ceil(NORMALISING_IMAGES / self.schedule.batch_size)]
        update_bn((augment(X[batch], rng) for batch in first_batches), self.network)
        return float(total) / len(X)

    def _held_out_loss(self, X: np.ndarray, truth: np.ndarray) -> float:
        if len(X) == 0:
            return np.nan
        return float(self._loss(torch.from_numpy(self.network.describe(X)[1]), truth))

    def _loss(self, logits: Tensor, truth: np.ndarray) -> Tensor:
        targets = torch.from_numpy(truth).to(logits)
        if self.schedule.multilabel:
            return functional.binary_cross_entropy_with_logits(logits, targets) * truth.shape[1]
        return functional.cross_entropy(logits, targets)

    def _save(self) -> None:
        if self.checkpoint is None:
            return
        groups = {"best": self.best, "history": {"losses": torch.from_numpy(self.losses)}}
        if not self._is_finished():
            groups["last"] = self.network.state_dict()
            groups["momentum"] = {
                name: self.optimiser.state[parameter]["momentum_buffer"]
                for name, parameter in self.network.named_parameters()
                if parameter in self.optimiser.state
            }
        flat = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        # A cache that cannot be written costs time, not results.
        with contextlib.suppress(OSError, SafetensorError), atomic_path(self.checkpoint) as partial:
            save_file(flat, partial)

    def _resume(self) -> None:
        if self.checkpoint is None:
            return
        try:
            flat = load_file(self.checkpoint)
        except (OSError, SafetensorError):
            return

        def group(name: str) -> dict[str, Tensor]:
            prefix = f"{name}/"
            return {k.removeprefix(prefix): v for k, v in flat.items() if k.startswith(prefix)}

        self.best, self.losses = group("best"), flat["history/losses"].numpy()
        if not self._is_finished():
            self.network.load_state_dict(group("last"))
            for name, momentum in group("momentum").items():
                parameter = self.network.get_parameter(name)
                self.optimiser.state[parameter]["momentum_buffer"] = momentum.to(parameter)


def augment(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each image in a random one of its eight flips and quarter turns."""
    flipped = [each[..., ::-1] if rng.integers(2) else each for each in X]
    return np.array([np.rot90(each, int(rng.integers(4)), axes=(1, 2)) for each in flipped])


def _compact(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A copy with the filters in half precision. Variances would overflow it."""
    return {
        name: tensor.to("cpu", torch.float16 if name.endswith("weight") else None, copy=True)
        for name, tensor in state.items()
    }
