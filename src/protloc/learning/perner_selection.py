"""Perner's selection of features (section 7.1), whose method depends on the number of samples."""

import numpy as np

from protloc.learning.base import Context, Selector
from protloc.learning.discriminating import Discriminating
from protloc.learning.scaling import varying_columns
from protloc.learning.validation import check_counts
from protloc.learning.wrapper import Wrapper

#: The most prototypes a class in the paper's experiments with few.
FEW_PER_CLASS = 20


class PernerSelection(Selector):
    """By discriminating power for few samples a class, and by the wrapper for more.

    One sample a class cannot show which features vary within a class. Any choice then costs
    accuracy, so all are kept, unlike in the paper.
    """

    kind = "perner"

    def __init__(self, max_features: int = 40, random_state: int = 0) -> None:
        self.max_features, self.random_state = max_features, random_state

    def _select(self, X: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
        check_counts(self, "max_features")
        per_class = np.count_nonzero(~context.copies) / len(np.unique(y))
        if per_class <= 1 and (varying := varying_columns(X)).any():
            return np.flatnonzero(varying)
        if per_class <= FEW_PER_CLASS:
            return Discriminating(self.max_features).fit(X, y, context).columns_
        return Wrapper(self.max_features, self.random_state).fit(X, y, context).columns_
