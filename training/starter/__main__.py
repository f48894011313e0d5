"""Train the starter model on the Human Protein Atlas cells in DATA/hpa-cells."""

import argparse
from pathlib import Path

from protloc.model.file import STARTER, write_model
from training.starter.assembly import assemble
from training.starter.fields import plan_shots
from training.starter.measuring import measure_shots
from training.starter.sources import load_sources

SEED = 0
#: Each gives about 3,000 cells.
ROUNDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.starter", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("-o", "--out", type=Path, default=STARTER, help="default: the built-in one")
    options = parser.parse_args()
    sources = load_sources(options.data / "hpa-cells")
    shots = plan_shots(ROUNDS)
    print(f"Simulating and measuring {len(shots)} fields from {len(sources)} cells", flush=True)
    sample = measure_shots(shots, sources)
    print(f"Training on {len(sample.features)} simulated cells", flush=True)
    model = write_model(assemble(sample, len(sources), SEED), options.out)
    print(*model.about, sep="\n")
    print(f"Calls need a confidence of {model.classifier.min_confidence}.")
    print(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.2f} MB)")


if __name__ == "__main__":
    main()
