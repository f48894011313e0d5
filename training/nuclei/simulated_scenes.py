"""Simulated fields of nuclei: sparse, crowded or in colonies, smooth or textured."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from protloc.core.field import Image, Labels
from protloc.core.labels import boxes, object_means
from training.nuclei.cytoplasm import stain_cytoplasm
from training.nuclei.scene import Scene
from training.nuclei.textures import blur, clouds, draw_oval, log_uniform

SIDE = 288
#: A real nucleus: its stain, about 1, and its mask, as (Y, X, 2).
Cutout = np.ndarray


@dataclass
class Chromatin:
    """How the nuclei of one field look."""

    aspect: float
    wobble: float
    grain: float
    dome: float
    rim: float
    nucleoli: float
    chromocentres: float

    @classmethod
    def draw(cls, rng: Generator) -> "Chromatin":
        def sometimes(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < chance else 0.0

        return cls(
            aspect=1.15 + sometimes(0.75, 0, 0.8) + sometimes(0.1, 0.5, 2),
            wobble=sometimes(0.7, 0.01, 0.09),
            grain=sometimes(0.75, 0.03, 0.3),
            dome=sometimes(0.5, 0.2, 1),
            rim=sometimes(0.2, 0.2, 1.2),
            nucleoli=sometimes(0.4, 0.3, 0.95),
            chromocentres=sometimes(0.3, 0.4, 3),
        )


def cut_out_nuclei(scenes: Sequence[Scene]) -> list[Cutout]:
    """The whole nuclei of real scenes, to be pasted into crowds."""
    cutouts = []
    for scene in scenes:
        for i, (rows, columns) in boxes(np.maximum(scene.labels, 0).astype(np.int32)):
            height, width = scene.labels.shape
            if rows.start and columns.start and rows.stop < height and columns.stop < width:
                mask, stain = scene.labels[rows, columns] == i, scene.planes[rows, columns, 0]
                cutouts.append(np.dstack([stain / stain[mask].mean(), mask]).astype(np.float32))
    return cutouts


def simulate_scene(
    rng: Generator, cutouts: Sequence[Cutout], spaced: bool = False, dying: float = 0
) -> Scene:
    """A field whose cells may be `spaced` apart, and of which the share `dying` is in fragments."""
    diameter = log_uniform(rng, 13, 28) if spaced else log_uniform(rng, 15, 40)
    image, labels = _place_nuclei(rng, cutouts, diameter, spaced, dying)
    if rng.random() < 0.3:
        image += rng.uniform(0.1, 0.6) * blur(image, diameter * rng.uniform(0.15, 0.5))
    image = blur(image, diameter * log_uniform(rng, 0.012, 0.05))
    image /= np.median(image[labels > 0])
    levels = object_means(labels, image, labels.max() + 1)
    cytoplasm = stain_cytoplasm(rng, labels, levels, diameter)
    return Scene(np.dstack([image, cytoplasm]), labels)


def _place_nuclei(
    rng: Generator, cutouts: Sequence[Cutout], diameter: float, spaced: bool, dying: float
) -> tuple[Image, Labels]:
    look, pasted = Chromatin.draw(rng), len(cutouts) > 0 and rng.random() < 0.35
    size_spread, level_spread = rng.uniform(0, 0.22), rng.choice([0.02, 0.15, 0.3, 0.5])
    overlap, seam = rng.choice([0, 0, 0.5, 1]), rng.choice([0, 0.2, 0.5])
    half = int(2 * diameter)
    image, claim = np.zeros((2, SIDE + 2 * half, SIDE + 2 * half), np.float32)
    labels = np.zeros(image.shape, np.int32)
    fragment, glare = rng.uniform(0.18, 0.45), log_uniform(rng, 1.5, 10)
    for x, y in _centres(rng, diameter, spaced):
        size = diameter * np.exp(rng.normal(0, size_spread))
        size *= rng.uniform(1.4, 2.4) if rng.random() < 0.02 else 1
        level = np.exp(rng.normal(0, level_spread))
        if dead := rng.random() < dying:
            stain, mask = _fragments(rng, diameter, fragment, glare)
        elif rng.random() < 0.03:
            stain, mask = _metaphase(rng, size)
        elif pasted:
            stain, mask = _paste(rng, cutouts[int(rng.integers(len(cutouts)))], size)
        else:
            stain, mask = _nucleus(rng, look, size)
        trim = max(len(mask) // 2 - half, 0)
        within = np.s_[trim : len(mask) - trim, trim : len(mask) - trim]
        stain, mask = stain[within], mask[within]
        reach = len(mask) // 2
        box = np.s_[y + half - reach : y + half + reach, x + half - reach : x + half + reach]
        taken = mask & (labels[box] > 0)
        covered = np.bincount(labels[box][taken]).max(initial=0)
        if not mask.any() or taken.sum() > 0.25 * mask.sum() or covered > 0.2 * diameter**2:
            continue
        if dead:
            image[box] += stain * (labels[box] == 0)
            continue
        depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)
        wins = depth > claim[box]
        front, back = (
            np.where(wins, a, b)
            for a, b in ((level * stain, image[box]), (image[box], level * stain))
        )
        image[box] = np.where(mask, front + overlap * 0.7 * back * taken, image[box])
        if not overlap:
            image[box][taken & (np.abs(depth - claim[box]) < 0.06 * diameter)] *= 1 - seam
        labels[box][wins], claim[box][wins] = labels.max() + 1, depth[wins]
    inner = np.s_[half:-half, half:-half]
    if not labels[inner].any():
        return _place_nuclei(rng, cutouts, diameter, spaced, dying)
    return image[inner].copy(), labels[inner].copy()


def _centres(rng: Generator, diameter: float, spaced: bool) -> np.ndarray:
    """On a jittered lattice or at random; all over the field or in colonies."""
    if spaced or rng.random() < 0.3:
        pitch = diameter * (rng.uniform(2, 4.5) if spaced else rng.uniform(0.9, 1.4))
        y, x = np.mgrid[0:SIDE:pitch, 0:SIDE:pitch]
        if rng.random() < 0.6:
            x[::2] += pitch / 2
        points = np.c_[x.ravel(), y.ravel()]
        points += rng.normal(0, pitch * rng.uniform(0.01, 0.25 if spaced else 0.15), points.shape)
    else:
        count = int((SIDE / diameter) ** 2 * log_uniform(rng, 0.06, 1.6)) + 1
        points = rng.uniform(0, SIDE, (count, 2))
    points = points.clip(0, SIDE - 1).astype(int)
    if not spaced and rng.random() < 0.45:
        land = clouds(rng, (SIDE, SIDE), diameter * rng.uniform(2, 6))[points[:, 1], points[:, 0]]
        points = points[land >= np.quantile(land, rng.uniform(0.4, 0.85))]
    return rng.permutation(points)


def _nucleus(rng: Generator, look: Chromatin, size: float) -> tuple[Image, np.ndarray]:
    stretch = rng.uniform(1, look.aspect) ** 0.5
    reach = int(0.62 * size * stretch) + 2
    y, x = np.mgrid[-reach:reach, -reach:reach]
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
    z = (turned.real / stretch + 1j * turned.imag * stretch).astype(np.complex64)
    angle = np.angle(z)
    waves = (rng.normal(0, 2 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 4, 5))
    radius = np.abs(z) / (size / 2 * (1 + look.wobble * sum(waves)))
    mask = radius < 1
    stain = np.maximum(1 - look.dome * radius**2, 0.08) ** 0.5 * (1 + look.rim * radius**6)
    stain *= np.exp(look.grain * clouds(rng, mask.shape, size * rng.uniform(0.07, 0.3)))
    spots = np.ones(mask.shape, np.float32)
    for _ in range(rng.integers(1, 5) if look.nucleoli else 0):
        centre = reach + rng.uniform(-0.27, 0.27, 2) * size
        draw_oval(spots, rng, centre, size * rng.uniform(0.12, 0.32), 1 - look.nucleoli)
    for _ in range(rng.integers(4, 24) if look.chromocentres else 0):
        centre = reach + rng.uniform(-0.5, 0.5, 2) * size
        draw_oval(spots, rng, centre, size * rng.uniform(0.04, 0.17), 1 + look.chromocentres)
    return stain * spots * mask, mask


def _fragments(
    rng: Generator, diameter: float, size: float, level: float
) -> tuple[Image, np.ndarray]:
    """What is left of a dying cell's nucleus: a few bright beads, `size` of its width each."""
    reach = int(diameter) + 2
    stain = np.zeros((2 * reach, 2 * reach), np.float32)
    count = rng.integers(3, int(2.3 / size) + 1)
    angles = 2 * np.pi * (np.arange(count) + rng.normal(0, 0.12, count)) / count + rng.uniform(0, 7)
    radii = rng.uniform(0.3, 0.6) * rng.uniform(1 if count < 5 else 0.2, 1.2, count)
    for offset in (radii * [np.cos(angles), np.sin(angles)]).T:
        width = diameter * size * rng.uniform(0.75, 1.1)
        draw_oval(stain, rng, reach + diameter * offset, width, level * rng.uniform(0.8, 1.2), 1.3)
    return stain, stain > 0


