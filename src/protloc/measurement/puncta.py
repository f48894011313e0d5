"""Puncta: small, round spots that stand out from their own cell's noise and haze.

Candidates are the peaks of the Hessian's weaker curvature in a Gaussian pyramid (Lindeberg 1998),
which edges and fibres hardly raise. Noise and a mottled haze make dark spots as readily as bright
ones, while puncta make none, so the cell's dark spots say how strong a bright one must be.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from protloc.core.cells import Cells
from protloc.core.field import Field, Image, Labels, Mask
from protloc.core.filters import gaussian, noise_level, quantile
from protloc.core.kernels import kernel
from protloc.measurement.patches import Patch, patches, share
from protloc.segmentation.alignment import align

#: The smoothing of each level of the pyramid, in its own pixels.
SIGMA = 1.1
#: A punctum's greatest width at half its height, in nuclear diameters.
WIDEST = 0.36
#: Finer detail than this share of a nuclear diameter is beyond a light microscope.
FINEST = 1 / 200
#: A spot is clear, or faint, if its curvature is this many times the RMS of its cell's dark ones.
CLEAR, FAINT = 8.5, 5.3
#: A faint spot counts beside clear ones, if it has this share of their mean significance.
ALIKE = 0.35
#: That RMS, for white noise with a standard deviation of 1.
WHITE = 0.09
#: The cell's own dark spots are pooled with this many pixels' worth of the patch's.
PRIOR = 10
#: A punctum rises above the haze by this share of the haze.
CONTRAST = 0.2
#: And by this share of the cell's brightest point: what is fainter is the grain of the stain.
VISIBLE = 0.12
#: As shares of its height: how far it falls in every direction, and how high a fibre beside it is.
DIP, ARM = 0.22, 0.3
#: A spot keeps this share of the curvature that the next finer level shows.
SHARPER = 0.85
#: A spot's light ends at this many times its radius at half height.
FOOT = 2.8

_RADII = np.arange(12, dtype=np.float32) / 2
_RAYS = np.exp(2j * np.pi * np.arange(24) / 24)
_AROUND = (_RADII[:, None] * _RAYS).astype(np.complex64).ravel()


@dataclass(frozen=True)
class Puncta:
    """An entry for each punctum. Lengths are in the field's pixels."""

    #: The id of the cell that holds its centre.
    cell: np.ndarray
    x: np.ndarray
    y: np.ndarray
    #: Where it is above half its height.
    area: np.ndarray
    #: Its sum above the haze.
    light: np.ndarray
    is_nuclear: np.ndarray

    def circles(self, cell: int) -> np.ndarray:
        """The x, y and radius of each of one cell's puncta."""
        return np.column_stack([self.x, self.y, np.sqrt(self.area / np.pi)])[self.cell == cell]


def find_puncta(field: Field, cells: Cells, only: ArrayLike | None = None) -> Puncta:
    """The puncta of a field as it was read, once aligned. `only` the patches with these ids."""
    found = [
        patch_puncta(patch, gaussian(despeckle(image), SIGMA), image)
        for patch in patches(cells)
        if only is None or np.isin(only, patch.ids).any()
        for image in [patch.cut(field.channels["protein"])]
    ]
    columns = ([getattr(each, column.name) for each in found] for column in fields(Puncta))
    return Puncta(*(np.concatenate(parts or [np.empty(0)]) for parts in columns))


def counted_circles(
    field: Field, cells: Cells, rows: Sequence[Mapping[str, float]]
) -> list[np.ndarray]:
    """The `Puncta.circles` behind rows of `cells.csv`, in their one field as it was read.

    `cells` are the saved masks, which lack the scale and the shift that the rows have.
    """
    ids = [int(row["cell"]) for row in rows]
    down, right = int(rows[0]["shift_y"]), int(rows[0]["shift_x"])
    puncta = find_puncta(align(field, (down, right)), replace(cells, scale=rows[0]["scale"]), ids)
    return [puncta.circles(cell) + np.array([right, down, 0]) for cell in ids]


