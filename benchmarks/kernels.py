"""The image kernels written here, against the libraries that compute the same values."""

import time
import timeit
from collections.abc import Callable
from pathlib import Path

import cv2
import mahotas
import numpy as np
from skimage.segmentation import watershed

from protloc.features.cooccurrence import cooccurrence, haralick_statistics
from protloc.features.zernike import RADIUS, zernike_magnitudes
from protloc.segmentation.watershed import flooded


def milliseconds(work: Callable[[], object]) -> float:
    work()
    return 1000 * min(timeit.repeat(work, timer=time.process_time, number=3, repeat=5)) / 3


def run(data: Path) -> str:
    height = cv2.GaussianBlur(np.random.default_rng(0).random((512, 512), np.float32), (0, 0), 6)
    height = (height - height.min()) / np.ptp(height)
    peaks = height == cv2.dilate(height, np.ones((3, 3)))
    seeds, everywhere = cv2.connectedComponents(peaks.view(np.uint8))[1], height >= 0
    depths = (2047 * (1 - height)).astype(np.uint16)
    levels = (1 + 30 * height).astype(np.uint8)
    disc = height[: 2 * RADIUS + 1, : 2 * RADIUS + 1].astype(float)
    contests: dict[str, dict[str, Callable[[], object]]] = {
        "Watershed": {
            "protloc": lambda: flooded(height, seeds, everywhere),
            "scikit-image": lambda: watershed(-height, seeds),
            "mahotas": lambda: mahotas.cwatershed(depths, seeds),
        },
        "Haralick's statistics": {
            "protloc": lambda: haralick_statistics(cooccurrence(levels, 32)),
            "mahotas": lambda: mahotas.features.haralick(levels, ignore_zeros=True),
        },
        "Zernike moments": {
            "protloc": lambda: zernike_magnitudes(disc),
            "mahotas": lambda: mahotas.features.zernike_moments(
                disc, RADIUS, 12, cm=(RADIUS, RADIUS)
            ),
        },
    }
    lines = ["| Kernel | ms | Fastest library tried | ms | Times faster |", "|---|---|---|---|---|"]
    for kernel, runners in contests.items():
        times = {name: milliseconds(work) for name, work in runners.items()}
        own = times.pop("protloc")
        peer = min(times, key=lambda name: times[name])
        lines.append(
            f"| {kernel} | {own:.2f} | {peer} | {times[peer]:.2f} | {times[peer] / own:.1f} |"
        )
    return "\n".join(lines) + (
        "\n\nCPU time on one core, on a simulated 512 x 512 picture (a cell-sized disc for Zernike "
        "moments). The tests check that the values agree. Nyxus has not been tried."
    )
