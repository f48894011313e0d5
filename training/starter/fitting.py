"""From measured cells to a classifier, and the memory on which `protloc learn` fits it again."""

import numpy as np
from sklearn.cluster import KMeans

from protloc.core.table import FeatureTable
from protloc.learning.base import Context
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.learning.label_rules import TCriterion
from protloc.learning.pretrained import TOLERANCE, Network, Pretrained, network_votes
from protloc.learning.scaling import Scaler
from training.starter.decoys import PREFIX
from training.starter.measuring import Sample
from training.starter.networks import train_network

#: The most lines that the memory has for a location, and for a decoy.
LOCATION_CENTRES, DECOY_CENTRES = 90, 30
#: Each line of the memory is the mean of about this many cells at least.
CELLS_A_CENTRE = 4


def fit(sample: Sample, n_networks: int, seed: int) -> tuple[Classifier, Examples]:
    """The classifier has no thresholds yet. It is fitted on the memory, as it is when taught."""
    X, labels = sample.features.values, sample.cells["label"].to_numpy(str)
    networks = tuple(train_network(X, labels, seed + number) for number in range(n_networks))
    memory = _memory(sample.features, labels, networks, seed)
    decoys = tuple(name for name in memory.classes() if name.startswith(PREFIX))
    classifier = Classifier(Pretrained(networks, reach=np.inf), TCriterion(), decoys=decoys)
    return classifier.fit(memory), memory


def _memory(
    features: FeatureTable, labels: np.ndarray, networks: tuple[Network, ...], seed: int
) -> Examples:
    """Cluster centres of each class's clearer cells, so that they never contradict the networks.

    Decoys are of the second tier, and so give way to a class that a user teaches in their place.
    """
    X, scaler = features.values, Scaler().fit(features.values)
    votes = network_votes(networks, X)
    centres, names = [], []
    for column, name in enumerate(np.unique(labels).tolist()):
        own, vote = labels == name, votes[:, column]
        clear = scaler.transform(X[own & (vote >= min(0.6, np.median(vote[own])))])
        most = DECOY_CENTRES if name.startswith(PREFIX) else LOCATION_CENTRES
        count = min(most, len(clear) // CELLS_A_CENTRE + 1)
        clusters = KMeans(count, init="random", n_init=1, random_state=seed).fit(clear)
        found = clusters.cluster_centers_ * scaler.spread_ + scaler.offset_
        vote = network_votes(networks, found)[:, column]
        centres.append(found[vote >= min(1 - TOLERANCE, vote.max())])
        names += [name] * len(centres[-1])
    lines = np.arange(len(names))
    tiers = 1 + np.char.startswith(names, PREFIX)
    return Examples(
        FeatureTable(features.names, np.vstack(centres).astype(np.float16)),
        [frozenset([name]) for name in names],
        np.char.add("centre ", lines.astype(str)),
        np.zeros((len(lines), 2), np.float32),
        Context(lines, features.names, tiers, np.zeros(len(lines), bool)),
    )