def despeckle(image: Image) -> Image:
    """With no pixel above its brightest neighbour, so that none is hot."""
    around = np.ones((3, 3), np.uint8)
    around[1, 1] = 0
    return np.minimum(image, cv2.dilate(image, around))


def puncta_columns(patch: Patch, puncta: Puncta) -> dict[str, np.ndarray]:
    """Each cell's counts, the median area, and the light in its puncta."""
    owners, count = patch.ids.searchsorted(puncta.cell), len(patch.ids)
    counts = np.bincount(owners, minlength=count)
    nuclear = np.bincount(owners, puncta.is_nuclear, count)
    areas = np.full(count, np.nan)
    for n in np.flatnonzero(counts):
        areas[n] = np.median(puncta.area[owners == n])
    return {
        "puncta_count": counts,
        "nuclear_puncta_count": np.where(patch.sum(patch.nuclear) > 0, nuclear, np.nan),
        "puncta_area": areas,
        "puncta_light": np.bincount(owners, puncta.light, count),
    }


def patch_puncta(patch: Patch, smooth: Image, raw: Image) -> Puncta:
    """`raw` still has its background. `smooth` is that, despeckled and blurred by `SIGMA`."""
    black, noise = quantile(smooth[::5, ::5], 0.01), noise_level(raw[::4])
    noise = max(noise, 1e-4 * abs(black), 1e-30)
    widest = max(WIDEST * patch.scale, 5)
    visible = np.append(0, VISIBLE * (patch.limits(smooth)[1] - black))
    found, step, level = [np.empty((0, 8))], 1, None
    while step == 1 or 2.7 * SIGMA * step <= widest:
        if step > 1:
            smooth = gaussian(smooth[::2, ::2], SIGMA * np.sqrt(3) / 2)
        if SIGMA * step >= FINEST * patch.scale:
            owners = patch.labels[::step, ::step], patch.nuclear[::step, ::step]
            level = _Level.of(smooth, *owners, level)
            new = _level_spots(level, black, noise / step, visible)
            found.append(new * (step, step, step**2, step**2, 1, 1, step, step))
        step *= 2
    spots = _strongest(np.concatenate(found))
    spots = spots[spots[:, 2] <= np.pi * widest**2 / 4]
    owners, significance = patch.labels[tuple(spots[:, :2].T.astype(int))], spots[:, 5]
    is_clear = significance > CLEAR
    usual = share(np.bincount(owners, significance * is_clear), np.bincount(owners, is_clear))
    spots = spots[is_clear | (significance > ALIKE * usual[owners])]
    y, x = spots[:, :2].T.astype(int)
    return Puncta(
        patch.ids[patch.labels[y, x] - 1],
        x + spots[:, 7] + patch.box[1].start,
        y + spots[:, 6] + patch.box[0].start,
        spots[:, 2],
        spots[:, 3],
        patch.nuclear[y, x],
    )


@dataclass(frozen=True)
class _Level:
    """One image of the pyramid."""

    smooth: Image
    labels: Labels
    nuclear: Mask
    #: As `_curvatures` gives them.
    curvature: Image
    dark: np.ndarray
    finer: "_Level | None"

    @staticmethod
    def of(smooth: Image, labels: Labels, nuclear: Mask, finer: "_Level | None") -> "_Level":
        labels, nuclear = np.ascontiguousarray(labels), np.ascontiguousarray(nuclear)
        curvature, dark = np.zeros(smooth.shape, np.float32), np.zeros((2 * labels.max() + 2, 3))
        _curvatures(smooth, labels, nuclear, curvature, dark, np.zeros_like(curvature[0]))
        return _Level(smooth, labels, nuclear, curvature, dark, finer)


