"""The steps for stained tissue, which share one search for its nuclei, pigment and folds."""

import numpy as np

from protloc.core.caching import code_digest, digest
from protloc.core.cells import Cells, Unit
from protloc.core.field import Field
from protloc.core.records import Records
from protloc.measurement.tissue import measure_tissue
from protloc.pipeline.cache import Arrays, load_or_compute
from protloc.segmentation.tissue import (
    TissueMap,
    find_tissue,
    map_tissue,
    single_cells,
    without_artefacts,
)


def find_cells(field: Field, unit: Unit | None) -> Cells:
    return find_tissue(field, _tissue_map(field), unit)


def remove_artefacts(field: Field, cells: Cells) -> Field:
    return without_artefacts(field, _tissue_map(field).artefacts)


def measure(field: Field, clean: Field, cells: Cells) -> Records:
    if cells.unit == "cell":
        return measure_tissue(clean, cells, cells)
    return measure_tissue(clean, cells, single_cells(field, _tissue_map(field), clean.missing))


def _tissue_map(field: Field) -> TissueMap:
    def compute() -> Arrays:
        nuclei, scale, artefacts = map_tissue(field)
        narrow = nuclei.astype(np.min_scalar_type(nuclei.max()))
        return {"nuclei": narrow, "scale": np.array(scale), "artefacts": artefacts}

    stains = field.channels["protein"], field.channels["nucleus"]
    key = digest("tissue", *stains, *(field.hues or ()), field.nucleus_mask, code_digest())
    found = load_or_compute(key, compute, kind="tissue")
    return TissueMap(found["nuclei"].astype(np.int32), found["scale"].item(), found["artefacts"])
