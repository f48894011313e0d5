"""The support vector machine of the Coelho and Xu papers."""

from itertools import combinations, product

import numpy as np
from scipy.special import softmax
from sklearn import config_context

from protloc.learning.base import Context, Learner, Scores
from protloc.learning.kernel_ridge import squared_distances
from protloc.learning.scaling import Scaler, varying_columns
from protloc.learning.tuning import Split, blocks, calibrate, scored_splits, subsample
from protloc.learning.validation import check_positive

#: Candidates; the first of each is used when there are too few samples to hold any out.
COSTS = (8.0, 1.0, 64.0)
GAMMAS = (0.5, 0.125, 2.0)  # over the number of features
#: Tuning holds a kernel matrix of its samples in memory.
TUNING_SAMPLES = 2000
#: Samples kept beside the support vectors, so that the inside of a class does not look new.
LANDMARKS = 1000


class Svm(Learner):
    """An RBF machine for each pair of classes, on standardised features with balanced classes.

    `C` and `gamma` are tuned on held-out log loss unless given. A class scores the worst of its
    decision values against the others, so one that wins all its pairs is always the call. Novelty
    is the root mean square difference from the nearest stored training sample.
    """

    kind = "svm"

    def __init__(
        self, C: float | None = None, gamma: float | None = None, random_state: int = 0
    ) -> None:
        self.C, self.gamma, self.random_state = C, gamma, random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        check_positive(self, "C", "gamma")
        self.scaler_ = Scaler().fit(X)
        Z = self.scaler_.transform(X)
        margin, novelty = self._tune(Z, y, context)
        support, dual, self.intercepts_ = _solve(Z, y, self.C_, self.gamma_)
        stored = np.union1d(support, subsample(y, LANDMARKS, self.random_state))
        self.lines_ = Z[stored].astype(np.float32)
        self.dual_ = np.zeros((len(stored), dual.shape[1]))
        self.dual_[np.searchsorted(stored, support)] = dual
        return Scores(softmax(self.slope_ * margin, axis=1), novelty, margin)

    def _scores(self, X: np.ndarray) -> Scores:
        stored = self.lines_.astype(float)
        decisions, nearest = [], []
        for block in blocks(X):
            squared = squared_distances(self.scaler_.transform(block), stored)
            decisions.append(np.exp(-self.gamma_ * squared) @ self.dual_ + self.intercepts_)
            nearest.append(squared.min(axis=1))
        margin = _margins(np.concatenate(decisions), len(self.classes_))
        novelty = np.sqrt(np.concatenate(nearest) / X.shape[1])
        return Scores(softmax(self.slope_ * margin, axis=1), novelty, margin)

    def _tune(self, Z: np.ndarray, y: np.ndarray, context: Context) -> tuple[np.ndarray, ...]:
        """Set C, gamma and the calibration; return held-out margins and novelty, NaN if none."""
        costs = COSTS if self.C is None else (self.C,)
        width = max(int(varying_columns(Z).sum()), 1)
        gammas = [each / width for each in GAMMAS] if self.gamma is None else [self.gamma]
        self.C_, self.gamma_, self.slope_ = costs[0], gammas[0], 1.0
        margin, novelty = np.full((len(Z), len(self.classes_)), np.nan), np.full(len(Z), np.nan)

        samples = subsample(y, TUNING_SAMPLES, self.random_state)
        y = y[samples]
        splits = scored_splits(y, context.take(samples), self.random_state)
        if not splits:
            return margin, novelty
        squared = squared_distances(Z[samples], Z[samples])
        tested = np.concatenate([test for _, test in splits])
        for train, test in splits:
            novelty[samples[test]] = np.sqrt(squared[np.ix_(test, train)].min(axis=1) / Z.shape[1])
        lowest = np.inf
        for gamma, cost in product(gammas, costs):
            held_out = _held_out_margins(np.exp(-gamma * squared), y, splits, cost)
            slope, loss = calibrate(held_out, y[tested])
            if loss < lowest:
                lowest, margin[samples[tested]] = loss, held_out
                self.C_, self.gamma_, self.slope_ = cost, gamma, slope
        return margin, novelty


def _solve(
    X: np.ndarray, y: np.ndarray, cost: float, gamma: float | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Support vectors, their coefficients for each pair of classes, and the pairs' intercepts.

    A positive decision favours a pair's first class. Without `gamma`, `X` is the kernel matrix.
    """
    counts = np.bincount(y)
    if len(counts) == 1:
        return np.zeros(0, int), np.zeros((0, 0)), np.zeros(0)
    kernel = {"kernel": "precomputed"} if gamma is None else {"gamma": gamma}
    from sklearn.svm import SVC  # Slow to import, and a fitted model does without.

    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(C=cost, class_weight="balanced", **kernel).fit(X, y)
    owner = y[machine.support_]
    packed = machine.dual_coef_
    dual = np.column_stack(
        [
            np.where(owner == first, packed[second - 1], 0)
            + np.where(owner == second, packed[first], 0)
            for first, second in combinations(range(len(counts)), 2)
        ]
    )
    sign = -1 if len(counts) == 2 else 1  # scikit-learn turns libsvm's sign for two classes
    return machine.support_, sign * dual, sign * machine.intercept_


def _margins(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's least favourable decision value."""
    if n_classes == 1:
        return np.ones((len(decisions), 1))
    margin = np.full((len(decisions), n_classes), np.inf)
    for decision, (first, second) in zip(
        decisions.T, combinations(range(n_classes), 2), strict=True
    ):
        margin[:, first] = np.minimum(margin[:, first], decision)
        margin[:, second] = np.minimum(margin[:, second], -decision)
    return margin


def _held_out_margins(
    kernel: np.ndarray, y: np.ndarray, splits: list[Split], cost: float
) -> np.ndarray:
    decisions = []
    for train, test in splits:
        support, dual, intercepts = _solve(kernel[np.ix_(train, train)], y[train], cost)
        decisions.append(kernel[np.ix_(test, train[support])] @ dual + intercepts)
    return _margins(np.concatenate(decisions), y.max() + 1)
