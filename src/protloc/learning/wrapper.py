"""Choosing features by how well nearest neighbours classify with them."""

from typing import Self

import numpy as np

from protloc.learning.base import Context, Selector
from protloc.learning.discriminating import Discriminating
from protloc.learning.limits import check_counts
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import balanced_weights, sample_lines

#: The search is over the most discriminating features, on a sample of the lines.
CANDIDATES = 150
LINES = 400
#: It ends after this many additions in a row that bring no gain.
PATIENCE = 4


class Wrapper(Selector):
    """Forward selection on the leave-one-group-out accuracy of the city-block nearest neighbour.

    Where no line can be left out, as with one prototype a class, discriminating power decides.
    """

    kind = "wrapper"

    def __init__(self, max_features: int = 40, random_state: int = 0) -> None:
        self.max_features, self.random_state = max_features, random_state

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        check_counts(self, "max_features")
        context = context or Context.plain(X)
        ranked = Discriminating(CANDIDATES).fit(X, y, context).columns_
        real = np.flatnonzero(~context.copies)
        lines = real[sample_lines(y[real], LINES, self.random_state)]
        lines = lines[np.argsort(y[lines], kind="stable")]
        values = X[np.ix_(lines, ranked)]
        Z = Scaler("range").fit(values).transform(values).astype(np.float32)
        chosen = self._search(Z, y[lines], context.groups[lines])
        self.columns_ = ranked[chosen] if chosen else ranked[: self.max_features]
        return self

    def _search(self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray) -> list[int]:
        """Lines are sorted by class."""
        _, starts, class_of = np.unique(y, return_index=True, return_inverse=True)
        other, same = groups[:, None] != groups, y[:, None] == y
        asked = (other & same).any(axis=1) & (other & ~same).any(axis=1)
        if not asked.any():
            return []
        own, shares = class_of[asked, None] == np.arange(len(starts)), balanced_weights(y[asked])
        distances = np.where(other[asked], 0, np.inf).astype(np.float32)

        def with_column(column: int) -> np.ndarray:
            return distances + np.abs(Z[asked, column, None] - Z[:, column])

        def accuracy(column: int) -> float:
            nearest = np.minimum.reduceat(with_column(column), starts, axis=1)
            friend, foe = nearest[own], np.where(own, np.inf, nearest).min(axis=1)
            # A narrow win counts for less, so that the search goes on among equal accuracies.
            return shares @ np.tanh(5 * (foe - friend) / (foe + friend + 0.05))

        chosen: list[int] = []
        merits: list[float] = []
        while len(chosen) < min(self.max_features, Z.shape[1]):
            merit = {c: accuracy(c) for c in range(Z.shape[1]) if c not in chosen}
            chosen.append(max(merit, key=merit.__getitem__))
            merits.append(merit[chosen[-1]])
            distances = with_column(chosen[-1])
            if len(merits) - np.argmax(merits) > PATIENCE:
                break
        return chosen[: np.argmax(merits) + 1]
