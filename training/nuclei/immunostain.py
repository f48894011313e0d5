"""Simulated DAB immunohistochemistry, put onto crops whose nuclei are known."""

import cv2
import numpy as np
from numpy.random import Generator

from protloc.core.field import Image, Labels
from protloc.segmentation.network_input import tissue_input
from training.nuclei.crops import SIDE, Crop, halve
from training.nuclei.cytoplasm import grow_cells
from training.nuclei.scene import OUTSIDE
from training.nuclei.textures import blur, clouds, draw_oval, log_uniform

SHAPE = SIDE, SIDE


def image_histology(rng: Generator, crop: Crop) -> np.ndarray:
    """The network's input for a crop of real histology, in about its own colours."""
    haematoxylin, dab = crop.planes.transpose(2, 0, 1) * np.exp(rng.normal(-0.1, 0.25))
    dab = dab * rng.uniform(0.3, 1.5) + rng.uniform(-0.05, 0.15) * haematoxylin
    haematoxylin = haematoxylin + rng.uniform(-0.02, 0.08)
    if rng.random() < 0.3:
        haematoxylin = blur(haematoxylin, rng.uniform(0.3, 0.9))
    return _finish(crop, haematoxylin, dab)


def image_immunostain(rng: Generator, crop: Crop) -> np.ndarray:
    """The network's input for a section whose nuclei have the texture of the crop's first plane.

    Cells whose nucleus lies outside the section are taken out of the crop's labels.
    """
    diameter, nuclei = crop.diameter, np.maximum(crop.labels[::2, ::2], 0).astype(np.int32)
    count = len(crop.diameters)
    chromatin = _chromatin(crop.planes[..., 0], nuclei)
    cells, outward = grow_cells(rng, nuclei, diameter)
    owner = cv2.dilate(nuclei.astype(np.float32), np.ones((3, 3), np.uint8)).astype(int)
    owner = np.where(nuclei > 0, nuclei, owner)
    missed = rng.random(count) < rng.choice([0, 0.15, 0.4, 1], p=[0.55, 0.25, 0.16, 0.04])
    missed[0] = False
    chromatin *= ~missed[owner]
    crop.labels[missed[np.maximum(crop.labels, 0)]] = 0
    cover = halve(crop.labels > 0)

    blue = log_uniform(rng, 0.07, 0.7)
    haematoxylin = blue * chromatin * np.exp(rng.normal(0, 0.25, count))[owner]
    dab = np.zeros(SHAPE, np.float32)
    kind = rng.choice(4, p=[0.1, 0.35, 0.43, 0.12])
    nuclear, extranuclear = kind in (1, 3), kind in (2, 3)
    level = log_uniform(rng, 0.15, 1.3)
    if nuclear:
        amount = level * _positive_cells(rng, count, 0.4)
        flat = rng.uniform(0.2, 1)
        dab += amount[owner] * (flat * cover + (1 - flat) * chromatin) * _grain(rng, diameter)
        haematoxylin *= np.where(amount > 0.12, rng.choice([0, 0.3, 1]), 1)[owner]
        level *= rng.uniform(0.15, 0.7)
    if extranuclear:
        around = level * _extranuclear(rng, cells, outward, cover, diameter, count)
        dab += around * (1 - cover * rng.uniform(0.6, 1))
        if not nuclear and rng.random() < 0.25:
            haematoxylin *= np.where(blur(around, diameter / 2) > 0.25, rng.uniform(0.1, 0.6), 1)
    tissue = np.maximum(clouds(rng, SHAPE, 3 * diameter) > rng.choice([-9, -1, 0, 9]), cells > 0)
    stroma = blur(tissue, 0.7) * (1 - 0.7 * cover)
    haematoxylin += blue * rng.uniform(0.03, 0.5) * stroma * _fibres(rng, diameter)
    if rng.random() < 0.5:
        dab += log_uniform(rng, 0.01, 0.25) * stroma * _fibres(rng, diameter)
    if rng.random() < 0.2:
        gaps = 1 - blur(_blots(rng, diameter, 0.3, 1.5), 0.7) * (1 - cover)
        haematoxylin, dab = haematoxylin * gaps, dab * gaps
    if rng.random() < 0.12:
        pigment = rng.uniform(0.3, 1.2) * _blots(rng, diameter, 0.08, 0.35)
        haematoxylin, dab = haematoxylin + rng.choice([0, 1]) * pigment, dab + pigment
    return _finish(crop, *_photograph(rng, haematoxylin, dab, blue, diameter))


