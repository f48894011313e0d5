"""The measurements of each cell of a fluorescence field."""

from functools import partial
from itertools import compress

import numpy as np

from protloc.core.cells import Cells
from protloc.core.crops import crop_cell
from protloc.core.errors import InputError
from protloc.core.field import Field
from protloc.core.labels import boxes, resize_labels
from protloc.core.locations import NO_SIGNAL
from protloc.core.records import Records, records
from protloc.measurement.chromatin import DIVIDING, DYING, condensed, fate
from protloc.measurement.colocalisation import COEFFICIENTS
from protloc.measurement.columns import COLUMNS
from protloc.measurement.expression import clarity, is_speck, peak_and_noise
from protloc.measurement.flags import (
    NO_BACKGROUND,
    OVEREXPOSED,
    edge_widths,
    out_of_focus,
    pixel_columns,
    pixel_flags,
    survives_clipping,
)
from protloc.measurement.patches import DIAMETER, Columns, Patch, by_patches, share
from protloc.measurement.patterns import measure_patterns
from protloc.measurement.ratio import Compartments, compartment_of, nuclear_ratio
from protloc.measurement.section import clean_section

#: The protein's mean in the outlines of the cell and its nucleus, and in each compartment.
LEVELS = "intensity", "in_nucleus", "nucleus_mean", "cytoplasm_mean"
#: A cell whose nuclear planes show less than this share of its projection has its protein in
#: other planes, as at focal adhesions. The projection then gives its ratio.
IN_SECTION = 0.2


def measure_cells(field: Field, clean: Field, cells: Cells) -> Records:
    """A record for each cell, in the order of the ids. `clean` has its background removed."""
    if taken := field.markers.keys() & {"nucleus", "cytoplasm"}:
        raise InputError(
            f"A marker cannot be named `{min(taken)}`, since protloc has columns of that name",
            "Name it after its stain.",
        )
    has_protein = "protein" in field.channels
    top = float(field.channels["protein"].max()) if has_protein else 0.0
    found = by_patches(cells, partial(_measure_patch, field, clean, cells, top))
    x, y, area = found["x"], found["y"], found["area"]
    # The peak finds a single spot, and the mean a protein that is only at the edge.
    strength = np.fmax(found["peak"], 1.5 * found["intensity"])
    clear = np.full(len(area), np.inf)
    if len(area) and has_protein:
        zoom = min(1, DIAMETER / cells.scale)
        clear = clarity(field, clean, cells, strength, found["noise"], zoom)
    (intensity, in_nucleus, nuclear, cytoplasmic), background, is_known = _intensities(
        field, clean, cells, np.array([found[name] for name in LEVELS]), (y, x)
    )
    ratios = np.where(clear >= 1, nuclear_ratio(nuclear, cytoplasmic), np.nan)
    flags = _flags(clean, cells, found, clear)
    flags[NO_BACKGROUND] = np.isfinite(ratios) & (not is_known)
    compartments = np.where(clear >= 1, np.array(list(map(compartment_of, ratios)), str), NO_SIGNAL)
    compartments[flags["saturated"] & ~survives_clipping(compartments, found)] = ""
    raised = [";".join(compress(flags, row)) for row in np.transpose([*flags.values()]).tolist()]
    first = found["cell"], x, y, area, intensity, ratios, compartments.tolist(), raised
    table: Columns = dict(zip(COLUMNS, map(np.array, first, COLUMNS.values()), strict=True))
    pixel_area = (field.pixel_size_um or np.nan) ** 2
    amounts = {
        "nucleus_mean": nuclear,
        "cytoplasm_mean": cytoplasmic,
        "background": background,
        "total": intensity * area,
        "area_um2": area * pixel_area,
        "nucleus_area_um2": found["nucleus_area"] * pixel_area,
        **{f"{name}_mean": found[f"{name}_mean"] for name in field.markers},
    }
    in_nucleus = share(in_nucleus * found["nucleus_area"], intensity * area).clip(0, 1)
    of_protein = {"nuclear_fraction": in_nucleus} | _pattern_columns(
        found, ("nucleus", *field.markers), share(strength, clear)
    )
    of_protein = {name: np.where(clear >= 1, x, np.nan) for name, x in of_protein.items()}
    geometry = {"scale": cells.scale, "shift_x": cells.shift[1], "shift_y": cells.shift[0]}
    return records(table | amounts | of_protein | geometry)


