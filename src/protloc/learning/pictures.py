"""The interface of learners that work on each cell's picture, not on its measurements."""

import numpy as np

from protloc.learning.base import SelfScoringLearner

#: Which of `FeatureTable.arrays` holds the pictures.
PIXELS = "pixels"


class PictureLearner(SelfScoringLearner):
    """Its `X` is a stack of 8-bit squares: cell, channel (the protein first), y, x."""

    def attention(self, X: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each picture, a map from 0 to 1 of where the evidence for its labels lies.

        `labels` has a boolean column for each of `classes_`.
        """
        raise NotImplementedError
