"""Scenes from real images: dsb2018 with its authors' masks, and the Atlas by thresholding."""

from collections.abc import Collection, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.ndimage import binary_fill_holes
from skimage.filters import threshold_otsu
from skimage.measure import label, regionprops

from protloc.core.field import Image, Labels
from protloc.core.labels import object_means
from protloc.io.channels.unmixing import ihc_field
from training.nuclei.cytoplasm import stain_cytoplasm
from training.nuclei.scene import UNKNOWN, Scene, median_diameter
from training.nuclei.textures import blur

#: This fold of the Atlas sets is kept out of training, for checks.
ATLAS_TEST_FOLD = 1


def dna_scenes(rng: Generator, data: Path, folds: Collection[int]) -> Iterator[Scene]:
    folder = data / "dsb2018"
    for row in pd.read_csv(folder / "sheet.csv").itertuples():
        if row.fold in folds:
            labels = _read(folder / row.truth).astype(np.int32)
            image = _normalise(_read(folder / row.nucleus_image), labels)
            levels = object_means(labels, image, labels.max() + 1)
            cytoplasm = stain_cytoplasm(rng, labels, levels, median_diameter(labels))
            yield Scene(np.dstack([image, cytoplasm]), labels)


def histology_scenes(data: Path, folds: Collection[int]) -> Iterator[Scene]:
    folder = data / "dsb2018"
    for row in pd.read_csv(folder / "histology.csv").itertuples():
        if row.fold in folds:
            stains = ihc_field(cv2.imread(str(folder / row.image))[..., ::-1]).channels
            labels = _read(folder / row.truth).astype(np.int32)
            yield Scene(np.dstack([stains["nucleus"], stains["protein"]]), labels)


def atlas_scenes(rng: Generator, folder: Path, single: bool) -> Iterator[Scene]:
    """Confocal nuclei with their own microtubules or ER, as whole fields or `single` cells."""
    for row in pd.read_csv(folder / "sheet.csv").itertuples():
        if row.fold == ATLAS_TEST_FOLD:
            continue
        body = row.body_image if rng.random() < 0.7 else row.reference_image
        planes = np.dstack([_read(folder / name) for name in (row.nucleus_image, body)])
        if single and min(planes.shape[:2]) > 1:
            planes = cv2.resize(planes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        labels = _threshold_nuclei(planes[..., 0], 0.72 if single else 0.92)
        if labels.max() > 0:
            body = planes[..., 1] / np.quantile(planes[..., 1], 0.97).clip(1)
            yield Scene(np.dstack([_normalise(planes[..., 0], labels), body]), labels)


def _threshold_nuclei(image: Image, solidity: float) -> Labels:
    """Bright convex objects are nuclei. Clumps and dim objects are left unknown."""
    smooth = blur(image, 1.2)
    level = float(np.median(smooth[smooth > threshold_otsu(smooth)])) if np.ptp(smooth) else 1
    dim = binary_fill_holes(smooth > 0.2 * level)
    labels = np.where(dim, UNKNOWN, 0).astype(np.int32)
    for region in regionprops(label(dim)):
        box, inside = region.slice, region.image
        own = np.median(smooth[box][inside])
        mask = binary_fill_holes(inside & (smooth[box] > 0.48 * own))
        parts = regionprops(label(mask))
        if region.area < 60:
            labels[box][inside] = 0
        elif region.area > 250 and own > 0.35 * level and parts:
            part = max(parts, key=lambda part: part.area)
            if part.solidity > solidity and part.area > 0.75 * region.area:
                labels[box][inside] = 0
                labels[box][part.slice][part.image] = max(labels.max(), 0) + 1
    return labels


def _normalise(image: Image, labels: Labels) -> Image:
    image = image - np.quantile(image[labels == 0], 0.3)
    return (image / max(np.median(image[labels > 0]), 1e-3)).astype(np.float32)


def _read(path: Path) -> Image:
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return (image[..., :3].max(axis=2) if image.ndim == 3 else image).astype(np.float32)
