"""Putting features on one scale."""

from typing import Literal, Self

import numpy as np

from protloc.learning.base import Part


def varying_columns(X: np.ndarray) -> np.ndarray:
    """Which columns differ between samples by more than the rounding of 32-bit features."""
    return np.ptp(X, axis=0) > 1e-6 * np.abs(X).max(axis=0)


class Scaler(Part):
    """Gives the training data mean 0 and variance 1, or the range 0 to 1. It never clips.

    A constant column is shifted to 0 and keeps its unit.
    """

    kind = "scaler"

    def __init__(self, method: Literal["standard", "range"] = "standard") -> None:
        self.method = method

    def fit(self, X: np.ndarray) -> Self:
        X = np.asarray(X, float)
        if self.method == "range":
            self.offset_, spread = X.min(axis=0), np.ptp(X, axis=0)
        else:
            self.offset_, spread = X.mean(axis=0), X.std(axis=0)
        self.spread_ = np.where(varying_columns(X), spread, 1.0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.offset_) / self.spread_