def _pattern_columns(patterns: Columns, stains: tuple[str, ...], least: np.ndarray) -> Columns:
    """`least` is the brightness from which each cell has signal."""
    edge, within = patterns["edge"], patterns["within_edge"]
    # Around a protein that is all in the nucleus, both are noise.
    has_cytoplasm = np.maximum(edge, within) > least / 2
    coefficients = (f"{kind}_{name}" for name in stains for kind in COEFFICIENTS)
    return {
        "edge_ratio": np.where(has_cytoplasm, nuclear_ratio(edge, within), np.nan),
        "dispersion": patterns["dispersion"],
        **{
            name: patterns[name] for name in ("puncta_count", "nuclear_puncta_count", "puncta_area")
        },
        "puncta_fraction": share(patterns["puncta_light"], patterns["light"]).clip(0, 1),
        **{name: patterns[name] for name in coefficients},
    }


def _measure_patch(field: Field, clean: Field, cells: Cells, top: float, patch: Patch) -> Columns:
    coarse, (x, y) = patch.reduced, patch.centres()
    parts = Compartments(coarse)
    columns = {"x": x, "y": y, "area": patch.areas} | pixel_columns(field, patch, parts, top)
    if cells.nuclei is not None and "nucleus" in clean.channels:
        columns["edge_width"] = edge_widths(coarse, coarse.cut(clean.channels["nucleus"]))
    if "protein" in clean.channels:
        protein = coarse.cut(clean.channels["protein"])
        columns["peak"], columns["noise"] = peak_and_noise(coarse, protein)
        columns |= _levels(clean, patch, parts)
    return columns | measure_patterns(field, clean, cells, patch)


def _levels(clean: Field, patch: Patch, parts: Compartments | None = None) -> Columns:
    parts, protein = parts or Compartments(patch.reduced), clean.channels["protein"]
    whole = patch.cut(protein)
    means = patch.mean(whole), patch.mean(whole, patch.nuclear)
    return dict(zip(LEVELS, (*means, *parts.levels(parts.patch.cut(protein))), strict=True))


def _flags(clean: Field, cells: Cells, found: Columns, clear: np.ndarray) -> Columns:
    """Whether each cell has each flag."""
    ids, flags = found["cell"], pixel_flags(cells, found)
    flags |= {"dim": clear < 1.5}
    flags["blurred"] = out_of_focus(found["edge_width"], min(cells.scale, DIAMETER))
    flags["border"] |= np.isin(ids, _at_edge(clean, cells))
    for name in ("saturated", OVEREXPOSED):
        # A channel with a handful of grey levels has many pixels at its top one.
        flags[name] &= ~flags["dim"]
    flags |= {name: np.zeros(len(ids), bool) for name in ("speck", DIVIDING, DYING)}
    # In most cells, one spot would be a centrosome; in a few, it is dirt.
    stands_alone = (clear >= 1) & (2 * np.count_nonzero(clear < 1) > len(clear))
    # The frame makes a nucleus small.
    is_condensed = condensed(found["dna_brightness"], found["dna_total"]) & ~flags["border"]
    if stands_alone.any() or is_condensed.any():
        for n, (i, box) in enumerate(boxes(cells.labels)):
            if stands_alone[n]:
                crop = crop_cell(clean, cells, i, box)
                flags["speck"][n] = is_speck(crop.zoom(min(1, DIAMETER / cells.scale)))
            if is_condensed[n]:
                content = found["dna_total"][n] / np.nanmedian(found["dna_total"])
                flags[fate(clean, cells, i, box, content)][n] = True
    return flags


def _intensities(
    field: Field,
    clean: Field,
    cells: Cells,
    levels: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The `LEVELS` to report, the background that they lack, and whether that is known."""
    levels, background, is_known = _restore_unknown(clean, levels, places)
    if section := clean_section(field, cells):
        found = by_patches(cells, partial(_levels, section))
        own = np.array([found[name] for name in LEVELS])
        own, own_background, is_known = _restore_unknown(section, own, places)
        elsewhere = own[2:].max(axis=0) < IN_SECTION * levels[2:].max(axis=0)
        levels = np.where(elsewhere, levels, own)
        background = np.where(elsewhere, background, own_background)
    return levels, background, is_known


def _restore_unknown(
    clean: Field, levels: np.ndarray, places: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The darkest level of a field with no glass may be cytoplasm, so it is put back."""
    if clean.background is None:
        return levels, np.full(levels.shape[1], np.nan), True
    surface, source = clean.background.surface, clean.background.source
    y, x = (
        (place * new / old).astype(int)
        for place, new, old in zip(places, surface.shape, clean.shape, strict=True)
    )
    removed = surface[y, x].astype(float)
    if source in ("black", "unknown"):
        kept = np.maximum(removed, 0)
        return levels + kept, removed - kept, source == "black"
    return levels, removed, True


def _at_edge(clean: Field, cells: Cells) -> np.ndarray:
    """The cells that reach into a well's dark edge."""
    if clean.background is None or clean.background.edge is None or cells.unit == "image":
        return np.empty(0, int)
    edge = clean.background.edge
    return np.unique(resize_labels(cells.labels, edge.shape)[edge])
