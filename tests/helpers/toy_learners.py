"""The simplest parts that the wrappers can wrap."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from protloc.learning.base import Learner, Scores, Selector


class NearestMean(Learner):
    def fit(self, X, y, context=None):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == name].mean(axis=0) for name in self.classes_])
        self.seen_ = X
        self.labels_ = y
        self.names_ = context and context.names
        return self

    def scores(self, X):
        distances = cdist(X, self.means_)
        return Scores(softmax(-distances, axis=1), distances.min(axis=1))


class BestColumn(Selector):
    def fit(self, X, y, context=None):
        self.columns_ = np.array([np.abs(X[y == 0].mean(axis=0) - X[y != 0].mean(axis=0)).argmax()])
        return self
