"""The default learner: kernel ridge regression on label sets, calibrated on held-out groups."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from protloc.learning.base import Context, Learner, Scores
from protloc.learning.class_distances import ClassDistances, novelty_weights
from protloc.learning.kernel_ridge import KernelRidge
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import calibrate, subsample
from protloc.stats.splits import inner_splits

#: Beyond these, the commonest classes are thinned: in the model, and in each inner fit.
MAX_SAMPLES, MAX_INNER_SAMPLES = 40_000, 8_000
MAX_LANDMARKS, MAX_INNER_LANDMARKS = 1500, 600
#: Of the softmax, where no sample can be held out.
USUAL_SLOPE = 4.0
#: A sample weighs 1 / (its class's size) to this power. At 1, a rare class draws many false calls.
BALANCE = 0.75
#: Mixtures lie between the classes, where only a wide kernel reaches.
SET_GAMMA, SHARE_GAMMA = 0.8, 0.1


class Raw(NamedTuple):
    """What the regressions and distances say, before calibration."""

    sets: np.ndarray
    shares: np.ndarray
    measures: np.ndarray


class DefaultLearner(Learner):
    """Each label set seen in training is a class. A label's probability is built from its sets'."""

    kind = "default"
    multilabel = True

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        distinct, sets = np.unique(y, axis=0, return_inverse=True)
        #: Which labels (columns) each set (row) holds.
        self.members_ = distinct.astype(float) if self.multilabel_ else np.eye(len(distinct))

        widths = len(distinct), len(self.classes_), 3
        held = Raw(*(np.full((len(X), width), np.nan) for width in widths))
        for train, test in inner_splits(sets, context.groups, 5, self.random_state):
            test = test[~context.copies[test]]
            self._fit_parts(X[train], sets[train], MAX_INNER_SAMPLES, MAX_INNER_LANDMARKS)
            for whole, part in zip(held, self._raw(X[test]), strict=True):
                whole[test] = part
        self._fit_parts(X, sets, MAX_SAMPLES, MAX_LANDMARKS)

        scored = np.flatnonzero(np.isfinite(held.measures[:, 0]))
        scored = np.random.default_rng(self.random_state).permutation(scored)[:MAX_INNER_SAMPLES]
        self._calibrate(Raw(*(part[scored] for part in held)), sets[scored])
        return self._to_scores(held)

    def _scores(self, X: np.ndarray) -> Scores:
        return self._to_scores(self._raw(X))

    def _fit_parts(self, X: np.ndarray, sets: np.ndarray, n_samples: int, n_landmarks: int) -> None:
        samples = subsample(sets, n_samples, self.random_state)
        X, sets = X[samples], sets[samples]
        self.scaler_ = Scaler().fit(X)
        X = self._scale(X)
        self.distances_ = ClassDistances().fit(X, sets)
        weights = np.bincount(sets)[sets] ** -BALANCE
        weights /= weights.mean()
        landmarks = subsample(sets, n_landmarks, self.random_state)
        self.set_ridge_ = KernelRidge(SET_GAMMA).fit(
            X, np.eye(len(self.members_))[sets], weights, landmarks
        )
        self.share_ridge_ = None
        if self.multilabel_:
            # Equal shares are only a guess for a mixture, so single locations weigh the most.
            sizes = np.maximum(self.members_.sum(axis=1), 1)[sets]
            shares, certainty = self.members_[sets] / sizes[:, None], np.where(sizes > 1, 0.1, 1)
            self.share_ridge_ = KernelRidge(SHARE_GAMMA).fit(
                X, shares, certainty * weights, landmarks
            )

    def _scale(self, X: np.ndarray) -> np.ndarray:
        """Standard scores, with extremes compressed so that one outlying feature cannot decide."""
        return 3 * np.arcsinh(self.scaler_.transform(X) / 3)

    def _raw(self, X: np.ndarray) -> Raw:
        X = self._scale(X)
        sets = self.set_ridge_.predict(X)
        shares = sets if self.share_ridge_ is None else self.share_ridge_.predict(X)
        return Raw(sets, shares, self.distances_.novelty_measures(X))

    def _calibrate(self, held: Raw, sets: np.ndarray) -> None:
        self.sign_weights_ = novelty_weights(held.measures)
        self.slope_ = calibrate(held.sets, sets)[0] if len(np.unique(sets)) > 1 else USUAL_SLOPE
        self.label_weights_ = None
        if self.multilabel_:
            self.label_weights_ = _fit_logistic(self._evidence(held), self.members_[sets])

    def _evidence(self, raw: Raw) -> np.ndarray:
        """For each sample and label: its sets' log-odds, its own score, and a constant.

        The label's own score lets two be probable that no training cell had together.
        """
        together = softmax(self.slope_ * raw.sets, axis=1) @ self.members_
        odds, alone = logit(together.clip(1e-6, 1 - 1e-6)), raw.sets @ self.members_
        return np.stack([odds, self.slope_ * (alone - 0.5), np.ones_like(odds)], axis=-1)

    def _to_scores(self, raw: Raw) -> Scores:
        novelty = raw.measures @ self.sign_weights_
        if self.label_weights_ is None:
            return Scores(softmax(self.slope_ * raw.sets, axis=1), novelty)
        probability = expit(self._evidence(raw) @ self.label_weights_)
        shares = np.sqrt(probability) * (np.maximum(raw.shares, 0) + 0.05)
        shares /= shares.sum(axis=1, keepdims=True)
        return Scores(probability, novelty, self._margins(raw.sets), shares)

    def _margins(self, sets: np.ndarray) -> np.ndarray:
        """The log-odds of the best set with each label against the best set without it.

        They are positive for just the labels of the best set, which is right as a whole more often
        than the labels that are each likelier than not.
        """

        def best(chosen: np.ndarray) -> np.ndarray:
            return sets[:, chosen].max(axis=1, initial=-1)

        return self.slope_ * np.column_stack(
            [best(has) - best(~has) for has in self.members_.T > 0]
        )


def _fit_logistic(evidence: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Logistic weights, drawn towards an even mix of the two scores. Neither may count against."""
    prior = np.array([0.5, 0.5, 0])
    evidence, truth = evidence.reshape(-1, 3), truth.ravel()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, change = evidence @ weights, weights - prior
        value = np.logaddexp(0, odds).sum() - truth @ odds + 5 * change @ change
        return value, (expit(odds) - truth) @ evidence + 10 * change

    return minimize(loss, prior, jac=True, bounds=[(0, None), (0, None), (None, None)]).x
