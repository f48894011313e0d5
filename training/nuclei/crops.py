"""Random crops of scenes, and what a network should say of each."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from protloc.core.field import Labels
from training.nuclei.scene import OUTSIDE, Scene
from training.nuclei.textures import log_uniform

SIDE = 96

#: The share of crops in which a typical nucleus is between each two sizes, in pixels.
Sizes = dict[tuple[float, float], float]
#: Mostly the size that nuclei are outlined at.
OUTLINING: Sizes = {(1.5, 5): 0.025, (5, 14): 0.105, (14, 28): 0.8, (28, 64): 0.07}
#: The sizes that the search for that one meets.
SEARCHING: Sizes = {(1.5, 5): 0.08, (5, 14): 0.37, (14, 28): 0.4, (28, 64): 0.15}


@dataclass
class Crop:
    planes: np.ndarray
    #: At twice the planes' resolution, so that outlines are learnt to a fraction of a pixel.
    labels: Labels
    #: Of each id, and of a typical nucleus, in the planes' pixels.
    diameters: np.ndarray
    diameter: float


def cut_crop(rng: Generator, scene: Scene, sizes: Sizes) -> Crop:
    """A crop at a random place, angle and magnification."""
    low, high = list(sizes)[rng.choice(len(sizes), p=list(sizes.values()))]
    zoom = min(log_uniform(rng, low, high) / scene.diameter, 3)
    angle, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.07))
    if rng.random() < 0.5:
        angle, stretch = rng.integers(4) * np.pi / 2, 1
        zoom = 1 if low <= scene.diameter <= high else zoom
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * [stretch * rng.choice([-1, 1]), 1 / stretch]
    linear /= zoom
    extent = np.array(scene.labels.shape[::-1])
    margin = np.minimum(0.42 * SIDE / zoom, extent / 2)
    for _ in range(3):
        centre = np.rint(rng.uniform(margin, extent - margin))
        (left, top), (right, bottom) = (np.rint(centre + s * margin).astype(int) for s in (-1, 1))
        if scene.labels[max(top, 0) : bottom, max(left, 0) : right].max() > 0:
            break

    def warp(source: np.ndarray, side: int, shrink: int, flags: int, **border: int) -> np.ndarray:
        step = linear * SIDE / side / shrink
        origin = centre / shrink - 0.5 - step.sum(axis=1) * (side - 1) / 2
        flags |= cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, np.c_[step, origin], (side, side), flags=flags, **border)

    level = int(np.clip(np.log2(1 / zoom), 0, len(scene.pyramid) - 1))
    side = SIDE if zoom >= 1 else 2 * SIDE
    planes = warp(
        scene.pyramid[level], side, 2**level, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    if side > SIDE:
        planes = np.dstack([halve(plane) for plane in cv2.split(planes)])
    labels = warp(scene.labels, 2 * SIDE, 1, cv2.INTER_NEAREST, borderValue=OUTSIDE)
    return Crop(planes, labels, scene.diameters * zoom, scene.diameter * zoom)


def halve(image: np.ndarray) -> np.ndarray:
    image = np.asarray(image, np.float32)
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def targets(crop: Crop) -> np.ndarray:
    """Planes of: cover, depth, the way to the centre (y, x), log2 diameter, and two weights."""
    labels = np.maximum(crop.labels, 0)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    interior = (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, cross) == 0) & (labels > 0)
    depth = np.minimum(cv2.distanceTransform(interior.view(np.uint8), cv2.DIST_L2, 5), SIDE)
    cover = halve(labels > 0)
    depth = halve(depth + 1) * cover
    ids = cv2.dilate(labels, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    y, x = np.nonzero(ids)
    own, count = ids[y, x], len(crop.diameters)
    area = np.maximum(np.bincount(own, cover[y, x], count), 1e-3)
    deepest = np.ones(count, np.float32)
    np.maximum.at(deepest, own, depth[y, x])
    planes = np.zeros((7, SIDE, SIDE), np.float32)
    planes[0] = cover
    planes[1, y, x] = depth[y, x] / deepest[own]
    for plane, place in ((2, y), (3, x)):
        centres = np.bincount(own, place * cover[y, x], count) / area
        planes[plane, y, x] = centres[own] - place
    planes[4, y, x] = np.log2(np.maximum(crop.diameters[own], 1))
    planes[5] = halve(crop.labels >= 0) == 1
    # Each nucleus counts once in the score, so the pixels of small ones weigh more.
    planes[6, y, x] = np.clip(16 / np.sqrt(area[own]), 0.4, 2.5) * cover[y, x]
    return planes
