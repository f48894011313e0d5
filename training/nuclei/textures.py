"""Random numbers and random textures for the simulations."""

import cv2
import numpy as np
from numpy.random import Generator

from protloc.core.field import Image


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def blur(image: np.ndarray, sigma: float) -> Image:
    return cv2.GaussianBlur(np.asarray(image, np.float32), (0, 0), max(sigma, 0.1))


def clouds(rng: Generator, shape: tuple[int, ...], grain: float) -> Image:
    """Smooth noise with a standard deviation of about 1, and features `grain` pixels wide."""
    grain = max(grain, 1)
    if grain > 12:
        small = clouds(rng, (shape[0] // 3 + 1, shape[1] // 3 + 1), grain / 3)
        return cv2.resize(small, None, fx=3, fy=3)[: shape[0], : shape[1]]
    coarse = rng.standard_normal([int(side / grain) + 3 for side in shape[:2]], np.float32)
    top, left = rng.integers(int(grain), size=2)
    fine = cv2.resize(coarse, None, fx=grain, fy=grain, interpolation=cv2.INTER_CUBIC)
    return fine[top : top + shape[0], left : left + shape[1]]


def draw_oval(
    image: np.ndarray,
    rng: Generator,
    centre: np.ndarray,
    diameter: float,
    level: float,
    aspect: float = 1.4,
) -> None:
    """Paint an ellipse at (x, y) that is up to `aspect` times as long as it is wide."""
    stretch = rng.uniform(1, aspect) ** 0.5
    axes = diameter * stretch, diameter / stretch
    cv2.ellipse(image, (tuple(map(float, centre)), axes, rng.uniform(0, 180)), float(level), -1)
