"""The T, S and D criteria, which turn a score for each label into a label set.

Xu, Yang, Zhang and Shen (2015), section 2.4. The D-criterion's formulas are reconstructed from the
paper's text and its Figure 3.
"""

from typing import Self

import numpy as np
from scipy.special import ndtr

from protloc.learning.base import Rule

#: With fewer true or false examples than this, a parameter keeps its default.
MIN_EXAMPLES = 5
#: A rule's parameters are set on held-out scores from this many folds, as in the paper.
RULE_FOLDS = 5


class TCriterion(Rule):
    """The labels with positive scores, or else the top one."""

    kind = "t-criterion"
    has_parameters = False

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return (scores > 0) | top_label(scores)


class SCriterion(Rule):
    """The labels whose scores lie within `threshold_` of the top one."""

    kind = "s-criterion"
    #: Half of the distance between an SVM's two margins.
    threshold_: float = 1.0

    def fit(self, scores: np.ndarray, truth: np.ndarray) -> Self:
        scores, truth = _drop_unscored(scores, truth)
        others = ~top_label(scores)
        self.threshold_ = _crossing(_gaps(scores)[others], truth[others], SCriterion.threshold_)
        return self

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return _gaps(scores) <= self.threshold_


class DCriterion(Rule):
    """The top label and, if its score is positive, those that are close to it or high.

    Close is `(top - score) / top <= t_` and high is `score >= theta_`, where a share `confidence`
    of labels are true. With nothing to fit on, it decides as the T-criterion does.
    """

    kind = "d-criterion"
    t_: float = 1.0
    #: None if no score is high enough to be trusted alone.
    theta_: float | None = None

    def __init__(self, confidence: float = 0.95) -> None:
        self.confidence = confidence

    def fit(self, scores: np.ndarray, truth: np.ndarray) -> Self:
        scores, truth = _drop_unscored(scores, truth)
        undecided = ~top_label(scores) & (scores.max(axis=1, keepdims=True, initial=0) > 0)
        self.t_ = _crossing(_relative_gaps(scores)[undecided], truth[undecided], DCriterion.t_)
        self.theta_ = _lowest_trusted_score(scores, truth, self.confidence)
        return self

    def decide(self, scores: np.ndarray) -> np.ndarray:
        chosen = _relative_gaps(scores) <= self.t_
        if self.theta_ is not None:
            chosen |= scores >= self.theta_
        return top_label(scores) | (chosen & (scores.max(axis=1, keepdims=True) > 0))


def _drop_unscored(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples that have a label and were held out."""
    truth = np.asarray(truth, bool)
    samples = np.isfinite(scores).all(axis=1) & truth.any(axis=1)
    return np.asarray(scores[samples], float), truth[samples]


def top_label(scores: np.ndarray) -> np.ndarray:
    """A boolean matrix that marks each row's highest score."""
    return np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]


def _gaps(scores: np.ndarray) -> np.ndarray:
    return scores.max(axis=1, keepdims=True) - scores


def _relative_gaps(scores: np.ndarray) -> np.ndarray:
    """Equation 3. It means nothing in a row whose top score is not positive."""
    return _gaps(scores) / np.maximum(scores.max(axis=1, keepdims=True), 1e-12)


def _crossing(gaps: np.ndarray, true: np.ndarray, default: float) -> float:
    """The gap at which the prior-weighted densities of true and false labels cross.

    Of several crossings, the one that makes fewest errors. The densities are Gaussian kernel
    estimates, with Silverman's width from the quartiles, because gaps have a long tail.
    """
    if min(true.sum(), (~true).sum()) < MIN_EXAMPLES:
        return default
    spread = min(np.ptp(np.percentile(gaps[side], [25, 75])) for side in (true, ~true))
    width = max(0.9 * spread / 1.34 * true.sum() ** -0.2, 1e-9)
    cuts = np.linspace(0, max(np.percentile(gaps[true], 95), np.median(gaps[~true])), 401)
    sign = np.where(true, 1, -1)
    errors = np.array([ndtr(sign * (gaps - cut) / width).sum() for cut in cuts])
    # Where the two are far apart, many cuts make no error: take the middle one.
    best = cuts[errors <= errors.min() + 1e-6]
    return float(best[len(best) // 2])


def _lowest_trusted_score(scores: np.ndarray, truth: np.ndarray, confidence: float) -> float | None:
    """The lowest positive score from which on a share `confidence` of labels are true."""
    order = np.argsort(-scores, axis=None, kind="stable")
    ranked, count = scores.ravel()[order], np.arange(1, scores.size + 1)
    trusted = (np.cumsum(truth.ravel()[order]) >= confidence * count) & (count >= MIN_EXAMPLES)
    trusted &= ranked > 0
    return float(ranked[trusted][-1]) if trusted.any() else None
