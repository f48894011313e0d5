"""The two kinds of image that show nuclei, and how each is put to its network."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from protloc.core.field import Image
from protloc.core.filters import quantile, weighted_median
from protloc.core.labels import Box
from protloc.core.resampling import rescale
from protloc.segmentation.hot_pixels import remove_hot_pixels
from protloc.segmentation.network import Maps, predict
from protloc.segmentation.network_input import (
    dna_input,
    guess_contrast,
    subtract_floor,
    tissue_input,
)


@dataclass(frozen=True)
class TypicalNucleus:
    #: In the image's pixels.
    diameter: float
    #: Its height above the background, in the image's grey values.
    contrast: float


@dataclass(frozen=True)
class View:
    """A network's maps of an image at one zoom, and the stain above its background there."""

    maps: Maps
    relief: Image
    zoom: float

    def typical_nucleus(self) -> TypicalNucleus | None:
        cover = self.maps.cover[::2, ::2]
        inside = cover > 0.5
        if not inside.any():
            return None
        diameters = 2 ** self.maps.log_diameter[inside]
        # Nuclei are weighted by their area and by how sure the network is, so specks do not decide.
        weights = cover[inside] ** 6
        return TypicalNucleus(
            weighted_median(diameters, weights) / self.zoom,
            weighted_median(self.relief[::2, ::2][inside], weights),
        )

    def confidence(self) -> float:
        """The mean cover of what the network takes for nuclei."""
        found = self.maps.cover[self.maps.cover > 0.5]
        return float(found.mean()) if found.size else 0.0

    def stands_out(self) -> bool:
        """Whether what the network takes for nuclei, however unsure, is clearly bright."""
        inside, outside = self.maps.cover > 0.5, self.maps.cover < 0.2
        if not inside.any() or not outside.any():
            return False
        low, middle = quantile(self.relief[outside], 0.16, 0.5)
        height = quantile(self.relief[inside], 0.5) - middle
        return bool(height > 8 * (middle - low) and inside.mean() > 0.03)


class NuclearImage(Protocol):
    #: An object is no nucleus unless its mean cover is higher than this.
    least_cover: ClassVar[float]
    #: The image is empty unless the mean cover of its nuclei is higher than this.
    least_confidence: ClassVar[float]

    @property
    def stain(self) -> Image: ...

    def crop(self, box: Box) -> "NuclearImage": ...

    def clean(self) -> "NuclearImage":
        """Without the camera's faults. This may copy the image, so crop it first."""

    def view(self, zoom: float, contrast: float | None = None) -> View: ...


@dataclass(frozen=True)
class DnaImage:
    least_cover: ClassVar[float] = 0.65
    # The contrast is stretched, so in an empty field the network is left guessing at noise.
    least_confidence: ClassVar[float] = 0.75

    stain: Image

    def crop(self, box: Box) -> "DnaImage":
        return DnaImage(self.stain[box])

    def clean(self) -> "DnaImage":
        return DnaImage(remove_hot_pixels(self.stain))

    def view(self, zoom: float, contrast: float | None = None) -> View:
        relief = subtract_floor(rescale(self.stain, zoom))
        planes = dna_input(relief, contrast or guess_contrast(relief))
        return View(predict("dna", planes), relief, zoom)


@dataclass(frozen=True)
class TissueImage:
    # Higher, since knots of DAB on a membrane look much like brown nuclei.
    least_cover: ClassVar[float] = 0.76
    least_confidence: ClassVar[float] = 0.0

    #: Haematoxylin.
    stain: Image
    dab: Image

    def crop(self, box: Box) -> "TissueImage":
        return TissueImage(self.stain[box], self.dab[box])

    def clean(self) -> "TissueImage":
        return self

    def view(self, zoom: float, contrast: float | None = None) -> View:
        planes = tissue_input(rescale(self.stain, zoom), rescale(self.dab, zoom))
        # Optical densities are on a fixed scale, so every nucleus is given the same contrast.
        return View(predict("tissue", planes), np.ones_like(planes[0]), zoom)
