"""Cell bodies around known nuclei."""

import cv2
import numpy as np

from protloc.core.field import Field, Image, Labels, Mask, Role
from protloc.core.filters import close_gaps, dilate, fill_holes, gaps_in, gaussian, quantile
from protloc.core.labels import (
    Box,
    nearest_objects,
    object_means,
    object_medians,
    pixels_in,
    resize_labels,
)
from protloc.core.resampling import rescale_shape, resize
from protloc.core.tiles import stitch
from protloc.segmentation.blanks import is_cut_out, recorded_area
from protloc.segmentation.foreground import Relief, relief
from protloc.segmentation.watershed import watershed

STAINS: tuple[Role, ...] = ("body", "reference", "protein")
#: Images are reduced so that a typical nucleus is at most this many pixels across.
DIAMETER = 24
#: In nuclear diameters: the ring that a cell gets if no stain shows its body, and the farthest
#: that a body reaches from its nucleus.
RING, REACH = 0.25, 4
#: A cell ends where a stain falls to this share of its level around the nuclei.
EDGE = 0.2
#: How far the protein may extend a body stain's outline, in nuclear diameters.
FRINGE = 0.3
#: Between cells whose cytoplasm differs by this factor, the protein shows the border.
BRIGHTER = 2
#: A cell has lost its cytoplasm if others take more than this share of its nucleus's surroundings.
STARVED = 0.75
#: The most nuclei in a dark space that is cytoplasm, and its area for each, in squared diameters.
WALLED_NUCLEI, WALLED_AREA = 3, 12


def find_bodies(field: Field, nuclei: Labels, scale: float) -> Labels:
    """A cell for each nucleus, with that nucleus's id.

    The outline holds whatever any channel stains. Neighbours meet in the dark valleys of the body
    stain or, lacking one, of the others.
    """
    real = recorded_area(field)
    cut_out = real is not None and is_cut_out(real, scale)

    def grow(tile: Box) -> Labels:
        seeds = nuclei[tile].astype(np.int32, copy=False)
        images = {role: field.channels[role][tile] for role in STAINS if role in field.channels}
        dna = (
            None if cut_out or "nucleus" not in field.channels else field.channels["nucleus"][tile]
        )
        labels = _grow(images, dna, seeds, scale, None if real is None else real[tile], cut_out)
        if real is not None:
            labels *= real[tile]
        np.copyto(labels, seeds, where=seeds > 0)
        return labels.astype(nuclei.dtype, copy=False)

    return stitch(field.shape, scale, grow)


def _grow(
    images: dict[Role, Image],
    dna: Image | None,
    nuclei: Labels,
    scale: float,
    real: Mask | None,
    cut_out: bool,
) -> Labels:
    diameter = min(DIAMETER, scale)
    shape = rescale_shape(nuclei.shape, diameter / scale)
    seeds = resize_labels(nuclei, shape)
    if seeds.all() or not seeds.any():
        return nuclei.copy()
    nearest, distance = nearest_objects(seeds)
    distance = distance / diameter
    usable = np.ones(shape, bool) if real is None else resize(real, shape) > 0.99
    around = (distance > 0.12) & (distance < 0.4)
    if not around.any():
        around = distance > 0
    reliefs = {role: relief(resize(image, shape), 0.7, usable) for role, image in images.items()}
    stains = {role: _stain(each, around) for role, each in reliefs.items()}
    shown = {
        role: stain for role, stain in stains.items() if quantile(stain, 0.5, where=around) > 1
    }
    guides = [shown[role] for role in ("body", "reference") if role in shown]
    stained = np.zeros(shape, bool)
    for stain in guides or stains.values():
        stained |= stain > 1
    mask = stained | (distance <= max(RING / 3 if guides else RING, 2 / diameter))
    if not guides:
        mask |= _walled_in(close_gaps(stained, diameter / 10), nearest, around, diameter)
    if guides and "protein" in stains:
        # Microtubules stop short of the cell's edge, where the protein may be.
        mask |= (stains["protein"] > 1.5) & dilate(mask, FRINGE * diameter)
    mask = close_gaps(mask, diameter / 10)
    mask = fill_holes(mask, diameter**2 / 2) & (distance < REACH)
    if real is not None and cut_out:
        mask = resize(real, shape) > 0
    height = -0.35 * distance
    if guides := guides or list(shown.values()):
        guide = (sum(guides[1:], guides[0]) * np.float32(EDGE / len(guides))).clip(0, 1.5)
        height += np.sqrt(gaussian(guide, diameter / 14))
    stranger = seeds.max() + 1
    strangers = _cells_beyond_frame(mask, distance, diameter)
    if dna is not None:
        strangers |= _fragments(resize(dna, shape), distance)
    seeds = np.where(strangers, stranger, seeds)
    labels = _flood(height, seeds, mask | (distance == 0), nearest * ~strangers, distance)
    if "protein" in images:
        labels = _follow_protein(labels, reliefs["protein"], distance, around)
    return resize_labels(labels * (labels != stranger), nuclei.shape)


