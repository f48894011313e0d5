"""Accuracy of calls against known labels, with intervals that respect groups."""

from typing import Any

import numpy as np
from scipy.stats import beta

RESAMPLES = 1000


def _summaries(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From `_counts` summed over lines; any leading axes are resamples."""
    right, lines = counts[..., 0], counts[..., 1]
    hits, true, called = np.split(counts[..., 2:], 3, axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        recall = hits / true
        return {
            "accuracy": right / lines,
            "mean_accuracy": np.nanmean(recall, axis=-1),
            # Tscherepanow et al. 2008: one neglected class pulls it to zero.
            "harmonic_accuracy": 1 / np.nanmean(1 / recall, axis=-1),
            "macro_f1": np.nanmean(2 * hits / (true + called), axis=-1),
        }


def _counts(truth: np.ndarray, called: np.ndarray) -> np.ndarray:
    right = (truth == called).all(axis=1)
    return np.column_stack([right, np.ones(len(truth)), truth & called, truth, called]).astype(
        float
    )


def accuracies(truth: np.ndarray, called: np.ndarray) -> dict[str, float]:
    """Total, mean and harmonic accuracy, and macro-F1, from boolean label matrices.

    A line is right when its whole label set is. Mean and harmonic accuracy average the classes'
    recalls.
    """
    return {k: float(v) for k, v in _summaries(_counts(truth, called).sum(axis=0)).items()}


def intervals(
    truth: np.ndarray, called: np.ndarray, groups: np.ndarray, seed: int = 0
) -> dict[str, list[float]]:
    """95% intervals of `accuracies`, from resampling whole groups.

    Resampling cannot show errors that the sample lacks, so no interval is narrower than the
    binomial one, over the lines or, where no group has an error, over the groups.
    """
    counts = _counts(truth, called)
    group_of = np.unique(groups, return_inverse=True)[1]
    n_groups = group_of.max() + 1
    by_group = np.zeros((n_groups, counts.shape[1]))
    np.add.at(by_group, group_of, counts)
    rng = np.random.default_rng(seed)
    draws = [by_group[rng.integers(n_groups, size=n_groups)].sum(axis=0) for _ in range(RESAMPLES)]
    resampled = _summaries(np.array(draws))
    n = n_groups if counts[:, 0].all() else len(truth)
    bounds = {}
    for name, value in accuracies(truth, called).items():
        low, high = np.quantile(resampled[name], [0.025, 0.975])
        floor, ceiling = beta.ppf([0.025, 0.975], value * n + 0.5, (1 - value) * n + 0.5)
        bounds[name] = [float(min(low, floor, value)), float(max(high, ceiling, value))]
    return bounds


def per_class(truth: np.ndarray, called: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    """Each class's number of lines, recall and precision; None where there is nothing to count."""
    hits, true, calls = (truth & called).sum(axis=0), truth.sum(axis=0), called.sum(axis=0)
    return {
        name: {
            "n": int(true[i]),
            "recall": float(hits[i] / true[i]) if true[i] else None,
            "precision": float(hits[i] / calls[i]) if calls[i] else None,
        }
        for i, name in enumerate(classes)
    }


def confusion(truth: list[str], called: list[str]) -> dict[str, Any]:
    """Counts with a line for each true label set and a column for each called one."""
    names, numbers = np.unique([*truth, *called], return_inverse=True)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (numbers[: len(truth)], numbers[len(truth) :]), 1)
    return {"labels": names.tolist(), "counts": counts.tolist()}
