"""The stages of training. One whose weights are already in the work folder is not run again."""

import multiprocessing
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
import torch

from protloc.core.caching import digest
from training.starter.fitting import fit
from training.starter.library import Stock, base_stocks, batches, field_scenes
from training.starter.network import LocationNetwork, load
from training.starter.scenes import LATER_PATTERNS, PATTERNS, Pattern
from training.starter.sources import FOLDS, RealField, is_whole_cell, read_fields, sources_of

SEED = 0
BASE_RATE, TUNING_RATE = 0.003, 0.0008
#: In tuning: the weight of the labelled fields' scenes, where the base stocks have 1; the share
#: of their samples that show the real protein; and the weight of diffuse reporters.
FIELD_WEIGHT, REAL_SHARE, REPORTER_WEIGHT = 0.55, 0.6, 0.07


def _stocks(data: Path, patterns: tuple[Pattern, ...], size: int, seed: int) -> list[Stock]:
    cut_outs, fields, plate = (
        sources_of(read_fields(data / name / "sheet.csv"))
        for name in ("hpa-cells", "hpa-genes", "bbbc013-plate")
    )
    return base_stocks(list(filter(is_whole_cell, cut_outs)), fields, plate, patterns, size, seed)


def train_base(data: Path, size: int, steps: int, path: Path) -> None:
    """On drawn patterns, and on the real stains of the sets that no fold is made of."""
    if not path.exists():
        samples = batches(_stocks(data, PATTERNS, size, SEED), steps, [SEED], ahead=True)
        torch.manual_seed(SEED)
        fit(LocationNetwork(), samples, steps, BASE_RATE, path)


def tuning_stocks(data: Path, size: int) -> list[Stock]:
    stocks = _stocks(data, PATTERNS + LATER_PATTERNS, size, SEED + 10)
    return [*stocks, replace(stocks[0], weight=REPORTER_WEIGHT, reporters=True)]


def _tune(start: Path, stocks: list[Stock], steps: int, seed: list[int], path: Path) -> None:
    if not path.exists():
        fit(load(start), batches(stocks, steps, seed), steps, TUNING_RATE, path)


def tune_folds(
    base: Path, stocks: list[Stock], fields: Sequence[RealField], size: int, steps: int
) -> list[Path]:
    """For each fold, a network that is tuned on the other folds' fields.

    Each round paints about `size` scenes of further fields, and takes `steps` steps.
    """
    rounds, paths = ceil(len(fields) / size), [base] * FOLDS
    order = np.random.default_rng(SEED).permutation(len(fields))
    key = digest(
        [(each.row.files, sorted(each.locations), each.fold) for each in fields], size, steps
    )[:8]
    for turn in range(rounds):
        starts, paths = (
            paths,
            [base.with_name(f"{base.stem}-{key}-round-{turn}-fold-{n}.pt") for n in range(FOLDS)],
        )
        if all(map(Path.exists, paths)):
            continue
        chosen, scenes = [fields[i] for i in order[turn::rounds]], []
        for fold in range(FOLDS):
            sources = sources_of(field for field in chosen if field.fold == fold)
            count = ceil(size * len(sources) / len(chosen))
            scenes.append(
                field_scenes(sources, PATTERNS + LATER_PATTERNS, count, 20 + FOLDS * turn + fold)
            )
        jobs = []
        for fold, (start, path) in enumerate(zip(starts, paths, strict=True)):
            others = [scene for n in range(FOLDS) if n != fold for scene in scenes[n]]
            own = [*stocks, Stock(others, FIELD_WEIGHT, REAL_SHARE)]
            arguments = start, own, steps, [SEED, 1 + turn, fold], path
            jobs.append(multiprocessing.get_context("fork").Process(target=_tune, args=arguments))
        _run(jobs)
    return paths


def _run(jobs: Sequence[multiprocessing.process.BaseProcess]) -> None:
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    if any(job.exitcode for job in jobs):
        raise SystemExit("Tuning failed. The stages that were finished are kept.")


def average(paths: Sequence[Path]) -> LocationNetwork:
    """Networks that were tuned from one start can be averaged weight by weight."""
    states, network = [load(path).state_dict() for path in paths], LocationNetwork()
    network.load_state_dict(
        {name: sum(s[name] for s in states) / len(states) for name in states[0]}
    )
    return network.eval()
