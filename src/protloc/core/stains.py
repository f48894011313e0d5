"""The kinds of staining, and what follows from each. `pipeline.stains` has their steps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stain:
    #: As model files have it, and as messages do.
    name: str
    title: str
    #: Dyes that absorb light: the channels are optical densities, unmixed from one colour image.
    absorbs: bool
    #: A section: it always shows nuclei, and is measured as a whole unless cells are asked for.
    is_tissue: bool


FLUORESCENCE = Stain("fluorescence", "fluorescence", absorbs=False, is_tissue=False)
#: `protein` is DAB and `nucleus` haematoxylin.
IHC = Stain("ihc", "immunohistochemistry", absorbs=True, is_tissue=True)
STAINS = {stain.name: stain for stain in (FLUORESCENCE, IHC)}
