"""Whether a location looks the same in normal and cancer tissue (Xu et al. 2015, Figure 5)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

COLUMNS = ("location", "n_normal", "n_cancer", "within_normal", "within_cancer", "between", "p")
PERMUTATIONS = 1999


def state_correlations(
    values: np.ndarray,
    cancer: np.ndarray,
    locations: Sequence[str],
    units: np.ndarray,
    seed: int = 0,
) -> pd.DataFrame:
    """For each location, the mean correlation of feature vectors within and between the states.

    `values` has a row for each image, `locations` are `a;b` texts, and `units` name the patients,
    which `n_normal` and `n_cancer` count. Every pair of patients weighs the same. The paper's
    t test takes pairs of images as independent; here `p` comes from shuffling the patients' states.
    """
    values, cancer = np.asarray(values, float), np.asarray(cancer, bool)
    vectors = _standardise(_standardise(values[:, np.ptp(values, axis=0) > 0]).T).T
    vectors /= np.sqrt(max(vectors.shape[1], 1))
    label_sets = [set(filter(None, text.split(";"))) for text in locations]
    patients = 2 * pd.factorize(np.asarray(units))[0] + cancer
    rng, records = np.random.default_rng(seed), []
    for location in sorted(set().union(*label_sets)):
        own = np.array([location in labels for labels in label_sets])
        means = pd.DataFrame(vectors[own]).groupby(patients[own]).mean()
        state = means.index.to_numpy() % 2 == 1
        correlation = means.to_numpy() @ means.to_numpy().T
        np.fill_diagonal(correlation, 0)
        states = np.vstack([state, rng.permuted(np.tile(state, (PERMUTATIONS, 1)), axis=1)])
        normal, ill, between = _mean_correlations(correlation, states)
        excess = (normal + ill) / 2 - between
        p = np.mean(excess >= excess[0] - 1e-12) if np.isfinite(excess[0]) else np.nan
        records.append((location, (~state).sum(), state.sum(), normal[0], ill[0], between[0], p))
    return pd.DataFrame(records, columns=COLUMNS)


def _standardise(matrix: np.ndarray) -> np.ndarray:
    if not matrix.size:
        return matrix
    spread = matrix.std(axis=0)
    return (matrix - matrix.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _mean_correlations(correlation: np.ndarray, states: np.ndarray) -> list[np.ndarray]:
    """Within normal, within cancer and between, for each row of `states`; NaN without a pair."""
    pairs = (~states, ~states), (states, states), (~states, states)
    with np.errstate(invalid="ignore"):
        return [
            ((a @ correlation) * b).sum(axis=1)
            / (a.sum(axis=1) * b.sum(axis=1) - (a & b).sum(axis=1))
            for a, b in pairs
        ]
