"""Train the nucleus networks: `python -m training.nuclei DATA`.

DATA holds the folders `dsb2018`, `hpa-cells` and `hpa-challenge`. A first round on DNA stains
makes a base, from which the networks for tissue and for DNA stains each go on. The defaults
make the shipped weights.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from protloc.segmentation.network import WEIGHTS
from training.nuclei.fitting import fit
from training.nuclei.network import UNet, add_plane, export
from training.nuclei.samples import dna_sources, hard_dna_sources, sampler, tissue_sources

#: Of dsb2018. Designs are compared on the first; the second is never trained on.
VALIDATION_FOLD, TEST_FOLD = 4, 5
RATE, LATER_RATE = 4e-3, 2e-3


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m training.nuclei", description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--out", type=Path, default=WEIGHTS, help="the folder for dna.onnx and tissue.onnx")
    add("--only", choices=["base", "tissue", "dna"], help="the last two need the checkpoint")
    add("--checkpoint", type=Path, default=Path("build/nuclei-base.pt"))
    add("--validate", action="store_true", help=f"hold out fold {VALIDATION_FOLD} as well")
    add("--base-steps", type=int, default=21_000)
    add("--tissue-steps", type=int, default=9_000)
    add("--dna-steps", type=int, default=12_000)
    add("--scenes", type=int, default=400, help="scales the number of simulated fields")
    add("--seed", type=int, default=0)
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    # With more threads, sums are taken in another order and the weights come out differently.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(options.seed)
    folds = {1, 2, 3, 4, 5} - {TEST_FOLD} - ({VALIDATION_FOLD} if options.validate else set())
    for folder in (options.out, options.checkpoint.parent):
        folder.mkdir(parents=True, exist_ok=True)
    if options.only in (None, "base"):
        network, rng = UNet(1), np.random.default_rng([options.seed, 0])
        draw = sampler(rng, dna_sources(rng, options.data, folds, options.scenes))
        fit(network, draw, options.base_steps, RATE)
        torch.save(network.state_dict(), options.checkpoint)
    if options.only in (None, "tissue"):
        network, rng = add_plane(load(options.checkpoint)), np.random.default_rng([options.seed, 1])
        draw = sampler(rng, tissue_sources(rng, options.data, folds, options.scenes))
        fit(network, draw, options.tissue_steps, RATE)
        export(network, 2, options.out / "tissue.onnx")
    if options.only in (None, "dna"):
        network, rng = load(options.checkpoint), np.random.default_rng([options.seed, 2])
        sources = dna_sources(rng, options.data, folds, options.scenes)
        fit(network, sampler(rng, hard_dna_sources(rng, sources)), options.dna_steps, LATER_RATE)
        export(network, 1, options.out / "dna.onnx")


def load(checkpoint: Path) -> UNet:
    network = UNet(1)
    network.load_state_dict(torch.load(checkpoint, weights_only=True))
    return network


if __name__ == "__main__":
    main()
