"""Statistics of what is not cell, for the check that classes do not differ by background alone."""

from collections.abc import Sequence

import cv2
import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Image, Mask, Role

#: Two days at the microscope can differ in offset, noise, graininess and slope of the light.
N_VALUES = 12
SAMPLED_PIXELS = 50_000


def surroundings(field: Field, cells: Cells, roles: Sequence[Role]) -> np.ndarray:
    """Those channels' raw values far from any cell. Nothing says how large that area is."""
    distance = cv2.distanceTransform((cells.labels == 0).astype(np.uint8), cv2.DIST_L2, 3)
    # The farther half, because a cell's glow carries its pattern into its neighbourhood.
    far = distance >= max(np.median(distance[distance > 0]), 1) if distance.any() else distance > 0
    far[:, -1] = far[-1] = False
    images = [field.channels[role] for role in roles if role in field.channels]
    return np.concatenate(
        [_statistics(each, far) if far.any() else np.zeros(N_VALUES) for each in images]
    )


def _statistics(image: Image, far: Mask) -> np.ndarray:
    indices = np.flatnonzero(far)
    y, x = np.unravel_index(indices[:: len(indices) // SAMPLED_PIXELS + 1], far.shape)
    values = image[y, x].astype(float)
    across, down = image[y, x + 1] - values, image[y + 1, x] - values
    plane = np.column_stack([np.ones(len(y)), y / image.shape[0], x / image.shape[1]])
    slopes = np.linalg.lstsq(plane, values)[0][1:]
    steps = np.abs(across).mean(), np.abs(down).mean(), (across == 0).mean()
    levels = np.percentile(values, [1, 25, 50, 75, 95])
    return np.array([*levels, values.mean(), values.std(), *steps, *slopes])
