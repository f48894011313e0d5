"""Whether the images say that protein and nuclear stain are swapped, or that one bleeds through."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protloc.core.cells import Cells
from protloc.core.crops import crop_cells
from protloc.core.errors import InputError
from protloc.core.field import Field, Image, Labels
from protloc.core.filters import dilate, gaussian, noise_level, quantile
from protloc.core.labels import nearest_objects, object_means, typical_diameter
from protloc.core.resampling import rescale
from protloc.core.tiles import busiest_box
from protloc.io.fields import read_fields
from protloc.io.options import ReadOptions
from protloc.io.sheets.columns import PROTEIN_CHANNEL
from protloc.io.sheets.sheet import Sheet
from protloc.measurement.bleed_through import bleed_through
from protloc.segmentation.hot_pixels import remove_hot_pixels
from protloc.segmentation.nuclear_images import DnaImage
from protloc.segmentation.nuclei import find_nuclei
from protloc.segmentation.nucleus_size import estimate_nucleus

SAMPLED_ROWS = 9
#: A nuclear protein looks like the stain, so only some fields can show a swap.
TELLING_SHARE = 0.2
#: The middle of a field is looked at, up to this side, and reduced to half of it.
SIDE = 1024
#: Of small nuclei, fewer pixels show enough: so many diameters, and at least so many pixels.
DIAMETERS, LEAST_SIDE = 16, 256
#: The light around a blob as a share of that in it: the most for a nuclear stain, and the least
#: for a protein that is spread around the nuclei.
COMPACT, SPREAD = 0.2, 0.5
#: Blobs under this share of the other channel's diameter may be nucleoli or centrosomes.
SMALLEST = 0.35
CLEAN = 0.9
#: Bleed-through is suspected where it would be most of the nuclear signal, and copies its texture.
BLEED_SHARE, BLEED_CORRELATION = 0.7, 0.9


@dataclass
class _Channel:
    image: Image

    @cached_property
    def blobs(self) -> Labels:
        return find_nuclei(self.image)

    @cached_property
    def diameter(self) -> float:
        return typical_diameter(self.blobs) or 0.0

    @cached_property
    def light(self) -> Image:
        return self.image - quantile(gaussian(self.image, 2), 0.02)

    def levels(self, other: "_Channel") -> tuple[np.ndarray, np.ndarray]:
        """A channel's light in each of this one's blobs, and in a ring around it."""
        nearest, distance = nearest_objects(self.blobs)
        ring = (distance > max(0.15 * self.diameter, 1.5)) & (distance < 0.4 * self.diameter + 1)
        count = self.blobs.max() + 1
        inside = object_means(self.blobs, other.light, count, self.blobs > 0)
        return inside[1:], object_means(nearest, other.light, count, ring)[1:]

    @cached_property
    def is_compact(self) -> bool:
        """Whether it shows nuclei and little else."""
        if not self.diameter:
            return False
        inside, around = self.levels(self)
        return bool(np.median(around - COMPACT * inside) < 0)

    def is_stain_beside(self, other: "_Channel") -> bool:
        """Whether this shows nuclei alone, and the other channel the cytoplasm around them."""
        if not self.is_compact or self._is_part_of(other):
            return False
        inside, around = self.levels(other)
        # Beside dirt, or around whole cells, the other channel has next to nothing.
        least = max(noise_level(other.image) / 2, 0.03 * quantile(other.light, 0.99))
        is_spread = (around > SPREAD * inside) & (around > least)
        return bool(is_spread.mean() > 0.5)

    def _is_part_of(self, other: "_Channel") -> bool:
        """Nucleoli are compact too, but lie in larger blobs that are as clean."""
        return self.diameter < SMALLEST * other.diameter and other.fit > min(self.fit, CLEAN)

    @cached_property
    def fit(self) -> float:
        """How nearly it is evenly bright in its blobs and dark elsewhere, as a correlation."""
        inside = self.blobs > 0
        clear = inside | ~dilate(inside, 0.15 * self.diameter)
        values = gaussian(self.image, max(self.diameter / 16, 1))[clear]
        if inside[clear].all() or not np.ptp(values):
            return 0.0
        return float(np.corrcoef(values, inside[clear])[0, 1])


def channel_warnings(sheet: Sheet, read: ReadOptions) -> tuple[str, ...]:
    """From a few rows spread over the sheet. Silence does not prove that the roles are right."""
    if not {"image", "nucleus_image"} & set(sheet.table):
        return ()
    channels = sheet.texts(PROTEIN_CHANNEL).to_numpy()
    return tuple(
        f"{name}: {warning}" if name else warning
        for name in dict.fromkeys(channels)
        for warning in _warnings(
            list(_sampled_pairs(sheet, np.flatnonzero(channels == name) + 1, read))
        )
    )


def _warnings(pairs: list[tuple[_Channel, _Channel]]) -> tuple[str, ...]:
    swapped = sum(protein.is_stain_beside(nucleus) for protein, nucleus in pairs)
    if (
        swapped
        and swapped >= TELLING_SHARE * len(pairs)
        and swapped > sum(nucleus.is_stain_beside(protein) for protein, nucleus in pairs)
    ):
        return (
            f"The protein and nucleus channels look swapped. In {_fields(swapped, pairs)} checked, "
            "the protein channel shows compact blobs like nuclei, and the nucleus channel is "
            "spread around them. If so, every result is wrong: exchange the two in `--channels` or "
            "in the sheet, and run again.",
        )
    bleeding = sum(_bleeds(*pair) for pair in pairs)
    if 2 * bleeding > len(pairs):
        return (
            f"Bleed-through from the DNA channel could explain the nuclear signal. In "
            f"{_fields(bleeding, pairs)} checked, the protein channel copies the DNA stain's "
            "texture. A protein on the chromatin does too: cells with the DNA stain alone would "
            "settle it.",
        )
    return ()


def _fields(count: int, pairs: list) -> str:
    return f"{count} of the {len(pairs)} fields" if len(pairs) > 1 else "the field"


def _bleeds(protein: _Channel, nucleus: _Channel) -> bool:
    if not nucleus.diameter:
        return False
    field = Field({"protein": protein.light, "nucleus": nucleus.light})
    crops = crop_cells(field, Cells(nucleus.blobs, nucleus.blobs, "cell", nucleus.diameter))
    found = bleed_through(crops[:: len(crops) // 40 + 1])
    return found.share > BLEED_SHARE and found.correlation > BLEED_CORRELATION


def _sampled_pairs(
    sheet: Sheet, rows: np.ndarray, read: ReadOptions
) -> Iterator[tuple[_Channel, _Channel]]:
    for number in np.unique(rows[np.linspace(1, len(rows), SAMPLED_ROWS).round().astype(int) - 1]):
        with suppress(InputError):  # The run itself reports the row.
            field = next(read_fields(sheet.row(int(number)), read))
            if not field.stain.absorbs and {"protein", "nucleus"} <= field.channels.keys():
                yield _busiest_parts(field.channels["protein"], field.channels["nucleus"])
            if field.is_large:  # Reading another takes long, and as much memory again.
                return


def _busiest_parts(protein: Image, nucleus: Image) -> tuple[_Channel, _Channel]:
    top, left = (max(side - SIDE, 0) // 2 for side in protein.shape)
    middle = np.s_[top : top + SIDE, left : left + SIDE]
    protein, nucleus = (remove_hot_pixels(image[middle]) for image in (protein, nucleus))
    if max(nucleus.shape) > 1.5 * LEAST_SIDE and (typical := estimate_nucleus(DnaImage(nucleus))):
        box = busiest_box(nucleus, max(round(DIAMETERS * typical.diameter), LEAST_SIDE))
        protein, nucleus = protein[box], nucleus[box]
    zoom = min(1, SIDE / 2 / max(protein.shape))
    return _Channel(rescale(protein, zoom)), _Channel(rescale(nucleus, zoom))
