"""Whether the images themselves say that the protein and the nuclear stain are swapped."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protloc.core.errors import InputError
from protloc.core.field import Image, Labels
from protloc.core.filters import dilate, gaussian
from protloc.core.labels import typical_diameter
from protloc.core.resampling import rescale
from protloc.io.fields import read_fields
from protloc.io.options import ReadOptions
from protloc.io.sheets.sheet import Sheet
from protloc.segmentation.nuclei import find_nuclei

SAMPLED_ROWS = 9
#: A nuclear protein looks like the stain, so only some fields can tell.
TELLING_SHARE = 0.2
#: The middle of a field is looked at, up to this side, and reduced to half of it.
SIDE = 1024
#: Correlations of a channel with a mask of blobs: the least for nuclei, the most for a protein
#: that is spread beyond them, and the lead over the other channel's fit to its own blobs.
COMPACT, SPREAD, LEAD = 0.8, 0.7, 0.03
#: Blobs under this share of the other channel's diameter may be nucleoli or centrosomes.
SMALLEST = 0.3


@dataclass
class _Channel:
    image: Image

    @cached_property
    def blobs(self) -> Labels:
        return find_nuclei(self.image)

    @cached_property
    def diameter(self) -> float:
        return typical_diameter(self.blobs) or 0.0

    def fit(self, image: Image) -> float:
        """How nearly the image is evenly bright in this channel's blobs, and dark elsewhere."""
        if not self.diameter:
            return 0.0
        inside = self.blobs > 0
        clear = inside | ~dilate(inside, 0.15 * self.diameter)
        values = gaussian(image, max(self.diameter / 16, 1))[clear]
        if inside[clear].all() or not np.ptp(values):
            return 0.0
        return float(np.corrcoef(values, inside[clear])[0, 1])

    def is_stain_beside(self, other: "_Channel") -> bool:
        """Whether this shows nuclei alone, and the other channel does not."""
        needed = max(other.fit(other.image) + LEAD, COMPACT)
        return (
            needed < 1
            and self.fit(self.image) > needed
            and self.fit(other.image) < SPREAD
            and self.diameter > SMALLEST * other.diameter
        )


def swap_warning(sheet: Sheet, read: ReadOptions) -> tuple[str, ...]:
    """From a few rows spread over the sheet. Silence does not prove that the roles are right."""
    pairs = list(_sampled_pairs(sheet, read))
    swapped = sum(protein.is_stain_beside(nucleus) for protein, nucleus in pairs)
    if not swapped or swapped < TELLING_SHARE * len(pairs):
        return ()
    if swapped <= sum(nucleus.is_stain_beside(protein) for protein, nucleus in pairs):
        return ()
    where = f"{swapped} of the {len(pairs)} fields" if len(pairs) > 1 else "the field"
    return (
        f"The protein and nucleus channels look swapped. In {where} checked, the protein channel "
        "shows compact blobs like nuclei, and the nucleus channel is spread beyond them. If so, "
        "every result is wrong: exchange the two in `--channels` or in the sheet, and run again.",
    )


def _sampled_pairs(sheet: Sheet, read: ReadOptions) -> Iterator[tuple[_Channel, _Channel]]:
    if "image" not in sheet.table and not {"protein_image", "nucleus_image"} <= set(sheet.table):
        return
    for number in np.unique(np.linspace(1, len(sheet.table), SAMPLED_ROWS).round().astype(int)):
        with suppress(InputError):  # The run itself reports the row.
            field = next(read_fields(sheet.row(int(number)), read))
            if not field.stain.absorbs and {"protein", "nucleus"} <= field.channels.keys():
                yield _middle(field.channels["protein"]), _middle(field.channels["nucleus"])


def _middle(image: Image) -> _Channel:
    top, left = (max(side - SIDE, 0) // 2 for side in image.shape)
    part = image[top : top + SIDE, left : left + SIDE].copy()
    return _Channel(rescale(part, min(1, SIDE / 2 / max(part.shape))))
