"""Random numbers and random textures."""

import cv2
import numpy as np

from protloc.core.field import Image


def blur(image: np.ndarray, sigma: float) -> Image:
    side = 2 * int(2.5 * sigma + 1) + 1
    return cv2.GaussianBlur(np.asarray(image, np.float32), (side, side), sigma)


def spread(rng: np.random.Generator, low: float, high: float) -> float:
    """A random number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], size: float) -> Image:
    """Noise of standard deviation 1 with grains about `size` in radius."""
    coarse = [int(side / max(size, 1)) + 3 for side in shape]
    noise = blur(rng.standard_normal(coarse, np.float32), min(size, 1))
    return cv2.resize(noise / noise.std(), shape[::-1], interpolation=cv2.INTER_CUBIC)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 at `low`, rising to 1 at `high`."""
    return np.clip((values - low) / (high - low), 0, 1)
