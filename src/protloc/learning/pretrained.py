"""Frozen perceptrons, corrected by examples: the learner of some stored models."""

import numpy as np
from scipy.special import expit, logit, softmax

from protloc.learning.base import Context, Learner, Scores
from protloc.learning.kernel_ridge import squared_distances
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import balanced_weights, blocks, subsample

#: A perceptron: the features' means and spreads, then each layer's matrix with its biases as the
#: last row. Hidden layers are rectified, and the last is followed by a softmax.
Network = tuple[np.ndarray, ...]

#: Enough for all of such a model's own examples, so that novelty does not depend on a subsample.
MAX_LANDMARKS = 1200
#: The penalty on the correction, for sample weights that sum to 1.
RIDGE = 3e-4
#: Sample weight is multiplied by this for each lower tier.
TRUST = 0.15
#: The least probability of a class, so that a correction can always overturn the networks.
FLOOR = 1e-4
#: A correction of 1 adds this much to a class's log probability.
GAIN = 18
#: Examples whose probabilities are this close to their labels need no correction.
TOLERANCE = 0.1
#: A class of fewer cells than these has less weight, and gets a smaller correction.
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
    """The votes (mean probabilities) of `networks`, and a kernel ridge regression of errors.

    The networks were trained on far more cells than a model file can keep, and stay frozen. Each
    output is mapped to the label set of most examples that it wins, with lower tiers weighted
    less. Near examples that the votes get wrong, such as those of a new class, a Gaussian kernel
    corrects them.

    Novelty is the root mean square distance to the nearest example, in standard deviations. A
    sample beyond `reach` is unknown.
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
        mapping, outvoted = _map_outputs(votes, sets, weights * TRUST ** (tiers - 1.0))
        weights[outvoted & (tiers > tiers.min())] = 0
        #: Which labels (columns) each of the networks' outputs (rows) stands for.
        self.heirs_ = label_sets[mapping] & (mapping >= 0)[:, None]

        self.scaler_ = Scaler().fit(X)
        chosen = subsample(sets, MAX_LANDMARKS, self.random_state)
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


def _map_outputs(
    votes: np.ndarray, sets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each output's label set (-1 if none), and which samples have another set than their output.

    A sample counts, by its weight, towards the output with its highest vote.
    """
    if not votes.size:
        return np.zeros(0, int), np.zeros(len(sets), bool)
    top, total = votes.argmax(axis=1), np.zeros((votes.shape[1], sets.max() + 1))
    # Earlier samples win ties, so that a new class cannot take all of an old one.
    np.add.at(total, (top, sets), weights * np.linspace(1.001, 1, len(sets)))
    mapping = np.where(total.any(axis=1), total.argmax(axis=1), -1)
    return mapping, mapping[top] != sets
