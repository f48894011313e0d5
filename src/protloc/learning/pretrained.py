"""The starter model's learner: frozen networks, corrected by the examples that it is fitted on."""

from typing import Self

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from protloc.learning.base import Context, Learner, Scores
from protloc.learning.scaling import Scaler
from protloc.learning.tuning import balanced_weights, blocks, sample_lines

#: A perceptron as its layers' matrices, each with its biases as the last line. The first scales
#: the features. Hidden layers are rectified, and the last is followed by a softmax.
Network = tuple[np.ndarray, ...]

MAX_LANDMARKS = 600
#: Penalties on the networks' part and on the correction, for line weights that sum to 1.
NETWORK_RIDGE, KERNEL_RIDGE = 1e-6, 1e-3
#: A line's weight falls by this factor with each tier.
TRUST = 0.1
#: Estimates under this are noise, so among those the class with the nearest example ranks first.
NOISE = 0.02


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
    """Ridge regression on the votes of `networks` and on likeness to examples (our choice).

    The networks were trained on far more cells than a model file can keep, and fitting leaves them
    alone. Where the examples agree with them, their votes pass through. Where examples differ or
    show a new class, a Gaussian kernel corrects the votes nearby. Lines of later tiers give way.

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

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        self.exclusive_ = y.ndim == 1
        self.classes_ = np.unique(y) if self.exclusive_ else np.arange(y.shape[1])
        truth = y[:, None] == self.classes_ if self.exclusive_ else y.astype(bool)
        sets = np.unique(truth, axis=0, return_inverse=True)[1]
        weights = balanced_weights(sets) * TRUST ** ((context or Context.plain(X)).tiers - 1.0)
        self.scaler_ = Scaler().fit(X)
        chosen = sample_lines(sets, MAX_LANDMARKS, self.random_state)
        self.landmarks_ = self.scaler_.transform(X[chosen]).astype(np.float16)
        self.landmark_labels_ = truth[chosen]
        terms = self._terms(X, self._squares(X))
        n_votes = terms.shape[1] - len(chosen)
        gram = terms.T @ (terms * weights[:, None]) + NETWORK_RIDGE * np.eye(terms.shape[1])
        gram[n_votes:, n_votes:] += KERNEL_RIDGE * terms[chosen, n_votes:]
        moments = terms.T @ (truth * weights[:, None])
        self.weights_ = solve(gram, moments).astype(np.float32)
        return self

    def _squares(self, X: np.ndarray) -> np.ndarray:
        """Mean squared differences from each landmark."""
        squares = euclidean_distances(
            self.scaler_.transform(X), self.landmarks_.astype(float), squared=True
        )
        return squares / X.shape[1]

    def _terms(self, X: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return np.hstack([network_votes(self.networks, X), np.exp(-squares)])

    def _estimate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each class, the regression's value and the distance to its nearest example."""
        squares = self._squares(X)
        nearest = [squares[:, own].min(axis=1, initial=np.inf) for own in self.landmark_labels_.T]
        return self._terms(X, squares) @ self.weights_, np.sqrt(np.transpose(nearest))

    def scores(self, X: np.ndarray) -> Scores:
        parts = map(self._estimate, blocks(X))
        raw, distance = (np.concatenate(each) for each in zip(*parts, strict=True))
        probability = np.where(raw > NOISE, raw.clip(max=0.999), 1e-3 / (1 + distance) ** 2)
        if self.exclusive_:
            probability /= probability.sum(axis=1, keepdims=True)
        return Scores(probability, distance.min(axis=1))

    def rejects(self, X: np.ndarray) -> np.ndarray | None:
        return None if self.reach is None else self.scores(X).novelty > self.reach
