"""The DAB in the nucleus, cytoplasm and membrane of each cell of a stained section."""

from dataclasses import replace

import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Labels, Mask
from protloc.core.filters import distance_inside
from protloc.core.labels import nearest_objects, object_means, object_medians, on_frame
from protloc.core.locations import MEMBRANE, NO_SIGNAL
from protloc.core.records import Records, records, with_columns
from protloc.measurement import tissue_scores as scores
from protloc.measurement.ratio import compartment_of
from protloc.measurement.tissue_membrane import measure_membranes

#: The optical density of DAB from which a nucleus or its cytoplasm counts as stained. It is a root
#: mean square, so that a few dense granules count.
STAINED = 0.1
#: Dense haematoxylin unmixes into up to this share of DAB.
PLAIN_BLUE = 1 / 3
#: The completeness from which one cell's stain is of the membrane, with and without sharp lines.
SHARP_RING, SOFT_RING = 0.5, 0.85
#: The share of a cell, or of the tissue, under pigment or a fold, from which it is flagged.
OBSCURED = 0.05
#: A nucleus of less than this share of the typical area is a speck, or a sliver of one.
TINY = 0.2
#: Bare glass has less of both stains together than this optical density.
GLASS = 0.06


def measure_tissue(clean: Field, cells: Cells, single: Cells) -> Records:
    """A record for each cell, in the order of the ids, or one for all of the tissue.

    `clean` is the field without its pigment and folds, and `single` has the cells that are scored.
    """
    table = _measure_cells(clean, single)
    tissue = cells.labels > 0
    sums = _unaccounted(clean, table)
    if cells.unit == "cell":
        # Shared out, so that they add up to the field's again.
        shares = {name: value / max(len(table), 1) for name, value in sums.items()}
        return scores.graded(with_columns(table, shares | {"grade": np.nan}))
    y, x = np.nonzero(tissue)
    missing = clean.missing
    is_obscured = missing is not None and missing.sum() > OBSCURED * (tissue | missing).sum()
    area = max(len(x), 1)
    whole = records(
        {
            "cell": [1],
            "x": x.sum() / area,
            "y": y.sum() / area,
            "area": len(x),
            "intensity": float(clean.channels["protein"][tissue].sum()) / area,
            "flags": "obscured" * bool(is_obscured),
        }
        | scores.field_sums(table)
        | sums
    )
    return scores.graded(with_columns(whole, scores.staining(whole)))[: min(len(x), 1)]


def _measure_cells(field: Field, cells: Cells) -> Records:
    dab, haematoxylin = field.channels["protein"], field.channels["nucleus"]
    ids, cells = _numbered_from_one(cells)
    labels, count = cells.labels, len(ids) + 1
    nuclei = np.zeros_like(labels) if cells.nuclei is None else cells.nuclei
    inner, outside = _compartments(nuclei, count, cells.scale)
    outer = outside & (labels > 0)

    def mean(image: np.ndarray, part: Mask) -> np.ndarray:
        owners = labels[part]
        is_present = np.bincount(owners, minlength=count) > 0
        return np.where(is_present, object_means(owners, image[part], count), np.nan)

    nucleus = mean(dab, inner)
    usual = object_medians(labels[outer], dab[outer], count)
    membranes = measure_membranes(dab, labels, nuclei, outside, usual, cells.scale)
    is_sharp = membranes.sharpness >= scores.LEAST_SHARP
    is_membrane = membranes.completeness >= np.where(is_sharp, SHARP_RING, SOFT_RING)
    is_membrane &= membranes.mean > np.maximum(nucleus, 1.5 * STAINED)
    # A nucleus that is hemmed in by others shows nothing around it.
    cytoplasm = mean(dab, outer & ~(membranes.lines & is_membrane[labels]))
    cytoplasm = np.where(np.isnan(cytoplasm), mean(dab, outer), cytoplasm)

    blue = mean(haematoxylin, inner)
    is_blue = nucleus < PLAIN_BLUE * blue
    squares = dab**2
    stained = (mean(squares, inner) >= STAINED**2) & ~is_blue
    stained |= is_membrane | (mean(squares, outer) >= STAINED**2)
    ratio = np.where(stained, scores.tissue_ratio(nucleus, cytoplasm), np.nan)
    compartment = np.select(
        [~stained, is_membrane, is_blue],
        [NO_SIGNAL, MEMBRANE, "cytoplasmic"],
        np.array([compartment_of(each) for each in ratio]),
    )

    flags = _flags(field, labels, nuclei, count, cells.scale)
    flags["no nucleus"] |= _is_gap(nucleus + blue, cytoplasm)
    usable = ~np.any([flags[name] for name in flags if name != "border"], axis=0)
    values = nucleus, cytoplasm, membranes.mean, membranes.completeness
    means = dict(zip(scores.MEANS, values, strict=True))
    inside = labels > 0
    y, x = np.nonzero(inside)
    columns = {
        "cell": np.append(0, ids),
        "x": object_means(labels[inside], x, count),
        "y": object_means(labels[inside], y, count),
        "area": np.bincount(labels[inside], minlength=count),
        "intensity": mean(dab, inside),
        "nuclear_ratio": ratio,
        "compartment": compartment,
        "flags": [";".join(name for name in flags if flags[name][i]) for i in range(count)],
    }
    sums = scores.cell_sums(means, membranes.sharpness, usable, stained, is_blue)
    return records(columns | means | sums)[1:]


