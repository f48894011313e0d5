"""Nuclei in a DNA stain or in stained tissue, outlined by a trained network at their own size."""

import numpy as np

from protloc.core.field import Image, Labels
from protloc.core.filters import fill_holes, gaussian, quantile
from protloc.core.labels import Box, components
from protloc.core.resampling import resize
from protloc.core.tiles import stitch_objects
from protloc.segmentation.nuclear_images import (
    DnaImage,
    NuclearImage,
    TissueImage,
    TypicalNucleus,
    View,
)
from protloc.segmentation.nucleus_outlines import label_nuclei
from protloc.segmentation.nucleus_size import UNSURE, estimate_nucleus

#: Images are resized so that a typical nucleus is between this many pixels across.
NARROWEST, WIDEST = 16, 21
#: Only nuclei under this size gain by being enlarged.
ENLARGED = 14
GREATEST_ZOOM = 2.5
#: A tile's greatest side, in the network's pixels and in the image's.
NETWORK_TILE, IMAGE_TILE = 1100, 4200


def find_nuclei(image: Image) -> Labels:
    """Label the nuclei of a DNA stain from 1, whatever their size, the gain and the offset."""
    return _find(DnaImage(image))


def find_tissue_nuclei(dab: Image, haematoxylin: Image) -> Labels:
    """Label blue and brown nuclei from 1, given the optical densities of the two stains."""
    return _find(TissueImage(haematoxylin, dab))


def _find(image: NuclearImage) -> Labels:
    shape = image.stain.shape
    typical = estimate_nucleus(image)
    if typical is None:
        return np.zeros(shape, np.int32)
    zoom = _zoom(typical)
    side = min(NETWORK_TILE / zoom, IMAGE_TILE)
    if max(shape) <= side:
        view = _best_view(image.clean(), typical)
        labels = label_nuclei(view.maps, image.least_cover, shape)
        # The one nucleus of a tight crop is unlike most that the network has seen.
        is_unsure = labels.max() <= 2 and view.confidence() < UNSURE and view.stands_out()
        return _bright_object(view, shape) if is_unsure else labels

    def outline(box: Box) -> Labels:
        tile = image.crop(box).clean()
        maps = tile.view(zoom, typical.contrast).maps
        return label_nuclei(maps, image.least_cover, tile.stain.shape)

    # At half the scale, tiles overlap by three diameters, which is as far as the network sees.
    return stitch_objects(shape, typical.diameter / 2, outline, side)


def _best_view(image: NuclearImage, typical: TypicalNucleus) -> View:
    """Look again if the whole image contradicts the estimate, which came from a part of it."""
    view = image.view(_zoom(typical), typical.contrast)
    seen = view.typical_nucleus()
    if seen is None or (
        1 / 1.4 < _zoom(seen) / view.zoom < 1.4
        and seen.contrast / 2 < typical.contrast < 2 * seen.contrast
    ):
        return view
    return image.view(_zoom(seen), seen.contrast)


def _bright_object(view: View, shape: tuple[int, ...]) -> Labels:
    """The largest object at half the brightness of what the network has found."""
    smooth = gaussian(view.relief, 0.8)
    pieces = components(smooth > 0.5 * quantile(smooth[view.maps.cover > 0.5], 0.5))
    largest = pieces == np.bincount(pieces[pieces > 0], minlength=2)[1:].argmax() + 1
    cover = gaussian(fill_holes(largest, largest.size), 0.6)
    return (resize(cover, shape) > 0.5).astype(np.int32)


def _zoom(typical: TypicalNucleus) -> float:
    wanted = NARROWEST if typical.diameter < ENLARGED else min(typical.diameter, WIDEST)
    return min(wanted / typical.diameter, GREATEST_ZOOM)
