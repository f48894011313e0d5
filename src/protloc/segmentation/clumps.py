"""Splitting a mask of touching, roughly elliptical objects."""

import heapq
from dataclasses import dataclass

import numpy as np

from protloc.core.field import Image, Labels, Mask
from protloc.core.filters import distance_inside, gaussian
from protloc.core.labels import keep_objects, local_maxima
from protloc.segmentation.watershed import watershed


@dataclass
class _Part:
    #: Over its pixels, the sums of 1, x, y, xx, yy, xy and the brightness.
    sums: np.ndarray
    radius: float

    def __add__(self, other: "_Part") -> "_Part":
        return _Part(self.sums + other.sums, max(self.radius, other.radius))

    @property
    def area(self) -> float:
        return self.sums[0]

    @property
    def brightness(self) -> float:
        return self.sums[6] / self.sums[0]

    @property
    def misfit(self) -> float:
        """0 for an ellipse, 0.1 for two discs that just touch."""
        x, y, xx, yy, xy = (self.sums[1:6] / self.area).tolist()
        spread = (xx - x * x + 1 / 12) * (yy - y * y + 1 / 12) - (xy - x * y) ** 2
        return 1 - self.area / (4 * np.pi * spread**0.5)


@dataclass
class _Seam:
    length: float
    light: float
    radius: float

    def __add__(self, other: "_Seam") -> "_Seam":
        radius = max(self.radius, other.radius)
        return _Seam(self.length + other.length, self.light + other.light, radius)


def split_clumps(mask: Mask, image: Image, relative: Image, diameter: float) -> Labels:
    """Cut the mask generously, then undo each cut that shape and brightness do not support.

    `image` has no background, and `relative` is the same with each object scaled to about 1.
    """
    inside = distance_inside(mask)
    height = gaussian(inside / diameter + 0.4 * np.minimum(relative, 1.1) * mask, diameter / 20)
    labels = watershed(height, local_maxima(height, max(round(diameter / 10), 1), mask), mask)
    parts, seams = _parts(labels, image, inside), _seams(labels, image, inside)
    owner = np.arange(len(parts), dtype=np.int32)
    neighbours: dict[int, dict[int, _Seam]] = {}
    for (a, b), seam in seams.items():
        neighbours.setdefault(a, {})[b] = neighbours.setdefault(b, {})[a] = seam
    area = np.pi / 4 * diameter**2
    queue = [(_support(parts[a], parts[b], seam, area), a, b) for (a, b), seam in seams.items()]
    heapq.heapify(queue)
    while queue and queue[0][0] < 1:
        support, a, b = heapq.heappop(queue)
        if b not in neighbours.get(a, ()):
            continue
        if support != _support(parts[a], parts[b], neighbours[a][b], area):
            continue
        parts[a] += parts[b]
        owner[b] = a
        for c, seam in neighbours.pop(b).items():
            del neighbours[c][b]
            if c != a:
                joined = neighbours[a][c] + seam if c in neighbours[a] else seam
                neighbours[a][c] = neighbours[c][a] = joined
        for c, seam in neighbours[a].items():
            heapq.heappush(queue, (_support(parts[a], parts[c], seam, area), a, c))
    while (owner[owner] != owner).any():
        owner = owner[owner]
    return keep_objects(owner, owner == np.arange(len(owner)))[labels]


def _support(a: _Part, b: _Part, seam: _Seam, typical_area: float) -> float:
    """The evidence that two parts are two objects; above 1 they stay apart."""
    neck = 1 - seam.radius / min(a.radius, b.radius)
    dim, bright = sorted([a.brightness, b.brightness])
    darkness = 1 - seam.light / seam.length / dim
    whole = a + b
    lobed = whole.misfit - (a.misfit * a.area + b.misfit * b.area) / whole.area
    size = np.clip(np.log2(whole.area / typical_area), -1, 1.5)
    sliver = max(0.3 - min(a.area, b.area) / typical_area, 0)
    step = max(np.log2(bright / dim) - 0.5, 0)
    return 2 * neck + 3 * max(darkness, 0) + 10 * min(lobed, 0.06) + 0.4 * size + step - 4 * sliver


def _parts(labels: Labels, image: Image, inside: Image) -> list[_Part]:
    y, x = np.nonzero(labels)
    ids, count = labels[y, x], labels.max() + 1
    terms = None, x, y, x * x, y * y, x * y, np.maximum(image[y, x], 1e-9)
    sums = np.transpose([np.bincount(ids, term, count) for term in terms])
    radii = np.zeros(count, np.float32)
    np.maximum.at(radii, ids, inside[y, x])
    return [_Part(*part) for part in zip(sums, radii.tolist(), strict=True)]


def _seams(labels: Labels, image: Image, inside: Image) -> dict[tuple[int, int], _Seam]:
    count = int(labels.max()) + 1
    keys, light, radius = [], [], []
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        low, high = np.minimum(labels[here], labels[there]), np.maximum(labels[here], labels[there])
        on = (low > 0) & (low != high)
        keys.append(low[on].astype(np.int64) * count + high[on])
        light.append(np.minimum(image[here][on], image[there][on]))
        radius.append(np.maximum(inside[here][on], inside[there][on]))
    pairs, index = np.unique(np.concatenate(keys), return_inverse=True)
    radii = np.zeros(len(pairs), np.float32)
    np.maximum.at(radii, index, np.concatenate(radius))
    seams = map(
        _Seam, np.bincount(index), np.bincount(index, np.concatenate(light)), radii.tolist()
    )
    return {divmod(pair, count): seam for pair, seam in zip(pairs.tolist(), seams, strict=True)}
