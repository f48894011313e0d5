"""Unknown cells grouped into candidate patterns, for a person to look at and name."""

from collections.abc import Callable

import numpy as np

MAX_PATTERNS = 12
MIN_CELLS = 4
MAX_FITTED = 2000
COMPONENTS = 10
#: k-means also splits a single uniform cloud, but with a silhouette under this.
MIN_SILHOUETTE = 0.2


def fit_patterns(X: np.ndarray, seed: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives any sample its pattern's number, from 1 for the commonest in `X`."""
    X = X[np.random.default_rng(seed).permutation(len(X))[:MAX_FITTED]]
    most = min(MAX_PATTERNS, len(np.unique(X, axis=0)) // MIN_CELLS)
    if most < 2:
        return lambda samples: np.ones(len(samples), int)
    # Slow to import, and many runs have no unknown cells.
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.metrics import silhouette_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    embedding = make_pipeline(
        StandardScaler(),
        # One wild cell must not become a pattern of its own.
        FunctionTransformer(np.clip, kw_args={"min": -3, "max": 3}),
        PCA(min(COMPONENTS, *X.shape), random_state=seed),
    )
    points = embedding.fit_transform(X)
    fits = [KMeans(k, n_init=3, random_state=seed).fit(points) for k in range(2, most + 1)]
    silhouettes = [silhouette_score(points, fit.labels_) for fit in fits]
    if max(silhouettes) < MIN_SILHOUETTE:
        return lambda samples: np.ones(len(samples), int)
    # The finest of nearly equal cuts: a pure gallery is quicker to sort than a mixed one.
    best = fits[np.flatnonzero(np.array(silhouettes) >= 0.9 * max(silhouettes))[-1]]
    number = 1 + np.argsort(np.argsort(-np.bincount(best.labels_), kind="stable"))
    return lambda samples: number[best.predict(embedding.transform(samples))]


def candidate_patterns(X: np.ndarray, seed: int = 0) -> np.ndarray:
    """Each sample's pattern number, from 1."""
    return fit_patterns(X, seed)(X)
