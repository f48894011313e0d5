"""Running the shipped nucleus networks through ONNX Runtime."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from protloc.core.field import Image
from protloc.core.onnx import session

WEIGHTS = Path(__file__).with_name("weights")
#: The networks halve an image four times.
STRIDE = 16
#: Mirrored at the frame, the end of a cut nucleus looks like a nucleus and not like debris. In
#: tissue, so would a pale gap between brown cells.
MIRRORED = {"dna": 4, "tissue": 0}

Network = Literal["dna", "tissue"]


@dataclass(frozen=True)
class Maps:
    """What a network says of each pixel."""

    #: The share of the pixel that a nucleus covers.
    cover: Image
    #: Rises from a nucleus's outline to its core, and is 0 half way.
    depth: Image
    #: At half resolution, in whole pixels: the way to the nucleus's centre, as planes y and x.
    way: np.ndarray
    #: At half resolution: log2 of the nucleus's diameter in whole pixels.
    log_diameter: Image


def predict(network: Network, planes: np.ndarray) -> Maps:
    _, height, width = planes.shape
    margin = MIRRORED[network]
    sides = [(margin, margin + -(n + 2 * margin) % STRIDE) for n in (height, width)]
    planes = planes.astype(np.float32, copy=False)
    padded = (
        np.pad(planes, [(0, 0), *sides], "symmetric")
        if margin
        else np.pad(planes, [(0, 0), *sides])
    )
    fine, coarse = session(WEIGHTS / f"{network}.onnx").run(None, {"image": padded[None]})
    logit, depth = fine[0, :, margin:, margin:][:, :height, :width]
    coarse = coarse[0, :, margin // 2 :, margin // 2 :][:, : (height + 1) // 2, : (width + 1) // 2]
    return Maps(0.5 + 0.5 * np.tanh(0.5 * logit), depth, coarse[:2], coarse[2])
