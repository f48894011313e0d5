"""Finding a cell again in its picture, after its outline may have changed."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

#: How far a centre may move, in radii of the larger outline. Neighbours are about 2 apart.
MAX_SHIFT = 0.75
#: How many times wider one outline may be, as a whole cell is beside its nucleus.
MAX_GROWTH = 3


def matching_cells(sought: pd.DataFrame, cells: pd.DataFrame) -> np.ndarray:
    """For each sought cell its position in `cells`, or -1. Both have `x`, `y` and `area`."""
    if cells.empty:
        return np.full(len(sought), -1)
    wanted, present = (np.array([t["x"], t["y"], t["area"]], float).T for t in (sought, cells))
    distance, nearest = KDTree(present[:, :2]).query(wanted[:, :2])
    smaller, larger = np.sort(
        np.sqrt(np.array([wanted[:, 2], present[nearest, 2]]) / np.pi), axis=0
    )
    return np.where(
        (distance <= MAX_SHIFT * larger) & (larger <= MAX_GROWTH * smaller), nearest, -1
    )
