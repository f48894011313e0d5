"""Local descriptors as a bag of visual words (Coelho et al. 2013, section 3.2)."""

from collections.abc import Sequence
from math import ceil
from typing import Self

import numpy as np

from protloc.core.table import FeatureTable
from protloc.learning.base import Encoder

IMAGES_PER_WORD = 4
FEWEST_WORDS, MOST_WORDS = 16, 512
STEP = 16
#: The step shrinks or grows until k-means gets about this many descriptors.
FEWEST_SAMPLED, MOST_SAMPLED = 2000, 100_000


class VisualWords(Encoder):
    """The share of a cell's descriptors that lie nearest to each word; all 0 if it has none."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, arrays: Sequence[np.ndarray], images: np.ndarray) -> Self:
        from sklearn.cluster import KMeans

        wanted = np.clip(len(np.unique(images)) // IMAGES_PER_WORD, FEWEST_WORDS, MOST_WORDS)
        sample = _sample_descriptors(arrays)
        if len(sample):
            count = min(int(wanted), len({row.tobytes() for row in sample}))
            clusters = KMeans(count, n_init=1, random_state=self.random_state).fit(sample)
            self.words_ = clusters.cluster_centers_
        else:
            self.words_ = np.zeros((1, sample.shape[1]), np.float32)
        return self

    def transform(self, arrays: Sequence[np.ndarray]) -> FeatureTable:
        count = len(self.words_)
        half_lengths = (self.words_**2).sum(axis=1) / 2
        shares = np.zeros((len(arrays), count), np.float32)
        for row, descriptors in zip(shares, arrays, strict=True):
            nearest = (descriptors.astype(np.float32) @ self.words_.T - half_lengths).argmax(axis=1)
            row[:] = np.bincount(nearest, minlength=count) / max(len(descriptors), 1)
        return FeatureTable(tuple(f"{self.kind}_word_{i}" for i in range(count)), shares)


class SurfWords(VisualWords):
    kind = "surf"


class SurfRefWords(VisualWords):
    kind = "surf-ref"


def _sample_descriptors(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Descriptors at even steps, counting on from one cell into the next."""
    starts = np.cumsum([0, *map(len, arrays)])
    total = int(starts[-1])
    step = max(min(STEP, total // FEWEST_SAMPLED), ceil(total / MOST_SAMPLED), 1)
    picked = [each[-start % step :: step] for each, start in zip(arrays, starts[:-1], strict=True)]
    return np.concatenate(picked, dtype=np.float32)
