"""Simulated faults of specimen and microscope, put into crops of a DNA stain."""

import cv2
import numpy as np
from numpy.random import Generator

from protloc.core.field import Image
from protloc.segmentation.network_input import dna_input, guess_contrast, subtract_floor
from training.nuclei.crops import SIDE, Crop, halve
from training.nuclei.scene import OUTSIDE
from training.nuclei.textures import blur, clouds, draw_oval, log_uniform


def image_dna(rng: Generator, crop: Crop, rate: float, cytoplasm: float) -> np.ndarray:
    """The network's input for the crop, with faults `rate` times as often as usual.

    `cytoplasm` is the chance that it is stained too. Nuclei that a fault removes are taken out of
    the crop's labels.
    """

    def happens(chance: float) -> bool:
        return rng.random() < chance * rate

    image, diameter = crop.planes[..., 0].copy(), crop.diameter
    empty = happens(0.06)
    if empty:
        image[:] = 0
        crop.labels[crop.labels != OUTSIDE] = 0
    if rng.random() < 0.3:
        image = np.maximum(image, 0) ** rng.uniform(0.75, 1.3)
    if stained := not empty and rng.random() < cytoplasm:
        image += rng.uniform(0.1, 1) * (1.7 if rng.random() < 0.3 else 1) * crop.planes[..., 1]
        if (inside := crop.labels[::2, ::2] > 0).any():
            image /= max(float(np.median(image[inside])), 1)
    for chance, fault in ((0.1, _dying_cells), (0.2, _debris)):
        if not empty and happens(chance):
            image += blur(halve(fault(rng, crop)), diameter * rng.uniform(0.01, 0.05))
    if happens(0.25):
        image = blur(image, diameter * rng.uniform(0.02, 0.09))
    if happens(0.3):
        image *= np.exp(rng.uniform(0.1, 0.45) * clouds(rng, image.shape, SIDE / 2))
    if happens(0.3) or (empty and happens(0.5)):
        grain = max(diameter, 12) * rng.uniform(4, 9)
        image += log_uniform(rng, 0.05, 1) * (2 + clouds(rng, image.shape, grain)).clip(0)
    if empty and happens(0.4):
        y, x = np.indices(image.shape) - rng.normal(SIDE / 2, 3, 2)[:, None, None]
        image += log_uniform(rng, 0.3, 10) * np.exp(-(x * x + y * y) / log_uniform(rng, 9, 60) ** 2)
    if happens(0.04):
        image += _dark_edge(rng)
    if happens(0.6) or empty:
        image = _add_noise(rng, image, diameter, empty)
    if happens(0.12):
        for x, y in rng.integers(SIDE, size=(int(log_uniform(rng, 1, 30)), 2)):
            image[y : y + rng.choice([1, 1, 2]), x] += log_uniform(rng, 0.5, 30)
    if happens(0.06):
        _draw_scale_bar(rng, image, crop)
    if not stained and happens(0.12):
        image = np.minimum(image, np.median(image) + rng.uniform(0.6, 1.5))
    if happens(0.05) or (empty and happens(0.5)):
        _narrow_frame(rng, crop)
    within = crop.labels[::2, ::2] != OUTSIDE
    left, top, width, height = cv2.boundingRect(within.view(np.uint8))
    frame = np.s_[top : top + height or SIDE, left : left + width or SIDE]
    relief = np.zeros_like(image, np.float32)
    relief[frame] = subtract_floor(image[frame].astype(np.float32))
    guess = rng.random() < (0.25 if 14 <= diameter <= 28 else 0.8) or empty
    contrast = guess_contrast(relief[frame]) if guess else 1.0
    if guess and not empty and not (crop.labels > 0).any():
        contrast = max(contrast, 0.3)
    contrast *= np.exp(rng.normal(0, 0.25))
    return dna_input(relief, contrast) * within


