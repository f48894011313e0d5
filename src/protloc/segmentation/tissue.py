"""Stained tissue against the glass, and its cells."""

from dataclasses import replace

import cv2
import numpy as np

from protloc.core.cells import Cells, Unit
from protloc.core.field import Field, Image, Mask
from protloc.core.filters import disc, fill_holes, gaussian
from protloc.core.labels import (
    nearest_objects,
    typical_diameter,
)
from protloc.core.resampling import rescale, resize
from protloc.segmentation.folds import find_folds
from protloc.segmentation.nuclei import find_tissue_nuclei
from protloc.segmentation.pairing import pair_nuclei
from protloc.segmentation.pigment import find_pigment

#: How far a cell reaches beyond its nucleus, in nuclear diameters.
REACH = 0.6
#: In pixels, for sections that show no nucleus: that of one at 20x.
USUAL_DIAMETER = 16.0


def find_tissue(field: Field, unit: Unit | None = None) -> Cells:
    """All of the tissue as cell 1 or, if the unit is the cell, each nucleus with its surroundings.

    The user's own masks replace the steps that they answer. Pigment and folds are left out.
    """
    cells = _outlines(field, unit)
    artefacts = find_artefacts(field, cells.scale)
    if not artefacts.any():
        return cells
    labels = cells.labels * ~artefacts
    return replace(
        cells, labels=labels, nuclei=None if cells.nuclei is None else cells.nuclei * ~artefacts
    )


def find_artefacts(field: Field, scale: float) -> Mask:
    """What reads as DAB without being so."""
    return find_pigment(field, scale) | find_folds(field, scale)


def without_artefacts(field: Field, cells: Cells) -> Field:
    """The field with glass in their place, since filters reach beyond a cell's outline."""
    artefacts = find_artefacts(field, cells.scale)
    if not artefacts.any():
        return field
    return replace(
        field,
        channels={role: image * ~artefacts for role, image in field.channels.items()},
        missing=artefacts if field.missing is None else artefacts | field.missing,
    )


def _outlines(field: Field, unit: Unit | None) -> Cells:
    dab, haematoxylin = field.channels["protein"], field.channels["nucleus"]
    nuclei = field.nucleus_mask
    if nuclei is None:
        nuclei = find_tissue_nuclei(dab, haematoxylin)
    scale = typical_diameter(nuclei) or USUAL_DIAMETER
    if field.mask is None:
        tissue = _tissue(dab + haematoxylin, scale) | (nuclei > 0)
    else:
        tissue = field.mask > 0
    if unit != "cell":
        return Cells(
            tissue.astype(np.int32), (tissue & (nuclei > 0)).astype(np.int32), "image", scale
        )
    if field.mask is not None:
        return Cells(field.mask, pair_nuclei(field.mask, nuclei), unit, scale)
    nearest, distance = nearest_objects(nuclei)
    return Cells(nearest * (tissue & (distance <= REACH * scale)), nuclei, unit, scale)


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
