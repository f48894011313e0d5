"""Making fewer prototypes out of many samples, by city-block distance."""

import numpy as np
from scipy.spatial.distance import cdist


def choose_medoids(points: np.ndarray, kept: np.ndarray, count: int) -> np.ndarray:
    """The `kept` samples, then those that most shorten the distances to a prototype, to `count`."""
    return medoids_by_distance(cdist(points, points, "cityblock"), kept, count)


def medoids_by_distance(distances: np.ndarray, kept: np.ndarray, count: int) -> np.ndarray:
    """`choose_medoids`, from the samples' pairwise distances."""
    chosen = kept.copy()
    while chosen.sum() < min(count, len(distances)):
        to_nearest = distances[chosen].min(axis=0, initial=np.inf)
        totals = np.minimum(distances, to_nearest).sum(axis=1)
        chosen[np.argmin(np.where(chosen, np.inf, totals))] = True
    return np.flatnonzero(chosen)


def chang_reduction(points: np.ndarray, y: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The samples merged into each prototype, which is their mean (Chang 1974).

    Near prototypes of one class merge for as long as no sample that the nearest prototype
    classifies correctly becomes wrong. The `kept` samples stay as they are.
    """
    members = {sample: np.array([sample]) for sample in range(len(points))}
    centres = points.copy()
    # From each prototype to each sample; a prototype that is merged away is infinitely far.
    distances = cdist(points, points, "cityblock")
    nearest = distances.argmin(axis=0)
    samples = np.arange(len(points))
    refused: set[tuple[int, int, int]] = set()

    def merge(first: int, second: int) -> bool:
        union = np.concatenate([members[first], members[second]])
        attempt = first, second, len(union)
        if attempt in refused:
            return False
        centre = points[union].mean(axis=0)
        to_centre = cdist(centre[None], points, "cityblock")[0]
        moved = np.flatnonzero(
            (nearest == first) | (nearest == second) | (to_centre < distances[nearest, samples])
        )
        trial = distances[:, moved]
        trial[first], trial[second] = to_centre[moved], np.inf
        winners = trial.argmin(axis=0)
        if np.any((y[nearest[moved]] == y[moved]) & (y[winners] != y[moved])):
            refused.add(attempt)
            return False
        distances[first], distances[second] = to_centre, np.inf
        nearest[moved], centres[first], members[first] = winners, centre, union
        del members[second]
        return True

    while True:
        touched: set[int] = set()
        for pair in _close_pairs(centres, y, np.array([p for p in members if not kept[p]], int)):
            if touched.isdisjoint(pair) and merge(*pair):
                touched.update(pair)
        if not touched:
            return list(members.values())


def _close_pairs(centres: np.ndarray, y: np.ndarray, free: np.ndarray) -> list[tuple[int, int]]:
    """Each free prototype with the nearest of its class, closest pairs first."""
    pairs = set()
    for name in np.unique(y[free]):
        own = free[y[free] == name]
        gaps = cdist(centres[own], centres[own], "cityblock")
        np.fill_diagonal(gaps, np.inf)
        for one, other, gap in zip(own, own[gaps.argmin(axis=1)], gaps.min(axis=1), strict=True):
            if one != other:
                pairs.add((gap, int(min(one, other)), int(max(one, other))))
    return [(first, second) for _, first, second in sorted(pairs)]
