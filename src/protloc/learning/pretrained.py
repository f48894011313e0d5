"""The starter model's learner: frozen networks, corrected by the examples that it is fitted on."""

import numpy as np
from scipy.special import expit, logit, softmax

from protloc.learning.base import Context, Learner, Scores
from protloc.learning.kernel_ridge import squared_distances
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import balanced_weights, blocks, sample_lines

#: A perceptron: the features' means and spreads, then each layer's matrix with its biases as the
#: last line. Hidden layers are rectified, and the last is followed by a softmax.
Network = tuple[np.ndarray, ...]

#: Enough for all of the starter model's examples: with a sample, `reach` would be a lottery.
MAX_LANDMARKS = 1200
#: The penalty on the correction, for line weights that sum to 1.
RIDGE = 3e-4
#: A line's claim to a network's class falls by this factor with each tier.
TRUST = 0.15
#: No class has less of the votes than this, so that a correction can always overturn them.
FLOOR = 1e-4
#: A correction of 1 adds this much to a class's log probability.
GAIN = 18
#: Examples whose votes are this close to their labels need no correction.
TOLERANCE = 0.1
#: A class of fewer cells than these has less weight, and asks for a smaller correction.
FULL_WEIGHT, FULL_CORRECTION = 20, 5


def network_votes(networks: tuple[Network, ...], X: np.ndarray) -> np.ndarray:
    """The networks' mean probabilities, for the classes that they were trained on."""
    votes = []
    for scaling, *hidden, last in networks:
        signal = (X - scaling[0]) / scaling[1]
        for layer in hidden:
            signal = np.maximum(signal @ layer[:-1] + layer[-1], 0)
        votes.append(softmax(signal @ last[:-1] + last[-1], axis=1))
    return np.mean(votes, axis=0) if votes else np.zeros((len(X), 0))


class Pretrained(Learner):
    """The votes of `networks`, plus a kernel ridge regression of what they miss (our choice).

    The networks were trained on far more cells than a model file can keep, and fitting leaves them
    alone. Each of their classes passes its votes to the labels of the examples that it holds, and
    examples of later tiers give way there. Near examples that the votes do not explain, such as
    those of a new class, a Gaussian kernel corrects them.

    Novelty is the root mean square distance to the nearest example, in standard deviations. A line
    beyond `reach` is unknown.
    """

    kind = "pretrained"
    multilabel = True

    def __init__(
        self, networks: tuple[Network, ...] = (), reach: float | None = None, random_state: int = 0
    ) -> None:
        self.networks = networks
        self.reach = reach
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> None:
        self.exclusive_ = y.ndim == 1
        truth = self._label_matrix(y)
        label_sets, sets = np.unique(truth, axis=0, return_inverse=True)
        tiers, votes = context.tiers, network_votes(self.networks, X)
        # A stray label must not weigh as much as a whole class, and take that class over.
        sizes = np.bincount(sets, ~context.copies)[sets] if self.networks else np.inf
        sizes = np.where(tiers == tiers.min(), sizes, np.inf)
        weights = balanced_weights(sets) * np.minimum(sizes / FULL_WEIGHT, 1)
        heirs, outvoted = _heirs(votes, sets, weights * TRUST ** (tiers - 1.0))
        weights[outvoted & (tiers > tiers.min())] = 0
        self.heirs_ = label_sets[heirs] & (heirs >= 0)[:, None]

        self.scaler_ = Scaler().fit(X)
        chosen = sample_lines(sets, MAX_LANDMARKS, self.random_state)
        self.landmarks_ = self.scaler_.transform(X[chosen]).astype(np.float16)
        self.landmark_labels_ = truth[chosen]
        kernel = np.exp(-self._squares(X))
        weighted = kernel.T * weights
        gram = weighted @ kernel + RIDGE * (kernel[chosen] + 1e-3 * np.eye(len(chosen)))
        missed = truth - votes @ self.heirs_
        missed[np.abs(missed).max(axis=1) < TOLERANCE] = 0
        missed *= np.minimum(sizes / FULL_CORRECTION, 1)[:, None]
        self.weights_ = np.linalg.solve(gram, weighted @ missed).astype(np.float32)

    def _predicts_label_sets(self) -> bool:
        return not self.exclusive_

    def _squares(self, X: np.ndarray) -> np.ndarray:
        """Mean squared differences from each landmark."""
        landmarks = self.landmarks_.astype(float)
        return squared_distances(self.scaler_.transform(X), landmarks) / X.shape[1]

    def _estimate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, and the distance to the nearest example."""
        squares = self._squares(X)
        nearest = [squares[:, own].min(axis=1, initial=1e6) for own in self.landmark_labels_.T]
        distances = np.sqrt(np.transpose(nearest))
        # Among classes without votes, the one with the nearest example ranks first.
        votes = network_votes(self.networks, X) @ self.heirs_ + FLOOR / (1 + distances)
        correction = GAIN * np.exp(-squares) @ self.weights_
        if self.exclusive_:
            probability = softmax(np.log(votes) + correction, axis=1)
        else:
            probability = expit(logit(votes.clip(max=1 - FLOOR)) + 2 * correction)
        return probability, distances.min(axis=1)

    def _scores(self, X: np.ndarray) -> Scores:
        parts = map(self._estimate, blocks(X))
        return Scores(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def _rejects(self, X: np.ndarray) -> np.ndarray | None:
        return None if self.reach is None else self._scores(X).novelty > self.reach


def _heirs(
    votes: np.ndarray, sets: np.ndarray, claims: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The label set that wins each column of votes (-1 if none claims it), and the lines that lose.

    A line claims the column of its top vote.
    """
    if not votes.size:
        return np.zeros(0, int), np.zeros(len(sets), bool)
    top, total = votes.argmax(axis=1), np.zeros((votes.shape[1], sets.max() + 1))
    # Earlier lines win ties, so that a new class cannot take all of an old one.
    np.add.at(total, (top, sets), claims * np.linspace(1.001, 1, len(sets)))
    heirs = np.where(total.any(axis=1), total.argmax(axis=1), -1)
    return heirs, heirs[top] != sets
