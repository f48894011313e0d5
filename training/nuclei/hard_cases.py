"""What misleads a network that has had only its first round of training."""

import cv2
import numpy as np
from numpy.random import Generator

from protloc.core.labels import nearest_objects, object_means
from protloc.segmentation.network_input import dna_input, guess_contrast, subtract_floor
from training.nuclei.crops import SIDE, Crop
from training.nuclei.cytoplasm import grow_cells, stain_cytoplasm
from training.nuclei.faults import image_dna
from training.nuclei.scene import OUTSIDE, UNKNOWN, Scene
from training.nuclei.textures import blur, clouds, log_uniform


def thin_to_colonies(rng: Generator, scene: Scene) -> Scene:
    """Islands of wide cells that meet. If their cytoplasm is stained, each looks like a nucleus."""
    labels = scene.labels.astype(np.int32)
    count = labels.max() + 1
    land = clouds(rng, labels.shape, scene.diameter * rng.uniform(3, 10))
    height = object_means(labels, land, count)
    keep = height >= np.quantile(height[np.unique(labels)[1:]], rng.uniform(0.1, 0.8))
    image = scene.planes[..., 0] * keep[nearest_objects(labels)[0]]
    labels *= keep[labels]
    levels = object_means(labels, image, count)
    cytoplasm = stain_cytoplasm(rng, labels, levels, scene.diameter * rng.uniform(1, 1.6))
    return Scene(np.dstack([image, cytoplasm]), labels)


def image_noise(rng: Generator, crop: Crop) -> np.ndarray:
    """An empty field whose noise is smoothed or coarse, in even or vignetted light."""
    side = SIDE if rng.random() < 0.5 else int(rng.integers(20, SIDE))
    shape = side, side
    if rng.random() < 0.3:
        image = blur(rng.poisson(log_uniform(rng, 0.1, 5), shape), log_uniform(rng, 0.2, 3))
    elif rng.random() < 0.5:
        image = clouds(rng, shape, log_uniform(rng, 1.5, 14))
    else:
        image = blur(rng.standard_normal(shape), log_uniform(rng, 0.3, 6))
    if rng.random() < 0.35:
        y, x = np.indices(shape) / side - rng.normal(0.5, 0.05, 2)[:, None, None]
        light = np.exp(-log_uniform(rng, 1, 10) * (x * x + y * y))
        image = image + log_uniform(rng, 3, 200) * image.std() * light
    relief = subtract_floor(image.astype(np.float32))
    return _in_corner(rng, crop, relief, np.zeros((2 * side, 2 * side)), guess_contrast(relief))


def image_cut_out(rng: Generator, crop: Crop) -> np.ndarray:
    """One ragged cell on black, in a frame that is hardly larger."""
    nuclei = np.maximum(crop.labels[::2, ::2], 0).astype(np.int32)
    if not nuclei.any():
        return image_dna(rng, crop, rate=0.3, cytoplasm=0)
    chosen = rng.choice(nuclei[nuclei > 0])
    cell = grow_cells(rng, nuclei, crop.diameter * rng.uniform(0.3, 1.3))[0] == chosen
    stain, cytoplasm = crop.planes.transpose(2, 0, 1)
    image = stain + rng.uniform(0, 0.5) * cytoplasm + rng.uniform(0, 0.6)
    image = blur(image, crop.diameter * rng.uniform(0.01, 0.08)) * cell
    left, top, width, height = cv2.boundingRect(cell.view(np.uint8))
    image = subtract_floor(image[top : top + height, left : left + width].astype(np.float32))
    labels = crop.labels[2 * top : 2 * (top + height), 2 * left : 2 * (left + width)].copy()
    level = float(np.median(image[labels[::2, ::2] == chosen]))
    contrast = guess_contrast(image) if rng.random() < 0.5 else level
    return _in_corner(rng, crop, image, labels * (labels == chosen), contrast)


def image_close_up(rng: Generator, crop: Crop) -> np.ndarray:
    """Part of a nucleus that is far too large to outline. Its chromatin holds no nuclei."""
    planes = image_dna(rng, crop, rate=0.2, cytoplasm=0)
    inside = crop.labels > 0
    # A corner of one looks like a smaller nucleus that the frame cuts.
    crop.labels[inside] = 0 if inside.mean() > 0.4 else UNKNOWN
    return planes


def _in_corner(
    rng: Generator, crop: Crop, relief: np.ndarray, labels: np.ndarray, contrast: float
) -> np.ndarray:
    """The network's input for a small image, padded as in use. Its labels replace the crop's."""
    height, width = relief.shape
    planes = np.zeros((1, SIDE, SIDE), np.float32)
    planes[:, :height, :width] = dna_input(relief, contrast * np.exp(rng.normal(0, 0.25)))
    crop.labels[:] = OUTSIDE
    crop.labels[: 2 * height, : 2 * width] = labels
    return planes
