"""The level of the background under the cells, and how far above it an image stands."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from protloc.core.field import Image, Mask
from protloc.core.filters import (
    MAD_TO_SIGMA,
    gaussian,
    noise_left,
    noise_level,
    pixel_noise,
    quantile,
    subsample,
)

DEGREE = 4
_ORDERS = np.array([(y, x) for y in range(DEGREE + 1) for x in range(DEGREE + 1 - y)]).T
#: The surface is fitted to about this many points.
POINTS = 2000


@dataclass(frozen=True)
class Relief:
    """A smoothed image with its background taken off."""

    height: Image
    #: The standard deviation of `height` where there is only background.
    scatter: float


def relief(image: Image, sigma: float, usable: Mask, dips: bool = False) -> Relief:
    smooth = gaussian(image, sigma)
    height = smooth - lower_surface(smooth, usable, dips)
    values = subsample(height if usable.all() or not usable.any() else height[usable])
    below = values[values < 0]
    scatter = quantile(-below, 0.5) * MAD_TO_SIGMA if below.size else 0.0
    rounding = 1e-5 * float(np.abs(smooth).max())
    # The grain speaks for a background that is clipped to black, with nothing below the surface.
    return Relief(height, max(scatter, noise_level(image) * noise_left(sigma), rounding))


def lower_surface(smooth: Image, usable: Mask, dips: bool = False) -> Image:
    """A polynomial through the darkest of the usable pixels.

    Points above the fit are dropped and the rest fitted again (Lieber and Mahadevan-Jansen 2003).
    Where few remain, as in a confluent field, the surface stiffens towards a constant. With `dips`,
    a surface that most pixels lie on is preferred, even if dust or the dark halos of deconvolution
    lie below it.
    """
    factor = min(1, np.sqrt(POINTS / smooth.size))
    size = [max(round(side * factor), 1) for side in smooth.shape[::-1]]
    allowed = cv2.resize(usable.astype(np.float32), size).ravel() > 0.99
    if allowed.sum() < 10:
        return np.full_like(smooth, quantile(smooth, 0.005))
    values = cv2.resize(smooth, size).ravel()[allowed].astype(float)
    darkest, dark, middle, bright = quantile(values, 0.01, 0.25, 0.5, 0.98)
    if middle == darkest:
        return np.full_like(smooth, darkest)
    rough = 3 * pixel_noise(smooth, usable & (smooth <= dark))
    tolerance = max(rough, 0.02 * (bright - darkest))
    y, x = np.divmod(np.flatnonzero(allowed), size[0])
    terms = _factors(size[1], 0).take(y, axis=0) * _factors(size[0], 1).take(x, axis=0)
    stiffness = 2e-5 * len(allowed) * np.diag(_ORDERS.sum(axis=0) ** 3)

    def settle(chosen: np.ndarray, depth: float) -> tuple[np.ndarray, np.ndarray]:
        for _ in range(12):
            known = terms.compress(chosen, axis=0)
            weights = np.linalg.solve(known.T @ known + stiffness, values[chosen] @ known)
            rest = values - terms @ weights
            near = (rest <= tolerance) & (rest >= -depth)
            if not near.any() or np.count_nonzero(near != chosen) < 0.01 * np.count_nonzero(near):
                break
            chosen = near
        return weights, chosen

    if dips and middle - darkest < (smooth.max() - middle) / 3:
        weights, chosen = settle((values >= dark) & (values <= quantile(values, 0.6)), tolerance)
        dips = chosen.mean() > 0.5 and np.mean(values < terms @ weights - tolerance) < 1 / 3
    else:
        dips = False
    if not dips:
        weights, chosen = settle(values <= middle, np.inf)
        # An even sheet of cytoplasm holds the fit up, and only its gaps lie far below.
        for _ in range(2):
            gaps = values < terms @ weights - max(3 * tolerance, 0.12 * (bright - darkest))
            if gaps.mean() > 0.012:
                weights, chosen = settle(gaps, np.inf)
    fit = (terms @ weights)[chosen]
    rows, columns = _factors(smooth.shape[0], 0), _factors(smooth.shape[1], 1)
    # About its mean, so that a camera's offset costs the single precision nothing.
    weights[0] -= (level := fit.mean())
    surface = (rows * weights).astype(np.float32) @ columns.T.astype(np.float32)
    surface += np.float32(level)
    return surface.clip(np.float32(fit.min()), np.float32(fit.max()), out=surface)


@lru_cache(maxsize=512)
def _factors(side: int, axis: int) -> np.ndarray:
    """For each pixel along an axis, that axis's factor of each term of the polynomial."""
    return legvander((2 * np.arange(side) + 1) / side - 1, DEGREE)[:, _ORDERS[axis]]
