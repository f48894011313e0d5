"""The simplest parts that the wrappers can wrap."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from protloc.learning.base import Learner, Scores, Selector


class NearestMean(Learner):
    def _fit(self, X, y, context):
        self.means_ = np.array([X[y == name].mean(axis=0) for name in np.unique(y)])
        self.seen_ = X
        self.labels_ = y
        self.names_ = context.names

    def _scores(self, X):
        distances = cdist(X, self.means_)
        return Scores(softmax(-distances, axis=1), distances.min(axis=1))


class BestColumn(Selector):
    def _select(self, X, y, context):
        return np.array([np.abs(X[y == 0].mean(axis=0) - X[y != 0].mean(axis=0)).argmax()])
