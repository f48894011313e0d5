"""Late fusion: a learner for each family of features, and weights for their scores."""

from typing import cast

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax

from protloc.learning.base import Context, Learner, Scores
from protloc.learning.default import DefaultLearner
from protloc.learning.tuning import balanced_weights

#: Columns whose names start so are one family, and all others the second.
EMBEDDING = "embedding_"
#: How firmly the weights are held to an even mix, against the summed log loss of held-out samples.
PRIOR = 2.0


class Fusion(Learner):
    """A weighted product of probabilities, with weights fitted on held-out groups.

    Given all columns at once, a learner would drown a few good features in many poor ones. Here a
    family that does not help gets little weight.
    """

    kind = "fusion"
    multilabel = True

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        embedded = np.array([name.startswith(EMBEDDING) for name in context.names])
        self.columns_ = [np.flatnonzero(each) for each in (~embedded, embedded) if each.any()]
        self.experts_ = [DefaultLearner(self.random_state) for _ in self.columns_]
        answers = [
            cast(Scores, expert.fit_held_out(X[:, columns], y, context.columns(columns)))
            for expert, columns in zip(self.experts_, self.columns_, strict=True)
        ]
        truth = self._label_matrix(y)
        scored = np.isfinite(answers[0].novelty)
        self.weights_ = self._fit_weights(self._evidence(answers)[scored], truth[scored])
        return self._fuse(answers)

    def _scores(self, X: np.ndarray) -> Scores:
        pairs = zip(self.experts_, self.columns_, strict=True)
        return self._fuse([expert._scores(X[:, columns]) for expert, columns in pairs])

    def _evidence(self, answers: list[Scores]) -> np.ndarray:
        """By sample, class and expert."""
        probability = np.stack([each.probability for each in answers], -1).clip(1e-9, 1 - 1e-9)
        if self.multilabel_:
            return logit(probability)
        return np.log(probability)

    def _fit_weights(self, evidence: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """With single labels, classes are weighted equally, so that a rare one still counts."""
        even = np.full(evidence.shape[2], 1 / evidence.shape[2])
        if len(truth) == 0:
            return even
        sample_weights = len(truth) * balanced_weights(truth.argmax(axis=1))

        def loss(weights: np.ndarray) -> float:
            fused = evidence @ weights
            if self.multilabel_:
                misfit = np.logaddexp(0, fused).sum() - fused[truth].sum()
            else:
                misfit = -sample_weights @ log_softmax(fused, axis=1)[truth]
            return misfit + PRIOR * ((weights - even) ** 2).sum()

        return minimize(loss, even, bounds=[(0, None)] * len(even)).x

    def _fuse(self, answers: list[Scores]) -> Scores:
        fused = self._evidence(answers) @ self.weights_
        influence = (self.weights_ + 1e-9) / (self.weights_ + 1e-9).sum()
        novelty = np.column_stack([each.novelty for each in answers]) @ influence
        if not self.multilabel_:
            return Scores(softmax(fused, axis=1), novelty)
        shares = np.stack([np.asarray(each.shares) for each in answers], axis=-1) @ influence
        margin = np.stack([each.signed() for each in answers], axis=-1) @ self.weights_
        return Scores(expit(fused), novelty, margin, shares)