def _chromatin(stain: Image, nuclei: Labels) -> Image:
    """About 0 between the nuclei and 1 in them."""
    if nuclei.all() or not nuclei.any():
        return (nuclei > 0).astype(np.float32)
    low, high = np.median(stain[nuclei == 0]), np.median(stain[nuclei > 0])
    return np.clip((stain - low) / max(high - low, 0.1), 0, 2.5)


def _positive_cells(rng: Generator, count: int, spread: float) -> np.ndarray:
    positive = rng.random(count) < rng.choice([0.1, 0.3, 0.6, 1, 1])
    positive[0] = False
    return positive * np.exp(rng.normal(0, rng.uniform(0, spread), count))


def _extranuclear(
    rng: Generator, cells: Labels, outward: Image, cover: Image, diameter: float, count: int
) -> Image:
    """DAB in the cytoplasm, on the membrane, or in an organelle beside the nucleus."""
    amount = _positive_cells(rng, count, 0.3)[cells].astype(np.float32)
    kind = rng.random()
    if kind < 0.5:
        return blur(amount, 0.6) * _grain(rng, diameter, 0.5)
    if kind < 0.85:
        edges = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
        width = max(diameter * rng.uniform(0.03, 0.13), 0.5)
        membrane = blur(edges * cv2.dilate(amount, np.ones((2, 2))), width) * (0.6 + 1.2 * width)
        membrane *= np.exp(rng.uniform(0, 0.6) * clouds(rng, SHAPE, diameter))
        return (membrane + rng.uniform(0, 0.5) * amount) * _grain(rng, diameter)
    knots = clouds(rng, SHAPE, diameter * rng.uniform(0.15, 0.5)) > rng.uniform(0.5, 1.3)
    return amount * (knots * (outward < rng.uniform(0.5, 1)) * (1 - cover) + rng.uniform(0, 0.2))


def _grain(rng: Generator, diameter: float, most: float = 0.25) -> Image:
    size = diameter * rng.uniform(0.08, 0.35)
    return np.exp(max(rng.uniform(-0.25, 1), 0) * most * clouds(rng, SHAPE, size))


def _fibres(rng: Generator, diameter: float) -> Image:
    """A texture around 1 that is drawn out in one direction."""
    rows = int(SIDE / log_uniform(rng, 1, 6))
    texture = cv2.resize(clouds(rng, (rows, SIDE), diameter * rng.uniform(0.1, 0.4)), SHAPE)
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(0, 180), 1)
    texture = cv2.warpAffine(texture, turn, SHAPE, borderMode=cv2.BORDER_REFLECT)
    return np.exp(rng.uniform(0, 0.5) * texture)


def _blots(rng: Generator, diameter: float, least: float, most: float) -> Image:
    layer = np.zeros(SHAPE, np.float32)
    for centre in rng.uniform(0, SIDE, (rng.integers(1, 14), 2)):
        draw_oval(layer, rng, centre, diameter * rng.uniform(least, most), 1, aspect=2.5)
    return layer


def _photograph(
    rng: Generator, haematoxylin: Image, dab: Image, blue: float, diameter: float
) -> tuple[Image, Image]:
    """Blur, noise, JPEG's coarser colour, and unmixing that leaks each stain into the other."""
    sigma = diameter * log_uniform(rng, 0.015, 0.07)
    haematoxylin, dab = blur(haematoxylin, sigma), np.minimum(blur(dab, sigma), 1.7)
    # Dense DAB is nearly black, and so unmixes into some haematoxylin as well.
    leak = rng.uniform(-0.1, 0.25) * dab + rng.uniform(0, 0.35) * dab**2
    haematoxylin, dab = haematoxylin + leak, dab + rng.uniform(-0.1, 0.25) * haematoxylin
    colour = haematoxylin - dab
    shift = (blur(colour, rng.uniform(0.1, 1.3)) - colour) / 2
    noise = min(log_uniform(rng, 0.002, 0.03), blue / 6)
    first, second = (noise * clouds(rng, SHAPE, rng.uniform(0.5, 2.5)) for _ in range(2))
    return haematoxylin + shift + first, dab - shift + second - first / 2


def _finish(crop: Crop, haematoxylin: Image, dab: Image) -> np.ndarray:
    planes = tissue_input(np.maximum(haematoxylin, 0), np.maximum(dab, 0))
    return planes * (crop.labels[::2, ::2] != OUTSIDE)
