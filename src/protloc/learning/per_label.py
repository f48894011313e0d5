"""Binary relevance: one yes-or-no learner for each label (Boutell et al. 2004)."""

import numpy as np
from sklearn.base import clone

from protloc.learning.base import (
    Context,
    Learner,
    Scores,
    Selector,
)
from protloc.learning.svm import Svm

#: The margin of a label that no training sample has: log-odds of about one in a billion.
NEVER = -20.0


class PerLabel(Learner):
    """Fits a copy of `learner`, after a copy of `selection` if there is one, for each label.

    `learner` is an SVM by default, and may be a tuple with one for each label.
    """

    kind = "per-label"
    multilabel = True

    def __init__(
        self,
        learner: Learner | tuple[Learner | None, ...] | None = None,
        selection: Selector | None = None,
    ) -> None:
        self.learner = learner
        self.selection = selection

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores | None:
        self.exclusive_ = y.ndim == 1
        truth = self._label_matrix(y)
        self.always_ = truth.all(axis=0)
        self.learners_: list[Learner | None] = []
        self.columns_: list[np.ndarray] = []
        held_out = {}
        for label, has_label in enumerate(truth.T.astype(int)):
            learner, columns = None, np.arange(X.shape[1])
            if np.ptp(has_label):
                if self.selection is not None:
                    columns = clone(self.selection).fit(X, has_label, context).columns_
                chosen = self.learner[label] if isinstance(self.learner, tuple) else self.learner
                learner = Svm() if chosen is None else clone(chosen)
                answer = learner.fit_held_out(X[:, columns], has_label, context.columns(columns))
                if answer is not None:
                    held_out[label] = answer
            self.learners_.append(learner)
            self.columns_.append(columns)
        # A selection has seen every sample, so scores from inside it would be optimistic.
        return self._combine(held_out, len(X)) if held_out and self.selection is None else None

    def _scores(self, X: np.ndarray) -> Scores:
        answers = {
            label: learner._scores(X[:, self.columns_[label]])
            for label, learner in enumerate(self.learners_)
            if learner is not None
        }
        return self._combine(answers, len(X))

    def _predicts_label_sets(self) -> bool:
        return not self.exclusive_

    def _combine(self, answers: dict[int, Scores], n_samples: int) -> Scores:
        margin = np.full((n_samples, len(self.classes_)), NEVER)
        probability = np.zeros_like(margin)
        for label, answer in answers.items():
            margin[:, label] = answer.signed()[:, 1]
            probability[:, label] = answer.probability[:, 1]
        # A label that every sample has ties with the top one, so that every rule takes it and still
        # judges the others on their own scale.
        margin[:, self.always_] = margin.max(axis=1, keepdims=True, initial=1.0)
        probability[:, self.always_] = 1
        if self.exclusive_:
            probability += 1e-12
            probability /= probability.sum(axis=1, keepdims=True)
        novelties = [answer.novelty for answer in answers.values()] or [np.zeros(n_samples)]
        return Scores(probability, np.mean(novelties, axis=0), margin)


def clone_with_tuning(learner: Learner) -> Learner:
    """An unfitted copy that keeps what tuning chose, such as `C_` for a `C` of None.

    Tuning again for each round or fold would cost ten times as much, and blur the samples' effect.
    """
    if isinstance(learner, PerLabel):
        tuned = tuple(
            None if each is None else clone_with_tuning(each) for each in learner.learners_
        )
        return PerLabel(tuned, learner.selection)
    open_names = [name for name, value in learner.get_params(deep=False).items() if value is None]
    chosen = {name: getattr(learner, f"{name}_", None) for name in open_names}
    return clone(learner).set_params(**{k: v for k, v in chosen.items() if isinstance(v, float)})