def _level_spots(level: _Level, black: float, noise: float, visible: np.ndarray) -> np.ndarray:
    """Each spot's pixel (y, x), area, light, curvature, significance and offset from that pixel."""
    count, squares, brightness = level.dark.T
    usual = squares.sum() / max(count.sum(), 1)
    grain = np.maximum(np.sqrt((squares + PRIOR * usual) / (count + PRIOR)), WHITE * noise)
    y, x = _peaks(level, FAINT * grain)
    is_bright = level.smooth[y, x] - black > visible[level.labels[y, x]]
    y, x = y[is_bright], x[is_bright]
    if not len(y):
        return np.empty((0, 8))
    zone, strength = 2 * level.labels[y, x] + level.nuclear[y, x], level.curvature[y, x]
    rings = _rings(level.smooth, y, x)
    profile = _profiles(rings)
    haze = profile[:, -1] - black
    height = profile[:, 0] - profile[:, -1]
    # Shot noise is greater where the haze is brighter than it is at the cell's dark spots.
    usual_haze = np.nan_to_num(share(brightness, count)[zone] - black).clip(0)
    brighter = ((haze + 2 * noise) / (usual_haze + 2 * noise)).clip(1)
    significance = strength / (grain[zone] * np.sqrt(brighter))
    keep = (significance > FAINT) & _is_isolated(rings, height, grain[zone])
    keep &= height > np.maximum(CONTRAST * haze, visible[level.labels[y, x]].clip(0))
    if level.finer is not None:
        # What is sharper at the finer level is a cluster or a tangle.
        sharpest = _rings(level.finer.curvature, 2 * y, 2 * x, 2)[:, :5].max(axis=(1, 2))
        keep &= strength > SHARPER * sharpest
    if not keep.any():
        return np.empty((0, 8))
    down, right = _vertices(rings[keep])
    area, light = _size_and_light(
        level, y[keep] + down, x[keep] + right, _half_radii(profile[keep])
    )
    strengths = strength[keep], significance[keep]
    return np.column_stack([y[keep], x[keep], area, light, *strengths, down, right])


