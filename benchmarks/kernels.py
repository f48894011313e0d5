"""The image kernels written here, against the libraries that compute the same thing."""

import time
import timeit
from collections.abc import Callable
from pathlib import Path

import cv2
import mahotas
import numpy as np
from cp_measure.core.measureobjectintensitydistribution import get_radial_zernikes
from nyxus import Nyxus
from scipy import ndimage
from skimage import measure, segmentation, transform

from protloc.core.labels import boxes
from protloc.core.pixel_runs import Runs
from protloc.core.resampling import resize
from protloc.features.zernike import RADIUS, zernike_magnitudes
from protloc.segmentation.watershed import watershed

Contest = dict[str, Callable[[], object]]


def milliseconds(work: Callable[[], object]) -> float:
    work()
    return 1000 * min(timeit.repeat(work, timer=time.process_time, number=3, repeat=7)) / 3


def _nyxus(names: list[str], image: np.ndarray, labels: np.ndarray) -> Callable[[], object]:
    nyxus = Nyxus(names, n_feature_calc_threads=1)
    image, labels = (1 + 1000 * image).astype(np.uint32), labels.astype(np.uint32)
    return lambda: nyxus.featurize(image, labels)


def _contests() -> dict[str, Contest]:
    height = cv2.GaussianBlur(np.random.default_rng(0).random((512, 512), np.float32), (0, 0), 6)
    height = (height - height.min()) / np.ptp(height)
    peaks = height == cv2.dilate(height, np.ones((3, 3)))
    seeds, everywhere = cv2.connectedComponents(peaks.view(np.uint8))[1], height >= 0
    depths = (2047 * (1 - height)).astype(np.uint16)
    labels = watershed(height, seeds, height > 0.5)
    runs = Runs(labels, int(labels.max()))
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    disc, picture = (np.hypot(y, x) <= RADIUS).astype(np.int32), height[y + RADIUS, x + RADIUS]
    return {
        "Watershed": {
            "protloc": lambda: watershed(height, seeds, everywhere),
            "mahotas": lambda: mahotas.cwatershed(depths, seeds),
            "scikit-image": lambda: segmentation.watershed(-height, seeds),
        },
        "Bounding boxes": {
            "protloc": lambda: list(boxes(labels)),
            "mahotas": lambda: mahotas.labeled.bbox(labels, as_slice=True),
            "scikit-image": lambda: [each.slice for each in measure.regionprops(labels)],
            "SciPy": lambda: ndimage.find_objects(labels),
            "Nyxus": _nyxus(
                ["BBOX_XMIN", "BBOX_YMIN", "BBOX_WIDTH", "BBOX_HEIGHT"], height, labels
            ),
        },
        "Sums over objects": {
            "protloc": lambda: runs.sum(height),
            "NumPy": lambda: np.bincount(labels.ravel(), height.ravel()),
            "SciPy": lambda: ndimage.sum_labels(height, labels, range(1, runs.count + 1)),
            "mahotas": lambda: mahotas.labeled.labeled_sum(height, labels),
        },
        "Shrinking by area": {
            "protloc": lambda: resize(height, (110, 110)),
            "scikit-image": lambda: transform.resize_local_mean(height, (110, 110)),
            "OpenCV": lambda: cv2.resize(height, (110, 110), interpolation=cv2.INTER_AREA),
        },
        "Zernike moments": {
            "protloc": lambda: zernike_magnitudes(picture.astype(float)),
            "mahotas": lambda: mahotas.features.zernike_moments(
                picture, RADIUS, 12, cm=(RADIUS, RADIUS)
            ),
            "cp_measure": lambda: get_radial_zernikes(disc, picture, zernike_degree=12),
            "Nyxus": _nyxus(["ZERNIKE2D"], picture, disc),
        },
    }


def run(data: Path) -> str:
    cv2.setNumThreads(1)
    lines = ["| Kernel | ms | Libraries, ms | Times faster than the fastest |", "|---|---|---|---|"]
    for kernel, contest in _contests().items():
        times = {name: milliseconds(work) for name, work in contest.items()}
        own = times.pop("protloc")
        peers = ", ".join(f"{name} {times[name]:.2f}" for name in sorted(times, key=times.get))
        lines.append(f"| {kernel} | {own:.2f} | {peers} | {min(times.values()) / own:.1f} |")
    return "\n".join(lines) + (
        "\n\nCPU time on one core, on a simulated 512 x 512 image (a cell-sized disc for Zernike "
        "moments). The tests check each kernel's values against one of these libraries. Nyxus "
        "does less, since its Zernike moments stop at order 9."
    )
