"""Hot pixels, which would look like small nuclei once an image is reduced."""

import numpy as np

from protloc.core.field import Image
from protloc.core.filters import quantile

#: A hot spot has at most this many pixels in a square of 5 x 5.
LARGEST = 9


def remove_hot_pixels(image: Image) -> Image:
    """Give very bright pixels, alone or in small groups, the value of their surroundings."""
    image = np.ascontiguousarray(image, np.float32)
    low, high = quantile(image, 0.01, 0.99)
    y, x = np.divmod(np.flatnonzero(image > 2 * high - low), image.shape[1])
    if not len(y):
        return image
    steps = np.arange(-2, 3)
    rows = (y[:, None, None] + steps[:, None]) % image.shape[0]
    columns = (x[:, None, None] + steps) % image.shape[1]
    around = np.sort(image[rows, columns].reshape(-1, 25))[:, -1 - LARGEST]
    hot = image[y, x] - low > 4 * (around - low)
    if hot.any():
        image = image.copy()
        image[y[hot], x[hot]] = around[hot]
    return image