def _peaks(level: _Level, least: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The local maxima in cells that are above their zone's `least`; of equal ones, the first."""
    curvature, width = level.curvature, level.curvature.shape[1]
    found = np.flatnonzero((curvature >= cv2.dilate(curvature, None)) & (curvature > least.min()))
    values, owners = curvature.take(found), level.labels.take(found)
    before = curvature.take(found - np.array([[1], [width - 1], [width], [width + 1]])).max(axis=0)
    keep = (owners > 0) & (values > least[2 * owners + level.nuclear.take(found)])
    return np.divmod(found[keep & (values > before)], width)


def _is_isolated(rings: np.ndarray, height: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Whether each peak is more than a bend or a crossing of fibres."""
    top, rays = rings[:, 0, :1], rings.min(axis=1)
    # A fibre, however it bends, crosses every ring.
    dips = top[:, 0] - rings.max(axis=2).min(axis=1) > DIP * height
    # Where fibres meet, two or more arms lead away. A neighbour or an edge makes one.
    base = np.sort(rays, axis=1)[:, [round(0.4 * len(_RAYS))]]
    is_high = rays - base > ARM * (top - base) + grain[:, None]
    return dips & (np.count_nonzero(is_high & ~np.roll(is_high, 1, axis=1), axis=1) < 2)


def _profiles(rings: np.ndarray) -> np.ndarray:
    """The median of each ring, never rising outwards, so that neighbours add nothing."""
    return np.minimum.accumulate(np.sort(rings, axis=2)[:, :, len(_RAYS) // 2], axis=1)


def _rings(image: Image, y: np.ndarray, x: np.ndarray, stretch: ArrayLike = 1) -> np.ndarray:
    """The image around each place, by radius and direction."""
    offsets = np.asarray(stretch, np.float32).reshape(-1, 1) * _AROUND
    places = (x + 1j * y).astype(np.complex64)[:, None] + offsets
    parts = (  # OpenCV takes fewer than 2**15 rows at once.
        cv2.remap(image, part.real, part.imag, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for part in np.array_split(places, 1 + len(y) // 30_000)
    )
    return np.concatenate(list(parts)).reshape(len(y), len(_RADII), len(_RAYS))


def _vertices(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far down and right of its pixel each peak lies, from a parabola along each axis."""
    top, (east, south, west, north) = rings[:, 0, 0], rings[:, 2, :: len(_RAYS) // 4].T
    down, right = (
        ((after - before) / np.maximum(2 * (2 * top - before - after), 1e-30)).clip(-0.5, 0.5)
        for before, after in ((north, south), (west, east))
    )
    return down, right


def _half_radii(profiles: np.ndarray) -> np.ndarray:
    """Where each profile has made half its fall."""
    inner, outer = profiles[:, :-1], profiles[:, 1:]
    half = (profiles[:, :1] + profiles[:, -1:]) / 2
    return ((inner - half) / np.maximum(inner - outer, 1e-30)).clip(0, 1) @ np.diff(_RADII)


def _size_and_light(
    level: _Level, y: np.ndarray, x: np.ndarray, radius: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From profiles that reach each spot's foot, at the next finer level if there is one."""
    source, zoom = (level.finer, 2) if level.finer else (level, 1)
    stretch = FOOT * radius / _RADII[-1]
    profiles = _profiles(_rings(source.smooth, zoom * y, zoom * x, zoom * stretch))
    squared = (stretch * _half_radii(profiles)) ** 2 - 2 * np.log(2) * (SIGMA / zoom) ** 2
    light = np.trapezoid(2 * np.pi * _RADII * (profiles - profiles[:, -1:]), _RADII)
    return np.maximum(np.pi * squared, 1), light * stretch**2


def _strongest(spots: np.ndarray) -> np.ndarray:
    """Of two spots of which one holds the other's centre, the one with more curvature."""
    if len(spots) < 2:
        return spots
    spots = spots[np.argsort(-spots[:, 4], kind="stable")]
    places, reach = spots[:, :2], 1.2 * np.sqrt(spots[:, 2] / np.pi) + 1
    pairs = KDTree(places).query_pairs(reach.max(), output_type="ndarray")
    apart = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
    return np.delete(spots, pairs[apart <= reach[pairs].max(axis=1), 1], axis=0)


@kernel(nogil=True)
def _curvatures(
    smooth: Image, labels: Labels, nuclear: Mask, curvature: Image, dark: np.ndarray, upward: Image
) -> None:
    """Fill in the weaker downward curvature, and sums over the cells' pixels that curve upwards.

    The sums are of 1, the squared weaker curvature and the image, in row 2 x label for a cell's
    cytoplasm and in the next for its nucleus. `upward` is room for one row.
    """
    half, quarter = np.float32(0.5), np.float32(0.25)
    for y in range(1, len(smooth) - 1):
        above, row, below, downward = smooth[y - 1], smooth[y], smooth[y + 1], curvature[y]
        for x in range(len(row) - 2):
            centre = row[x + 1] + row[x + 1]
            xx, yy = row[x] + row[x + 2] - centre, above[x + 1] + below[x + 1] - centre
            xy = quarter * (above[x] + below[x + 2] - above[x + 2] - below[x])
            mean, gap = half * (xx + yy), half * (xx - yy)
            root = np.sqrt(gap * gap + xy * xy)
            downward[x + 1], upward[x + 1] = -mean - root, mean - root
        for x in range(len(row)):
            if labels[y, x] > 0 and upward[x] > 0:
                zone = 2 * labels[y, x] + nuclear[y, x]
                dark[zone, 0] += 1
                dark[zone, 1] += upward[x] * upward[x]
                dark[zone, 2] += row[x]