def _narrow_frame(rng: Generator, crop: Crop) -> None:
    """Cut the crop down to one nucleus or, if it has none, to its middle."""
    ids = crop.labels[crop.labels > 0]
    half = rng.integers(8, 60, 2)
    start, stop = SIDE - half, SIDE + half
    if len(ids):
        pixels = np.argwhere(crop.labels == rng.choice(ids))
        margin = 2 * crop.diameter * rng.uniform(0, 0.4)
        start, stop = (pixels.min(axis=0) - margin).clip(0), pixels.max(axis=0) + margin + 2
    frame = tuple(slice(int(a) // 2 * 2, int(b) // 2 * 2) for a, b in zip(start, stop, strict=True))
    inside = crop.labels[frame].copy()
    crop.labels[:] = OUTSIDE
    crop.labels[frame] = inside


def _dying_cells(rng: Generator, crop: Crop) -> Image:
    """Clusters of small, very bright fragments, between the living cells."""
    layer = np.zeros(crop.labels.shape, np.float32)
    diameter, level = 2 * crop.diameter, log_uniform(rng, 1.3, 12)
    size, spread = rng.uniform(0.12, 0.36), rng.uniform(0.3, 0.75)
    count = min(int((SIDE / crop.diameter) ** 2 * log_uniform(rng, 0.04, 0.4)) + 1, 40)
    reach = int(0.6 * diameter) + 1
    for x, y in rng.integers(2 * SIDE, size=(count, 2)):
        if not crop.labels[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach].any():
            for offset in rng.uniform(-spread, spread, (rng.integers(3, 12), 2)):
                width, own = diameter * size * rng.uniform(0.6, 1.2), level * rng.uniform(0.7, 1.2)
                draw_oval(layer, rng, offset * diameter + (x, y), width, own)
    return layer * (crop.labels <= 0)


def _debris(rng: Generator, crop: Crop) -> Image:
    """Specks, a fibre, or dirt that is far out of focus."""
    layer = np.zeros(crop.labels.shape, np.float32)
    diameter, kind = 2 * crop.diameter, rng.random()
    if kind < 0.65:
        for centre in rng.uniform(0, 2 * SIDE, (int(log_uniform(rng, 1, 25)), 2)):
            width = diameter * rng.uniform(0.05, 0.22)
            draw_oval(layer, rng, centre, width, log_uniform(rng, 0.3, 10), aspect=2.5)
    elif kind < 0.8:
        turns = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.25, 12))
        path = rng.uniform(0, 2 * SIDE, 2) + np.cumsum(12 * np.c_[np.cos(turns), np.sin(turns)], 0)
        width = int(diameter * log_uniform(rng, 0.04, 0.25)) + 1
        if rng.random() < 0.3:
            path, width = 4 * path - 3 * path[6], int(diameter * rng.uniform(0.3, 1.5)) + 1
        cv2.polylines(layer, [path.astype(np.int32)], False, log_uniform(rng, 0.4, 4), width)
    else:
        centre, width = rng.uniform(0, 2 * SIDE, 2), diameter * rng.uniform(0.8, 3)
        draw_oval(layer, rng, centre, width, log_uniform(rng, 0.2, 1.5), aspect=2)
        layer = blur(layer, min(width * rng.uniform(0.25, 0.4), 25))
    return layer


def _dark_edge(rng: Generator) -> Image:
    """A medium that glows up to the edge of a well."""
    y, x = np.indices((SIDE, SIDE)) - rng.uniform(0, SIDE, 2)[:, None, None]
    angle = rng.uniform(0, 2 * np.pi)
    inward = (x * np.cos(angle) + y * np.sin(angle)) / log_uniform(rng, 0.5, 10)
    return (log_uniform(rng, 0.2, 2) * (1 + np.tanh(inward)) / 2).astype(np.float32)


def _add_noise(rng: Generator, image: Image, diameter: float, empty: bool) -> Image:
    """Down to a photon a pixel, as long as a whole nucleus still stands clear of the noise."""
    worst = min(diameter / 32, 0.6)
    sigma = log_uniform(rng, 0.01, max(worst, 0.02))
    if rng.random() < 0.3:
        photons = 1 / (1.6 * sigma) ** 2
        if empty:
            image, photons = image + 1, log_uniform(rng, 0.005, 20)
        image = (rng.poisson(np.maximum(image, 0) * photons) / photons).astype(np.float32)
        return blur(image, rng.uniform(0.1, 0.7))
    noise = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.3:
        noise = 1.5 * blur(noise, rng.uniform(0.4, 1))
    image = image + sigma * noise
    if rng.random() < 0.15:
        image = np.maximum(np.rint(image / (2 * sigma)), 0) * np.float32(2 * sigma)
    return image


def _draw_scale_bar(rng: Generator, image: Image, crop: Crop) -> None:
    ink = np.zeros(crop.labels.shape, np.uint8)
    x, y = (int(n) for n in rng.integers(0, 2 * SIDE - 20, 2))
    length = int(crop.diameter * rng.uniform(2, 8)) + 8
    ink[y : y + int(length * rng.uniform(0.03, 0.14)) + 1, x : x + length] = 255
    text = f"{rng.choice([5, 10, 20, 50, 100])} um"
    cv2.putText(ink, text, (x, y - 3), 0, length / rng.uniform(110, 220), 255, 1 + length // 80)
    cover = halve(ink) / 255
    image += cover * (log_uniform(rng, 1, 6) - image)
