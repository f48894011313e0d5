"""The steps that take a field of each stain from pixels to measurements."""

from collections.abc import Callable
from dataclasses import dataclass

from protloc.core.cells import Cells, Unit
from protloc.core.field import Field
from protloc.core.records import Records
from protloc.core.stains import FLUORESCENCE, IHC
from protloc.measurement.background import remove_background
from protloc.measurement.cells import measure_cells
from protloc.pipeline import tissue
from protloc.segmentation.cells import find_cells


@dataclass(frozen=True)
class Steps:
    find_cells: Callable[[Field, Unit | None], Cells]
    remove_background: Callable[[Field, Cells], Field]
    #: Takes the field as it was read, and without its background.
    measure: Callable[[Field, Field, Cells], Records]


STEPS = {
    FLUORESCENCE: Steps(find_cells, remove_background, measure_cells),
    # Optical densities are relative to the bare glass already.
    IHC: Steps(tissue.find_cells, tissue.remove_artefacts, tissue.measure),
}
