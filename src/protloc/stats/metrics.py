"""Accuracy of calls against known labels, and of one classifier against another."""

from typing import Any

import numpy as np
from scipy.special import betaln

RESAMPLES = 2000


def _summaries(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From `_counts` summed over samples; any leading axes are resamples."""
    right, n_samples = counts[..., 0], counts[..., 1]
    hits, true, called = np.split(counts[..., 2:], 3, axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        recall = hits / true
        return {
            "accuracy": right / n_samples,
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

    A sample is right when its whole label set is. Mean and harmonic accuracy average the classes'
    recalls.
    """
    return {k: float(v) for k, v in _summaries(_counts(truth, called).sum(axis=0)).items()}


def resampled_sums(
    values: np.ndarray, groups: np.ndarray, extremes: np.ndarray, seed: int
) -> np.ndarray:
    """Draws of the column sums, with whole groups weighted at random (the Bayesian bootstrap).

    Resampling alone cannot show errors that a small sample lacks. So half a group of average size
    is added for each of the `extremes`, samples that stand for the best and the worst case. For
    single samples that are right or wrong, this is Jeffreys' binomial interval.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    by_group = np.zeros((group_of.max() + 1, values.shape[1]))
    np.add.at(by_group, group_of, values)
    shapes = np.r_[np.ones(len(by_group)), np.full(len(extremes), 0.5)]
    by_group = np.vstack([by_group, extremes * len(values) / len(by_group)])
    rng = np.random.default_rng(seed)
    return np.array([rng.gamma(shapes) @ by_group for _ in range(RESAMPLES)])


def intervals(
    truth: np.ndarray, called: np.ndarray, groups: np.ndarray, seed: int = 0
) -> dict[str, list[float]]:
    """95% intervals of `accuracies`, from resampling whole groups."""
    mix = truth.mean(axis=0)
    extremes = np.array([[1, 1, *mix, *mix, *mix], [0, 1, *(0 * mix), *mix, *mix]])
    resampled = _summaries(resampled_sums(_counts(truth, called), groups, extremes, seed))
    bounds = {}
    for name, value in accuracies(truth, called).items():
        low, high = np.quantile(resampled[name], [0.025, 0.975])
        bounds[name] = [float(min(low, value)), float(max(high, value))]
    return bounds


def per_class(truth: np.ndarray, called: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    """Each class's sample count, recall and precision; None where there is nothing to count."""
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
    """Counts with a row for each true label set and a column for each called one."""
    names, numbers = np.unique([*truth, *called], return_inverse=True)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (numbers[: len(truth)], numbers[len(truth) :]), 1)
    return {"labels": names.tolist(), "counts": counts.tolist()}


def bayesian_significance(correct_0: int, correct_1: int, n: int) -> float:
    """The probability that the classifier with fewer of `n` right is really the better one.

    Coelho et al. 2013, section 3.3: each accuracy has an independent Beta(c + 1, n - c + 1)
    posterior. With whole parameters the integral is a finite sum.
    """
    a0, b0, a1, b1 = correct_0 + 1, n - correct_0 + 1, correct_1 + 1, n - correct_1 + 1
    i = np.arange(a1)
    terms = betaln(a0 + i, b0 + b1) - np.log(b1 + i) - betaln(1 + i, b1) - betaln(a0, b0)
    second_is_better = float(np.exp(terms).sum())
    return max(0.0, min(second_is_better, 1 - second_is_better))


def paired_difference(
    right_0: np.ndarray, right_1: np.ndarray, groups: np.ndarray, seed: int = 0
) -> tuple[float, float, float]:
    """The second accuracy minus the first, and its 95% interval from resampling whole groups."""
    gains = right_1.astype(float) - right_0
    samples = np.column_stack([gains, np.ones(len(gains))])
    sums = resampled_sums(samples, groups, np.array([[1, 1], [-1, 1]]), seed)
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return float(gains.mean()), float(min(low, gains.mean())), float(max(high, gains.mean()))
