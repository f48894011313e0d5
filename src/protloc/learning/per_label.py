"""Binary relevance: one yes-or-no learner for each label (Boutell et al. 2004)."""

from typing import Self

import numpy as np
from sklearn.base import clone

from protloc.learning.base import Context, Learner, Scores, Selector

#: The margin of a label that no training line has: log-odds of about one in a billion.
NEVER = -20.0


class PerLabel(Learner):
    """Fits a copy of `learner`, after a copy of `selection` if there is one, for each label."""

    kind = "per-label"
    multilabel = True

    def __init__(self, learner: Learner | None = None, selection: Selector | None = None) -> None:
        self.learner = learner
        self.selection = selection

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        context = context or Context.plain(X)
        self.exclusive_ = y.ndim == 1
        self.classes_, truth = label_matrix(y)
        self.always_ = truth.all(axis=0)
        self.learners_: list[Learner | None] = []
        self.columns_: list[np.ndarray] = []
        for has_label in truth.T.astype(int):
            learner, columns = None, np.arange(X.shape[1])
            if np.ptp(has_label):
                if self.selection is not None:
                    columns = clone(self.selection).fit(X, has_label, context).columns_
                learner = self._new_learner()
                learner.fit(X[:, columns], has_label, context.columns(columns))
            self.learners_.append(learner)
            self.columns_.append(columns)
        return self

    def scores(self, X: np.ndarray) -> Scores:
        margin = np.full((len(X), len(self.classes_)), NEVER)
        probability = np.zeros_like(margin)
        novelties = []
        for label, (learner, columns) in enumerate(zip(self.learners_, self.columns_, strict=True)):
            if learner is not None:
                answer = learner.scores(X[:, columns])
                margin[:, label] = answer.signed()[:, 1]
                probability[:, label] = answer.probability[:, 1]
                novelties.append(answer.novelty)
        # A label that every line has ties with the top one, so that every rule takes it and still
        # judges the others on their own scale.
        margin[:, self.always_] = margin.max(axis=1, keepdims=True, initial=1.0)
        probability[:, self.always_] = 1
        if self.exclusive_:
            probability += 1e-12
            probability /= probability.sum(axis=1, keepdims=True)
        novelty = np.mean(novelties, axis=0) if novelties else np.zeros(len(X))
        return Scores(probability, novelty, margin)

    def _new_learner(self) -> Learner:
        return clone(self.learner)


def label_matrix(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes of `y`, and a boolean column for each. Class -1 is no label."""
    if y.ndim == 2:
        return np.arange(y.shape[1]), y.astype(bool)
    classes = np.unique(y[y >= 0])
    return classes, y[:, None] == classes