def _numbered_from_one(cells: Cells) -> tuple[np.ndarray, Cells]:
    """The ids, which may be huge if they are the user's, and the cells without gaps in theirs."""
    ids = np.unique(cells.labels[cells.labels > 0])

    def renumber(labels: Labels) -> Labels:
        new = np.zeros(labels.shape, np.int32)
        new[labels > 0] = ids.searchsorted(labels[labels > 0]) + 1
        return new

    nuclei = None if cells.nuclei is None else renumber(cells.nuclei)
    return ids, replace(cells, labels=renumber(cells.labels), nuclei=nuclei)


def _compartments(nuclei: Labels, count: int, scale: float) -> tuple[Mask, Mask]:
    """The nuclei and what lies outside them, without the rim where each blurs into the other."""
    found = nuclei > 0
    inner = distance_inside(found) > max(0.08 * scale, 1)
    is_all_rim = np.bincount(nuclei[inner], minlength=count) == 0
    return inner | (found & is_all_rim[nuclei]), distance_inside(~found) > max(0.12 * scale, 1)


def _flags(
    field: Field, labels: Labels, nuclei: Labels, count: int, scale: float
) -> dict[str, np.ndarray]:
    """Whether each id from 0 has each flag."""
    areas = np.bincount(nuclei[nuclei > 0], minlength=count)
    obscured = np.zeros(count, bool)
    if field.missing is not None and count > 1:
        # What was left out is no longer in the outline, so it is sought around it.
        nearest, distance = nearest_objects(labels)
        near = distance <= 0.25 * scale
        obscured = object_means(nearest[near], field.missing[near], count) > OBSCURED
    return {
        "border": on_frame(labels),
        "tiny": (areas > 0) & (areas < TINY * np.pi / 4 * scale**2),
        "no nucleus": areas == 0,
        "obscured": obscured,
        "debris": _is_debris(field, nuclei, count, scale) & ~obscured,
    }


def _is_gap(density: np.ndarray, cytoplasm: np.ndarray) -> np.ndarray:
    """Clear spaces between brown cells that passed for nuclei. `density` is of both stains."""
    known = density[~np.isnan(density)]
    usual = np.median(known) if known.size else 0
    return (density < min(2 * GLASS, usual / 3)) & (cytoplasm > STAINED)


def _is_debris(field: Field, nuclei: Labels, count: int, scale: float) -> np.ndarray:
    """What lies alone on the glass. Nothing does in a smear or a pale section, where many would."""
    nearest, distance = nearest_objects(nuclei)
    ring = (distance > 0.25 * scale) & (distance <= scale)
    density = field.channels["protein"][ring] + field.channels["nucleus"][ring]
    is_alone = object_means(nearest[ring], density < GLASS, count) > 0.6
    return is_alone & (is_alone.mean() < 0.1)


def _unaccounted(field: Field, table: Records) -> dict[str, float]:
    """The sums that tell whether most of the DAB lies far from every nucleus that was found."""
    dab = field.channels["protein"]
    tissue = dab > 0.3 * STAINED if field.mask is None else field.mask > 0
    dab = (dab * (dab > PLAIN_BLUE * field.channels["nucleus"]))[tissue]
    stained = table[table["compartment"] != NO_SIGNAL]
    sums = {
        "accounted": (stained["intensity"] * stained["area"]).sum(),
        "excess": np.maximum(dab - STAINED, 0).sum(),
        # Above 0 if the tissue as a whole is stained.
        "wash": (dab**2 - STAINED**2).sum(),
    }
    return {scores.SUM + name: float(value) for name, value in sums.items()}
