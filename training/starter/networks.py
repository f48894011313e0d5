"""Small perceptrons that tell the locations and the decoys apart."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from protloc.learning.pretrained import Network
from protloc.learning.scaling import Scaler

HIDDEN = 128
PASSES = 30
#: Noise added to the standardised features, so that no call hangs on a few of them.
JITTER = 0.6


def train_network(X: np.ndarray, y: np.ndarray, seed: int) -> Network:
    """Its outputs follow the sorted values of `y`."""
    rng, scaler = np.random.default_rng(seed), Scaler().fit(X)
    standard = scaler.transform(X).astype(np.float32)
    perceptron = MLPClassifier(
        (HIDDEN,), alpha=0.02, batch_size=128, learning_rate_init=2e-3, random_state=seed
    )
    layers = []
    for _ in range(PASSES):
        noisy = standard + JITTER * rng.standard_normal(X.shape, np.float32)
        order = rng.permutation(len(X))
        perceptron.partial_fit(noisy[order], y[order], classes=np.unique(y))
        layers.append(
            list(map(np.vstack, zip(perceptron.coefs_, perceptron.intercepts_, strict=True)))
        )
    # The mean of the later weights is steadier than the last (Izmailov et al. 2018).
    averaged = (np.mean(each, axis=0) for each in zip(*layers[PASSES // 2 :], strict=True))
    scaling = np.array([scaler.offset_, scaler.spread_], np.float32)
    return (scaling, *(layer.astype(np.float16) for layer in averaged))
