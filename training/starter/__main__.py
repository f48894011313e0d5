"""Train the starter model on simulated images and the real sets in DATA."""

import argparse
import json
from pathlib import Path

import cv2
import torch

from protloc.features.locations import WEIGHTS
from protloc.model.file import STARTER, write_model
from training.starter.assembly import anchors, assemble, measure
from training.starter.calibration import HELD_OUT, calibrate, cross_validate
from training.starter.card import describe
from training.starter.network import export, load
from training.starter.sources import read_fields
from training.starter.stages import SEED, average, train_base, tune_folds, tuning_stocks


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m training.starter", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("sheets", type=Path, nargs="*", metavar="SHEET", help="further fields with a `location`")
    add("-o", "--out", type=Path, help="a folder for the model. Default: replace the built-in one")
    add("--work", type=Path, default=Path("build/starter"), help="keeps each stage's weights")
    add("--steps", type=int, default=18_000)
    add("--tuning-steps", type=int, default=1_400, help="for each round of labelled fields")
    add("--scenes", type=int, default=900, help="each takes 11 MB of memory")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    # With more threads, sums are taken in another order and the weights come out differently.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    work, out = options.work.absolute(), options.out and options.out.absolute()
    work.mkdir(parents=True, exist_ok=True)
    sheets = [options.data / "hpa-challenge/sheet.csv", *options.sheets]
    fields = [field for sheet in sheets for field in read_fields(sheet) if field.locations]
    base = work / f"base-{options.scenes}-{options.steps}.pt"
    train_base(options.data, options.scenes, options.steps, base)
    stocks = tuning_stocks(options.data, options.scenes // 3)
    paths = tune_folds(base, stocks, fields, options.scenes // 6 + 1, options.tuning_steps)
    held_out = []
    for fold, path in enumerate(paths):
        export(load(path), folder := work / f"fold-{fold}")
        held_out += measure([each for each in fields if each.fold == fold], f"locations:{folder}")
    counts, network = cross_validate(held_out), average(paths)
    export(network, out or WEIGHTS)
    features = f"locations:{out}" if out else "locations"
    memory = anchors(network, stocks, measure(fields[:1000], features), SEED + 1)
    model = assemble(features, calibrate(held_out), memory, describe(counts, bool(options.sheets)))
    model = write_model(model, out / STARTER.name if out else STARTER)
    (out / HELD_OUT.name if out else HELD_OUT).write_text(json.dumps(counts, indent=1) + "\n")
    print(*model.about, model.classifier, f"Wrote {model.path}", sep="\n")


if __name__ == "__main__":
    main()
