"""Where a cell's protein lies, and in pieces of what size."""

from math import log, sqrt

import cv2
import numpy as np

from protloc.core.field import Image
from protloc.core.kernels import kernel
from protloc.features.colocalisation import correlations
from protloc.features.compartments import View, flat, ramp

#: Added to intensities, in units of the cell's mean, before logarithms and roots.
FLOOR = 0.05
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
#: Radii of the openings, in the view's pixels.
GRAINS = (1, 2, 4, 7)
#: Taken in turn, these make an octagon.
STEPS = [cv2.getStructuringElement(shape, (3, 3)) for shape in (cv2.MORPH_CROSS, cv2.MORPH_RECT)]


def amounts(view: View, smooth: Image) -> dict[str, np.ndarray]:
    """How much protein each region has, how evenly, and how it follows the references.

    Here and below, `smooth` has a flat plane for each channel.
    """
    roots = np.sqrt(smooth + FLOOR)
    means = view.means(roots).T
    products = np.empty((len(means), len(roots), len(roots)))
    for n, root in enumerate(roots):
        products[:, n, n:] = products[:, n:, n] = view.means(root * roots[n:]).T
    covariances = products - means[:, :, None] * means[:, None, :] + 1e-3 * np.eye(len(roots))
    level, areas = products[:, 0, 0], view.areas
    return {
        "level": np.log(level),
        "share": (level - FLOOR) * areas / areas[0],
        "spread": np.log(covariances[:, 0, 0] / means[:, 0] ** 2) / 2,
    } | correlations(covariances, view.references)


def quantiles(view: View, smooth: Image) -> dict[str, np.ndarray]:
    """Log quantiles of the protein in each region, relative to the region's mean."""
    inside = np.flatnonzero(view.cover > 0)
    values = smooth[0] + FLOOR
    pixels = np.empty((len(QUANTILES), len(view.weights)), np.intp)
    _find_quantiles(inside[smooth[0].take(inside).argsort()], view.weights, pixels)
    found = np.log(values[pixels] / (view.weights @ values) + 0.1)
    return {f"q{round(100 * q):02}": row for q, row in zip(QUANTILES, found, strict=True)}


@kernel()
def _find_quantiles(order: np.ndarray, weights: Image, pixels: np.ndarray) -> None:
    """The first pixel in `order` at which each region's weights add up to each of `QUANTILES`."""
    for region in range(len(weights)):
        rank, below = 0, np.float64(weights[region, order[0]])
        for n in range(len(QUANTILES)):
            while below < QUANTILES[n] and rank < len(order) - 1:
                rank += 1
                below += weights[region, np.uint64(order[rank])]
            pixels[n, region] = order[rank]


def granularity(view: View, protein: Image) -> dict[str, np.ndarray]:
    """The share of the protein in structures too narrow to hold an octagon of each radius."""
    eroded, planes = protein, [protein]
    for radius in range(1, GRAINS[-1] + 1):
        eroded = cv2.erode(eroded, STEPS[radius % 2])
        if radius in GRAINS:
            opened = cv2.dilate(eroded, STEPS[1], iterations=(radius + 1) // 2)
            planes.append(cv2.dilate(opened, STEPS[0], iterations=radius // 2))
    whole, *kept = view.means(flat(np.array(planes))) + FLOOR
    return {
        f"grains_{radius}": np.log(1.02 - part / whole)
        for radius, part in zip(GRAINS, kept, strict=True)
    }


def reach(view: View, smooth: Image) -> dict[str, float]:
    """The protein's level and share where each cytoplasmic reference is faint, and where strong.

    Membrane proteins reach into thin parts of the cell that the cytoskeleton barely fills.
    """
    found: dict[str, float] = {}
    cytoplasm = view.weights[2 if "nucleus" in view.references else 0]
    protein, *references = smooth * (1 / (smooth @ cytoplasm + FLOOR))[:, None]
    for role, reference in zip(view.references, references, strict=True):
        if role != "nucleus":
            matter = cytoplasm * ramp(protein + reference, 0.1, 0.25)
            for name, start, end in (("faint", 0.25, 0.1), ("weak", 0.6, 0.3), ("strong", 1, 2)):
                where = ramp(reference, start, end)
                mass = float((matter * where) @ protein)
                level = (mass + 1e-3) / (float(matter @ where) + 1e-3)
                found[f"level_where_{role}_{name}"] = log(level + FLOOR)
                found[f"share_where_{role}_{name}"] = sqrt(mass)
    return found


def objects(view: View, protein: Image) -> dict[str, float]:
    """The number, size and shape of the patches that stand out, each weighed by its protein."""
    found: dict[str, float] = {}
    floor, inside = view.smooth(4, 1)[0], view.cover > 0.499
    for name, excess in (("spots", protein - 1.3 * floor - 0.1), ("patches", protein - 2)):
        excess = excess * inside
        count, labels = cv2.connectedComponents((excess > 0).view(np.uint8))
        sums = np.zeros((count, 5))
        _add_moments(labels, excess, sums)
        area, mass, y, x, squares = sums[1:].T
        gyration = squares / area - (y * y + x * x) / area**2 + 1 / 6
        total = float(view.areas[0])
        # The constant draws every measure towards 0 when next to nothing stands out.
        share = mass / (mass.sum() + 1e-3 * total)
        found |= {
            f"{name}_mass": np.log(mass.sum() / total + 1e-3),
            f"{name}_density": np.log(share.sum() ** 3 / (share @ share + 1e-9) / total + 3e-4),
            f"{name}_size": share @ np.log(area),
            f"{name}_elongation": share @ np.log(2 * np.pi * gyration / area),
        }
    return found


@kernel()
def _add_moments(labels: np.ndarray, excess: Image, sums: np.ndarray) -> None:
    """For each label: its area and mass, and its sums of y, of x and of their squares."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                sums[label, 0] += 1
                sums[label, 1] += excess[y, x]
                sums[label, 2] += y
                sums[label, 3] += x
                sums[label, 4] += y * y + x * x


def placement(view: View, protein: Image) -> dict[str, float]:
    """How far off the cell's centre the brightest protein lies, and how closely it is gathered."""
    cell = cv2.moments(view.cover)
    bright = cv2.moments((protein * protein + 1e-6) * view.cover)
    spreads = [(m["mu20"] + m["mu02"]) / m["m00"] + 1 for m in (cell, bright)]
    shift = np.hypot(*(bright[k] / bright["m00"] - cell[k] / cell["m00"] for k in ("m10", "m01")))
    return {"offset": shift / spreads[0] ** 0.5, "extent": np.log(spreads[1] / spreads[0]) / 2}
