"""Where networks run."""

from functools import cache

import torch


@cache
def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def training_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on the GPUs that have it in hardware; elsewhere it is slower than float32.

    Predictions are always made in float32, so that they do not depend on the device.
    """
    fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if fast else "cpu", torch.bfloat16, enabled=fast)
