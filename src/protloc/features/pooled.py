"""Simple filters, pooled by compartment: the features of the default recipe.

It joins the rings of Tscherepanow, Jensen and Kummert (2008) with the reference channels of Coelho
et al. (2013). The filters and statistics are our choice.
"""

from collections.abc import Collection, Sequence

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image, Role
from protloc.core.table import FeatureTable
from protloc.features.base import FeatureSet
from protloc.features.compartments import REFERENCES, View, blur, region_names, standard_view

OCTAVES = ("fine", "small", "medium", "coarse")
TEXTURES = ("contrast", "skew", "peakedness", "blobs", "ridges", "holes", "slope", "coherence")
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
#: In units of the cell's mean: differences well below this are not told apart.
FLOOR = 0.02


class Pooled(FeatureSet):
    name = "pooled"
    uses = REFERENCES
    scale_free = True

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        regions = region_names(roles)
        references = [role for role in REFERENCES if role in roles]
        filters = [*TEXTURES, *(f"detail_with_{role}" for role in references)]
        levels = ["level", "share", "spread", *(f"with_{role}" for role in references)]
        return (
            *(f"{r}_{name}" for name in levels for r in regions[1:] if name in levels[:2]),
            *(f"{r}_{name}" for name in levels[2:] for r in regions),
            *(f"{r}_q{round(100 * q):02}" for r in regions for q in QUANTILES),
            *(f"{r}_{name}_{octave}" for octave in OCTAVES for name in filters for r in regions),
        )

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        names = self.names(roles)
        values = np.empty((len(crops), len(names)), np.float32)
        for line, crop in zip(values, crops, strict=True):
            views = [standard_view(crop, roles)]
            while len(views) < len(OCTAVES):
                views.append(views[-1].halved())
            parts = [_levels(views[1]), _quantiles(views[1]), *map(_textures, views)]
            line[:] = np.concatenate([part.ravel() for part in parts])
        return FeatureTable(names, values)


def _pool(view: View, planes: Sequence[Image]) -> np.ndarray:
    """The mean of each plane (lines) in each region (columns). An empty region takes the cell's."""
    weights = np.reshape(view.regions, (len(view.regions), -1))
    weights = weights + 1e-3 * weights[0]
    return (np.reshape(planes, (len(planes), -1)) @ weights.T) / weights.sum(axis=1, dtype=float)


def _levels(view: View) -> np.ndarray:
    """How much protein each region has, how evenly, and whether it follows the references."""
    cover = view.cover + 1e-6
    protein = view.protein / cover
    root = np.sqrt(protein)
    planes = [protein, root, root * root]
    for reference in view.references:
        other = np.sqrt(reference / cover)
        planes += [other, other * other, other * root]
    level, mean, square, *others = _pool(view, planes)
    variance = np.maximum(square - mean**2, 0) + FLOOR**2
    areas = np.array([region.sum() for region in view.regions])
    lines = [np.log(level + FLOOR)[1:], (level * areas / areas[0])[1:]]
    lines.append(np.log(variance / (square + FLOOR)) / 2)
    for other, other_square, product in np.reshape(others, (-1, 3, len(areas))):
        other_variance = np.maximum(other_square - other**2, 0) + FLOOR**2
        lines.append((product - mean * other) / np.sqrt(variance * other_variance))
    return np.concatenate(lines)


def _quantiles(view: View) -> np.ndarray:
    """Log quantiles of the protein in each region, relative to the region's mean."""
    inside = view.cover > 0.01
    values = view.protein[inside] / view.cover[inside]
    order = np.argsort(values)
    values = values[order]
    weights = np.array(view.regions)[:, inside][:, order].astype(float)
    weights += 1e-3 * weights[0]
    weights /= weights.sum(axis=1, keepdims=True)
    ranks = weights.cumsum(axis=1)
    found = np.array([np.interp(QUANTILES, rank, values) for rank in ranks])
    return np.log((found + FLOOR) / (weights @ values + FLOOR)[:, None] + 0.05)


def _textures(view: View) -> np.ndarray:
    """`TEXTURES` and the correlation of detail with each reference, at the view's resolution."""
    near, wide = 1 / (blur(view.cover, 0.8) + 1e-6), 1 / (blur(view.cover, 1.6) + 1e-6)

    def detail(plane: Image) -> tuple[Image, Image]:
        # Dividing by the blurred cover keeps the cell's outline from counting as texture.
        smooth = np.sqrt(blur(plane, 0.8) * near + FLOOR)
        return smooth, smooth - np.sqrt(blur(plane, 1.6) * wide + FLOOR)

    smooth, band = detail(view.protein)
    inner = cv2.erode(np.minimum(1, 4 / near), None)
    square = band * band
    planes = [smooth, square, square * band, np.abs(band), *_shapes(smooth, inner)]
    for reference in view.references:
        other = detail(reference)[1]
        planes += [other * other, other * band]
    level, power, cube, size, blob, ridge, hole, bend, slope, aligned, spread, *others = _pool(
        view, planes
    )
    power, bend = power + 1e-6, bend + 1e-5
    lines = [
        np.log(power / level**2) / 2,
        np.arcsinh(cube / power**1.5),
        size / np.sqrt(power),
        np.sqrt(blob / bend),
        np.sqrt(ridge / bend),
        np.sqrt(hole / bend),
        np.log((slope + 1e-5) / bend) / 2,
        aligned / (spread + 1e-5),
    ]
    for other_power, product in np.reshape(others, (-1, 2, len(level))):
        lines.append(product / np.sqrt(power * (other_power + 1e-6)))
    return np.array(lines)


def _shapes(smooth: Image, valid: Image) -> list[Image]:
    """Energies of blobs, ridges, holes, all curvature and slope; aligned and all anisotropy."""

    def derivative(x: int, y: int) -> Image:
        scale = 2.0 ** (x + y - 4)
        return cv2.Sobel(smooth, -1, x, y, scale=scale, borderType=cv2.BORDER_REPLICATE) * valid

    xx, yy, xy = derivative(2, 0), derivative(0, 2), derivative(1, 1)
    dx, dy = derivative(1, 0), derivative(0, 1)
    mean, difference = (xx + yy) / 2, (xx - yy) / 2
    anisotropy = np.sqrt(difference * difference + xy * xy)
    low, high = mean - anisotropy, mean + anisotropy  # the Hessian's eigenvalues
    along, across = blur(difference * anisotropy, 2), blur(xy * anisotropy, 2)
    return [
        np.minimum(high, 0) ** 2,
        np.maximum(-low - np.abs(high), 0) ** 2,
        np.maximum(low, 0) ** 2,
        low * low + high * high,
        dx * dx + dy * dy,
        np.sqrt(along * along + across * across),
        blur(anisotropy * anisotropy, 2),
    ]
