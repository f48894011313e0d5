"""Choosing features by how well nearest neighbours classify with them."""

import numpy as np

from protloc.learning.base import Context, Selector
from protloc.learning.discriminating import Discriminating
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import balanced_weights, subsample
from protloc.learning.validation import check_counts

#: The search is over the most discriminating features, on a subsample.
CANDIDATES = 150
MAX_SAMPLES = 400
#: It ends after this many additions in a row that bring no gain.
PATIENCE = 4


class Wrapper(Selector):
    """Forward selection on how well city-block neighbours in other groups classify a sample.

    Neighbours vote by nearness: with the nearest alone, the first few choices are chance. Where no
    sample can be left out, as with one prototype a class, discriminating power decides.
    """

    kind = "wrapper"

    def __init__(self, max_features: int = 40, random_state: int = 0) -> None:
        self.max_features, self.random_state = max_features, random_state

    def _select(self, X: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
        check_counts(self, "max_features")
        ranked = Discriminating(CANDIDATES).fit(X, y, context).columns_
        real = np.flatnonzero(~context.copies)
        samples = real[subsample(y[real], MAX_SAMPLES, self.random_state)]
        values = X[np.ix_(samples, ranked)]
        Z = Scaler().fit(values).transform(values).astype(np.float32)
        chosen = self._search(Z, y[samples], context.groups[samples])
        return ranked[chosen] if chosen else ranked[: self.max_features]

    def _search(self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray) -> list[int]:
        other, same = groups[:, None] != groups, y[:, None] == y
        scorable = (other & same).any(axis=1) & (other & ~same).any(axis=1)
        if not scorable.any():
            return []
        same, shares = same[scorable], balanced_weights(y[scorable])
        # Each neighbour's vote; it falls by e for each standard deviation of distance.
        votes = (other[scorable] * balanced_weights(y)).astype(np.float32)
        # For each scorable sample, candidate feature and neighbour: the factor on that vote.
        factors = np.exp(-np.abs(Z[scorable, :, None] - Z.T)) + np.float32(1e-12)

        chosen: list[int] = []
        merits: list[float] = []
        while len(chosen) < min(self.max_features, Z.shape[1]):
            right, cast = (factors @ np.stack([votes * same, votes], axis=2)).transpose(2, 0, 1)
            # The floor bounds the pull of a mislabelled sample.
            merit = shares @ np.log(right / cast + 0.05)
            merit[chosen] = -np.inf
            chosen.append(int(merit.argmax()))
            merits.append(merit.max())
            votes *= factors[:, chosen[-1]]
            votes /= votes.max(axis=1, keepdims=True)
            if len(merits) - np.argmax(merits) > PATIENCE:
                break
        return chosen[: np.argmax(merits) + 1]