def _metaphase(rng: Generator, size: float) -> tuple[Image, np.ndarray]:
    """A bright, bristly bar of chromosomes."""
    reach = int(0.7 * size) + 2
    stain = np.zeros((2 * reach, 2 * reach), np.float32)
    axis = np.exp(1j * rng.uniform(0, np.pi))
    for _ in range(30):
        z = axis * size * complex(rng.uniform(-0.4, 0.4), rng.normal(0, 0.06))
        centre = reach + np.array([z.real, z.imag])
        draw_oval(stain, rng, centre, 0.2 * size, rng.uniform(1.5, 3), aspect=3)
    return stain, blur(stain > 0, 0.04 * size) > 0.45


def _paste(rng: Generator, cutout: Cutout, size: float) -> tuple[Image, np.ndarray]:
    zoom = size / (2 * np.sqrt(cutout[..., 1].sum() / np.pi))
    height, width = cutout.shape[:2]
    reach = int(zoom * np.hypot(height, width) / 2) + 2
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), zoom)
    matrix[:, 2] += reach - width / 2, reach - height / 2
    turned = cv2.warpAffine(blur(cutout, 0.3 / zoom), matrix, (2 * reach, 2 * reach))
    mask = turned[..., 1] > 0.5
    return turned[..., 0] * mask, mask