def _flood(height: Image, seeds: Labels, mask: Mask, nearest: Labels, distance: Image) -> Labels:
    """A watershed in which no cell loses all its cytoplasm.

    With no dark valley between cells, neighbours can surround a dark nucleus before it has grown.
    That cell then starts again from a ring around it.
    """
    ring = np.flatnonzero(mask & (distance > 0.12) & (distance < 0.4))
    owners = nearest.take(ring)
    for _ in range(4):
        labels = watershed(height, seeds, mask)
        lost = object_means(owners, labels.take(ring) != owners, nearest.max() + 1)
        lost[0] = 0
        if lost.max() <= STARVED:
            break
        seeds = np.where((lost > STARVED).take(nearest) & mask & (distance < 0.3), nearest, seeds)
    return labels


def _walled_in(stained: Mask, nearest: Labels, around: Mask, diameter: float) -> Mask:
    """Dark spaces of a cell's size around a nucleus, with stain on all sides.

    They are cytoplasm: within a stained membrane, or of the dimmest cells of a confluent field,
    whose level is taken for the floor.
    """
    spaces, areas = gaps_in(stained)
    ids, beside = pixels_in(around, nearest, spaces)
    # The space that most of a nucleus's surroundings are, if any, is also their median.
    homes = object_medians(ids, beside, nearest.max() + 1)
    homes = homes[object_means(ids, beside == homes[ids], len(homes)) > 0.6]
    nuclei = np.bincount(homes, minlength=len(areas))
    is_cell = (nuclei <= WALLED_NUCLEI) & (areas <= WALLED_AREA * diameter**2 * nuclei)
    is_cell[0] = False
    return is_cell.take(spaces)


def _follow_protein(labels: Labels, protein: Relief, distance: Image, around: Mask) -> Labels:
    """Give a much brighter neighbour the cytoplasm that reaches from it into a dim cell."""
    ids, heights = pixels_in(around, labels, protein.height)
    own = object_medians(ids, heights, labels.max() + 1).clip(0)
    own[0] = 0
    limit = BRIGHTER * own + 4 * protein.scatter
    foreign = np.flatnonzero((protein.height > limit.take(labels)) & (labels > 0) & (distance > 0))
    result = labels.copy()
    result.put(foreign, 0)
    claims = watershed(protein.height, result, labels > 0).take(foreign)
    present = labels.take(foreign)
    # The blurred rim of the bright cell is neither's.
    is_rim = protein.height.take(foreign) < 0.3 * own[claims]
    result.put(foreign, np.where(own[claims] > limit[present], claims * ~is_rim, present))
    return result


def _stain(stain: Relief, around: Mask) -> Image:
    """The channel in units of the level at which a cell ends."""
    cytoplasm = quantile(stain.height, 0.5, where=around)
    bright = quantile(stain.height, 0.995)
    return stain.height / np.float32(max(EDGE * cytoplasm, 0.03 * bright, 4 * stain.scatter, 1e-30))


def _cells_beyond_frame(mask: Mask, distance: Image, diameter: float) -> Mask:
    """Long stained stretches of the frame, far from any nucleus: cells whose own is out of view."""
    found = np.zeros_like(mask)
    stretch = np.ones((2 * round(diameter / 2) + 1, 1), np.uint8)
    for side in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        far = (mask[side] & (distance[side] > 0.8)).astype(np.uint8)
        found[side] |= cv2.erode(far[:, None], stretch)[:, 0] > 0
    return found


def _fragments(dna: Image, distance: Image) -> Mask:
    """DNA outside the nuclei and brighter than they are: dying cells, whose bodies are nobody's."""
    floor, level = quantile(dna, 0.05), quantile(dna, 0.5, where=distance == 0)
    return (dna - floor > 1.2 * (level - floor)) & (distance > 0.2) & (level > floor)
