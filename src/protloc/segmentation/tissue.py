"""Stained tissue against the glass, and its cells."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from protloc.core.cells import Cells, Unit
from protloc.core.field import Field, Image, Labels, Mask
from protloc.core.filters import disc, distance_inside, fill_holes, gaussian
from protloc.core.labels import keep_objects, nearest_objects, object_means, typical_diameter
from protloc.core.resampling import rescale, resize
from protloc.core.stains import GRADE_CUTOFFS
from protloc.segmentation.folds import find_folds
from protloc.segmentation.nuclei import find_tissue_nuclei
from protloc.segmentation.pairing import pair_nuclei
from protloc.segmentation.pigment import find_pigment

#: How far a cell reaches beyond its nucleus, in nuclear diameters.
REACH = 0.6
#: In pixels, for sections that show no nucleus: that of one at 20x.
USUAL_DIAMETER = 16.0
#: In nuclear diameters. A mask of wider objects marks regions, such as a tumour, and not cells.
LARGEST_CELL = 5


class TissueMap(NamedTuple):
    """What takes long to find in a section, and its outlines and its measurements both need."""

    nuclei: Labels
    #: The typical nuclear diameter, in pixels.
    scale: float
    #: Pigment and folds.
    artefacts: Mask


def map_tissue(field: Field) -> TissueMap:
    nuclei = field.nucleus_mask
    if nuclei is None:
        nuclei = find_tissue_nuclei(field.channels["protein"], field.channels["nucleus"])
    scale = typical_diameter(nuclei) or USUAL_DIAMETER
    return TissueMap(nuclei, scale, find_artefacts(field, scale))


def find_tissue(field: Field, found: TissueMap, unit: Unit | None = None) -> Cells:
    """All of the tissue as cell 1 or, if the unit is the cell, each nucleus with its surroundings.

    The user's own masks replace the steps that they answer. Pigment and folds are left out.
    """
    return _without(_outlines(field, found, unit), found.artefacts)


def single_cells(field: Field, found: TissueMap, missing: Mask | None) -> Cells:
    """The cells by which a section that is measured as a whole is scored."""
    return _without(_outlines(field, found, "cell"), missing)


def _without(cells: Cells, artefacts: Mask | None) -> Cells:
    if artefacts is None or not artefacts.any():
        return cells
    labels = cells.labels * ~artefacts
    return replace(
        cells, labels=labels, nuclei=None if cells.nuclei is None else cells.nuclei * ~artefacts
    )


def find_artefacts(field: Field, scale: float) -> Mask:
    """What reads as DAB without being so."""
    return find_pigment(field, scale) | find_folds(field, scale)


def without_artefacts(field: Field, artefacts: Mask) -> Field:
    """The field with glass in their place, since filters reach beyond a cell's outline."""
    if not artefacts.any():
        return field
    return replace(
        field,
        channels={role: image * ~artefacts for role, image in field.channels.items()},
        missing=artefacts if field.missing is None else artefacts | field.missing,
    )


def _outlines(field: Field, found: TissueMap, unit: Unit | None) -> Cells:
    dab, haematoxylin = field.channels["protein"], field.channels["nucleus"]
    nuclei, scale = found.nuclei, found.scale
    if field.mask is None:
        tissue = _tissue(dab + haematoxylin, scale) | (nuclei > 0)
    else:
        tissue = field.mask > 0
    if unit != "cell":
        return Cells(
            tissue.astype(np.int32), (tissue & (nuclei > 0)).astype(np.int32), "image", scale
        )
    if field.nucleus_mask is None and _is_nuclear(dab, nuclei * tissue, scale):
        nuclei = _with_brown_nuclei(nuclei, dab, haematoxylin)
    if field.mask is not None and (typical_diameter(field.mask) or 0) <= LARGEST_CELL * scale:
        return Cells(field.mask, pair_nuclei(field.mask, nuclei), unit, scale)
    nuclei = nuclei * tissue
    nearest, distance = nearest_objects(nuclei)
    return Cells(nearest * (tissue & (distance <= REACH * scale)), nuclei, unit, scale)


def _is_nuclear(dab: Image, nuclei: Labels, scale: float) -> bool:
    """Whether these nuclei are far browner than what lies around them."""
    distance = distance_inside(nuclei == 0)
    inside, around = dab[nuclei > 0], dab[(distance > 0.15 * scale) & (distance <= REACH * scale)]
    if not around.size or np.count_nonzero(inside > GRADE_CUTOFFS[0]) < scale**2 / 2:
        return False
    return bool(np.mean(inside**2) > 2.5 * np.mean(around**2))


def _with_brown_nuclei(nuclei: Labels, dab: Image, haematoxylin: Image) -> Labels:
    """The nuclei found with the DAB recoloured as haematoxylin, and those of `nuclei` beside them.

    The network is wary of brown spots, which may be knots on a membrane, so it misses many
    positive nuclei of a nuclear stain.
    """
    recoloured = np.asarray(haematoxylin + 0.5 * np.tanh(2 * dab), np.float32)
    found = find_tissue_nuclei(np.zeros_like(dab), recoloured)
    inside = nuclei > 0
    overlap = object_means(nuclei[inside], found[inside] > 0, nuclei.max() + 1)
    others = keep_objects(nuclei, overlap < 0.2)
    return np.where((found == 0) & (others > 0), others + found.max(), found)


def _tissue(density: Image, scale: float) -> Mask:
    """What is clearly stained, or faint but uneven: shaded glass is as faint, but smooth."""
    zoom = min(8 / scale, 1)
    small, diameter = rescale(density, zoom), scale * zoom
    fine, coarse = gaussian(small, diameter / 8), gaussian(small, diameter / 2)
    uneven = gaussian(np.abs(fine - coarse), diameter / 2) > 0.004
    mask = (fine > 0.15) | ((fine > 0.03) & uneven)
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disc(diameter / 2))
    mask = fill_holes(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(diameter / 4)) > 0, 4 * diameter**2
    )
    return resize(gaussian(mask, 1), density.shape) > 0.5
