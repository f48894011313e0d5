"""Folds that never cut through a group."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def assign_folds(
    classes: np.ndarray, groups: np.ndarray, n_folds: int, seed: int = 0
) -> np.ndarray:
    """A fold number for each sample, with groups whole and each class spread as evenly as can be.

    scikit-learn's StratifiedGroupKFold refuses rare classes, can leave folds empty, and takes
    minutes over 100,000 groups.
    """
    class_of = np.unique(classes, return_inverse=True)[1]
    group_of = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group_of.max() + 1, class_of.max() + 1))
    np.add.at(counts, (group_of, class_of), 1)
    shares = counts / counts.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(shares))
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    filled = np.zeros((min(n_folds, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), int)
    for group in order:
        # The fold with least of this group's classes; among equals, the emptiest.
        fold_of[group] = np.argmin(filled @ shares[group] + 1e-12 * filled.sum(axis=1))
        filled[fold_of[group]] += shares[group]
    return fold_of[group_of]


def inner_splits(
    classes: np.ndarray, groups: np.ndarray, n_folds: int = 3, seed: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test indices for tuning. There may be none, if the data are too few.

    A class that lies in a single group cannot be held out and learned at once, so that group
    always trains.
    """
    folds = assign_folds(classes, groups, n_folds, seed)
    for name in np.unique(classes):
        in_class = classes == name
        if np.ptp(folds[in_class]) == 0:
            folds[np.isin(groups, groups[in_class])] = -1
    for fold in np.unique(folds[folds >= 0]):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def link_groups(n_samples: int, memberships: Iterable[tuple[int, Hashable]]) -> np.ndarray:
    """A group number for each sample. Samples that share a key are joined, also through others."""
    numbers: dict[Hashable, int] = {}
    pairs = [
        (sample, numbers.setdefault(key, n_samples + len(numbers))) for sample, key in memberships
    ]
    samples, keys = np.array(pairs, int).reshape(-1, 2).T
    size = n_samples + len(numbers)
    graph = coo_array((np.ones(len(pairs)), (samples, keys)), shape=(size, size))
    return connected_components(graph, directed=False)[1][:n_samples]
