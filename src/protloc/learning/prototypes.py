"""Perner's prototype-based classifier."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from protloc.learning.base import Context, IncrementalLearner, Scores
from protloc.learning.feature_weights import adjust_weights, learn_weights
from protloc.learning.reduction import chang_reduction, choose_medoids
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import (
    blocks,
    calibrate,
    gap_between_classes,
    harmonic_accuracy,
    scored_splits,
    subsample,
)
from protloc.learning.validation import check_counts

NEIGHBOURS = (1, 3, 5)
#: Prototypes are drawn from at most this many samples, besides those that the expert picked.
CANDIDATES = 1500
#: The share of held-out samples that count as near to a prototype.
NEAR = 0.95

#: Each prototype's scaled features, its class, and the training sample that shows it.
Cases = tuple[np.ndarray, np.ndarray, np.ndarray]


class Prototypes(IncrementalLearner):
    """Gives a sample the class whose `k`-th nearest prototype is the nearest.

    Distance is the weighted mean absolute difference of features scaled to their training range.
    With `per_class`, each class has that many prototypes. Otherwise every sample is one, and
    `reduce` merges them by Chang's method. Where `k` or `reduce` is None, inner folds decide.
    The samples in `context.picked` are always prototypes, and `context.ratings` adjust the weights.
    """

    kind = "prototypes"
    shows_prototypes = True
    # The feature weights and the radius suit only the classes that they were fitted to.
    partial_fit_adds_classes = False

    def __init__(
        self,
        k: int | None = None,
        per_class: int | None = None,
        reduce: bool | None = None,
        weighted: bool = True,
        random_state: int = 0,
    ) -> None:
        self.k, self.per_class, self.reduce = k, per_class, reduce
        self.weighted, self.random_state = weighted, random_state

    def pairwise_distances(self) -> np.ndarray:
        """Perner's Sim_ij between all prototypes, in the order of `prototype_samples`.

        0 is the same, and 1 is a whole training range apart in every feature.
        """
        check_is_fitted(self, "cases_")
        points = self.cases_[0] * self.weights_
        return cdist(points, points, "cityblock")

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        check_counts(self, "k", "per_class")
        self.n_lines_ = len(X)
        self.scaler_ = Scaler("range").fit(X)
        Z = self.scaler_.transform(X)
        held_out = self._tune(Z, y, context)
        self.weights_ = self._weights(Z, y, context)
        self.cases_ = self._cases(Z, y, context, self.weights_, self.reduced_)
        if np.isnan(held_out.novelty).all():
            self._guess_radius()
        return held_out

    def _partial_fit(self, X: np.ndarray, y: np.ndarray, known: np.ndarray) -> None:
        """Keep the samples of a new class, and those that are misclassified or have nothing near.

        Their sample numbers follow on from all samples given before.
        """
        points, owner, shown = self.cases_
        self.cases_ = points, known[owner], shown
        for sample, z in enumerate(self.scaler_.transform(X)):
            scores = self._scores(X[sample : sample + 1])
            right = scores.probability.argmax() == y[sample]
            if not (y[sample] in known and right and scores.novelty[0] <= self.radius_):
                points, owner, shown = self.cases_
                self.cases_ = (
                    np.vstack([points, z]),
                    np.append(owner, y[sample]),
                    np.append(shown, self.n_lines_ + sample),
                )
        self.n_lines_ += len(X)

    def _scores(self, X: np.ndarray) -> Scores:
        kth, first, _ = self._search(self.scaler_.transform(X), self.cases_, self.weights_, self.k_)
        return Scores(softmax(-self.slope_ * kth, axis=1), first.min(axis=1))

    def _nearest(self, X: np.ndarray) -> np.ndarray:
        kth, _, shown = self._search(self.scaler_.transform(X), self.cases_, self.weights_, self.k_)
        return shown[np.arange(len(X)), kth.argmin(axis=1)]

    def _prototype_samples(self) -> np.ndarray:
        return self.cases_[2]

    def _propose(self, X: np.ndarray, limit: int) -> np.ndarray:
        """Greedily covers the samples that have no prototype near, densest region first."""
        novelty = self._scores(X).novelty
        far = np.flatnonzero(novelty > self.radius_)
        far = far[subsample(np.zeros(len(far)), CANDIDATES, self.random_state)]
        points = self.scaler_.transform(X[far]) * self.weights_
        closeness = np.maximum(self.radius_ - cdist(points, points, "cityblock"), 0)
        proposed: list[int] = []
        while len(far) and len(proposed) < limit:
            best = closeness.sum(axis=1).argmax()
            proposed.append(far[best])
            left = closeness[best] == 0
            far, closeness = far[left], closeness[np.ix_(left, left)]
        return np.array(proposed, int)

    def _search(
        self, Z: np.ndarray, cases: Cases, weights: np.ndarray, k: int
    ) -> tuple[np.ndarray, ...]:
        """By class: the distances to its k-th and nearest prototype, and the nearest's sample."""
        points, owner, shown = cases
        # During `partial_fit`, a new class can have no prototype yet.
        kth, first = np.full((2, len(Z), len(self.classes_)), np.inf)
        samples = np.zeros(kth.shape, int)
        for block in blocks(np.arange(len(Z))):
            distances = cdist(Z[block] * weights, points * weights, "cityblock")
            for column in np.unique(owner):
                own = distances[:, owner == column]
                rank = min(k, own.shape[1]) - 1
                kth[block, column] = np.partition(own, rank, axis=1)[:, rank]
                first[block, column] = own.min(axis=1)
                samples[block, column] = shown[owner == column][own.argmin(axis=1)]
        return kth, first, samples

    def _weights(self, Z: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
        """Weights that sum to 1."""
        weights = np.ones(Z.shape[1])
        if self.weighted:
            real = ~context.copies
            weights = learn_weights(Z[real], y[real], context.groups[real], self.random_state)
        if len(context.ratings):
            pairs = context.ratings[:, :2].astype(int)
            shown = np.union1d(pairs, np.flatnonzero(context.picked))
            # A few prototypes can agree in a feature by chance, which would leave it unbounded.
            ranges = np.maximum(np.ptp(Z[shown], axis=0), 0.1)
            differences = np.abs(Z[pairs[:, 0]] - Z[pairs[:, 1]])
            weights = adjust_weights(differences, context.ratings[:, 2], ranges, weights)
        return weights / weights.sum()

    def _cases(
        self, Z: np.ndarray, y: np.ndarray, context: Context, weights: np.ndarray, reduce: bool
    ) -> Cases:
        # A copy has no image to show.
        real = np.flatnonzero(~context.copies | ~np.isin(y, y[~context.copies]))
        samples = real[subsample(y[real], CANDIDATES, self.random_state)]
        samples = np.union1d(samples, np.flatnonzero(context.picked))
        points, picked = Z * weights, context.picked
        if self.per_class is not None:
            classes = (samples[y[samples] == number] for number in range(len(self.classes_)))
            samples = np.concatenate(
                [own[choose_medoids(points[own], picked[own], self.per_class)] for own in classes]
            )
        elif reduce:
            merged = [
                samples[m] for m in chang_reduction(points[samples], y[samples], picked[samples])
            ]
            samples = np.concatenate([m[choose_medoids(points[m], picked[m], 1)] for m in merged])
            return np.array([Z[m].mean(axis=0) for m in merged]), y[samples], samples
        return Z[samples], y[samples], samples

    def _tune(self, Z: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        """Choose k and the reduction, calibrate, and return the held-out scores, NaN if none."""
        reductions = (True, False) if self.reduce is None else (self.reduce,)
        reductions = reductions if self.per_class is None else (False,)
        # Chang's prototypes are made for k = 1. The first of equally good settings wins.
        settings = [
            (reduce, k)
            for reduce in reductions
            for k in ((self.k,) if self.k else (1,) if reduce else NEIGHBOURS)
        ]
        self.reduced_, self.k_ = bool(self.reduce), self.k or 1
        kth = np.full((len(settings), len(Z), len(self.classes_)), np.nan)
        first = kth.copy()
        for train, test in scored_splits(y, context, self.random_state):
            inner = Z[train], y[train], context.take(train)
            weights = self._weights(*inner)
            cases = {reduce: self._cases(*inner, weights, reduce) for reduce in reductions}
            for i, (reduce, k) in enumerate(settings):
                kth[i, test], first[i, test], _ = self._search(Z[test], cases[reduce], weights, k)
        tested = np.isfinite(kth[0, :, 0])
        if not tested.any():
            return Scores(kth[0], kth[0, :, 0])
        truth = y[tested]
        best = np.argmax([harmonic_accuracy(truth, d[tested].argmin(axis=1) == truth) for d in kth])
        self.reduced_, self.k_ = settings[best]
        self.slope_ = calibrate(-kth[best, tested], truth)[0]
        novelty = first[best].min(axis=1)
        self.radius_ = max(float(np.quantile(novelty[tested], NEAR, method="higher")), 1e-6)
        return Scores(softmax(-self.slope_ * kth[best], axis=1), novelty)

    def _guess_radius(self) -> None:
        points, owner, _ = self.cases_
        first = self._search(points, self.cases_, self.weights_, 1)[1]
        self.radius_ = gap_between_classes(first, self._label_matrix(owner), 1.0)
        self.slope_ = 2 / self.radius_
