"""Stocks of scenes, and seeded batches of samples from them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from torch.utils.data import DataLoader, Dataset

from training.starter.cultures import drawn_layout, field_layout, packed_layout
from training.starter.layout import DIAMETER
from training.starter.samples import Sample, draw_sample
from training.starter.scenes import Pattern, Scene, paint_scene
from training.starter.sources import Source

BATCH = 18


@dataclass(frozen=True)
class Stock:
    scenes: Sequence[Scene]
    #: How often it is drawn on, in proportion to the others.
    weight: float
    #: The share of its samples that show the scene's real protein.
    real_share: float
    #: Whether its samples are of diffuse reporters.
    reporters: bool = False


def _paint(one: Callable[[int, np.random.Generator], Scene], count: int, seed: int) -> list[Scene]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda n: one(n, np.random.default_rng([seed, n])), range(count)))


def field_scenes(
    sources: Sequence[Source], patterns: tuple[Pattern, ...], count: int, seed: int
) -> list[Scene]:
    """Scene n is of source n, and so on round the sources again."""

    def one(number: int, rng: np.random.Generator) -> Scene:
        source = sources[number % len(sources)]
        return paint_scene(field_layout(source, rng), source.detail, patterns, rng)

    return _paint(one, count, seed)


def base_stocks(
    cut_outs: Sequence[Source],
    fields: Sequence[Source],
    plate: Sequence[Source],
    patterns: tuple[Pattern, ...],
    size: int,
    seed: int,
) -> list[Stock]:
    """About `size` scenes in all. The first stock is the wholly drawn one."""

    def drawn(_: int, rng: np.random.Generator) -> Scene:
        return paint_scene(drawn_layout(cut_outs, rng), DIAMETER, patterns, rng)

    def packed(_: int, rng: np.random.Generator) -> Scene:
        return paint_scene(packed_layout(cut_outs, rng), DIAMETER, patterns, rng)

    counts = [max(round(share * size), 1) for share in (0.55, 0.28, 0.14, 0.031)]
    return [
        Stock(_paint(drawn, counts[0], seed + 1), 0.52, 0),
        Stock(_paint(packed, counts[1], seed + 2), 0.29, 0.52),
        Stock(field_scenes(fields, patterns, counts[2], seed + 3), 0.15, 0.45),
        Stock(field_scenes(plate, patterns, counts[3], seed + 4), 0.04, 0.7),
    ]


def draw_batch(stocks: Sequence[Stock], rng: np.random.Generator) -> Sample:
    weights = np.array([stock.weight for stock in stocks])
    chosen = (stocks[i] for i in rng.choice(len(stocks), BATCH, p=weights / weights.sum()))
    samples = [
        draw_sample(
            stock.scenes[rng.integers(len(stock.scenes))], stock.real_share, rng, stock.reporters
        )
        for stock in chosen
    ]
    return Sample(*map(np.stack, zip(*samples, strict=True)))


class _Batches(Dataset[Sample]):
    def __init__(self, stocks: Sequence[Stock], seed: Iterable[int]) -> None:
        self.stocks, self.seed = stocks, list(seed)

    def __getitem__(self, step: int) -> Sample:
        return draw_batch(self.stocks, np.random.default_rng([*self.seed, step]))


def batches(
    stocks: Sequence[Stock], steps: int, seed: Iterable[int], ahead: bool = False
) -> Iterator[Sample]:
    """With `ahead`, another process draws them. They are the same either way."""
    yield from DataLoader(
        _Batches(stocks, seed),
        batch_size=None,
        sampler=range(steps),
        collate_fn=lambda batch: batch,
        num_workers=int(ahead),
        prefetch_factor=16 if ahead else None,
        # Forked, so that the scenes are shared and not copied.
        multiprocessing_context="fork" if ahead else None,
    )
