"""Where in each cell of a patch the protein lies, and with which stains."""

from protloc.core.cells import Cells
from protloc.core.field import Field
from protloc.measurement.chromatin import chromatin
from protloc.measurement.colocalisation import Signal, colocalisation
from protloc.measurement.dispersion import dispersion
from protloc.measurement.edge import edge_means
from protloc.measurement.patches import Columns, Patch
from protloc.measurement.puncta import patch_puncta, puncta_columns


def measure_patterns(field: Field, clean: Field, cells: Cells, patch: Patch) -> Columns:
    """Those that the channels give."""
    coarse = patch.reduced
    others = {
        name: Signal(patch, patch.cut(image), patch.cut(clean.markers[name]))
        for name, image in field.markers.items()
    }
    columns = {f"{name}_mean": each.total / patch.areas for name, each in others.items()}
    if cells.nuclei is not None:
        columns["nucleus_area"] = patch.sum(patch.nuclear)
    if "nucleus" in field.channels:
        others["nucleus"] = Signal(
            patch, *(patch.cut(x.channels["nucleus"]) for x in (field, clean))
        )
        if cells.unit == "cell":
            dna = coarse.cut(clean.channels["nucleus"])
            columns["dna_brightness"], columns["dna_total"] = chromatin(coarse, dna)
    if "protein" not in field.channels:
        return columns
    protein = Signal(patch, *(patch.cut(each.channels["protein"]) for each in (field, clean)))
    columns["light"] = protein.total
    columns |= puncta_columns(patch, patch_puncta(patch, protein.smooth, protein.raw))
    for name, other in others.items():
        found = colocalisation(protein, other, is_dna=name == "nucleus")
        columns |= {f"{kind}_{name}": values for kind, values in found.items()}
    small = coarse.cut(clean.channels["protein"])
    columns["dispersion"] = dispersion(coarse, small, field, cells)
    if cells.unit == "cell":
        columns["edge"], columns["within_edge"] = edge_means(coarse, small)
    return columns
