"""Mapping a cell of any shape to a circle (Tscherepanow et al. 2008, figure 1)."""

import numpy as np

from protloc.core.field import Mask


def map_to_circle(mask: Mask) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel of the mask: its radius from 0 to below 1, its angle, and the cell's reach.

    The reach is the distance from the centroid to the outermost border in the pixel's direction.
    """
    y, x = np.nonzero(mask)
    y, x = y - y.mean(), x - x.mean()
    distance, angle = np.sqrt(x * x + y * y), np.arctan2(y, x)
    # Sectors a few pixels wide at the border, so that each holds some of its outermost pixels.
    sectors = 4 * int(np.clip(np.sqrt(len(x)) / 4, 1, 90))
    turn = angle * (sectors / (2 * np.pi))
    sector = np.rint(turn).astype(int) % sectors
    farthest = np.full(sectors, -1.0)
    np.maximum.at(farthest, sector, distance)
    filled = np.flatnonzero(farthest >= 0)
    reach = np.maximum(np.interp(turn, filled, farthest[filled], period=sectors), distance) + 0.5
    return distance / reach, angle, reach
