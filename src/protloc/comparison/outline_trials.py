"""Trials for the differences that change cells' outlines: crowding, the DNA stain and a shift."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from protloc.comparison.degradation import Sample, Trial, differs
from protloc.core.field import Field, Labels
from protloc.core.filters import gaussian, noise_level
from protloc.core.labels import nearest_objects
from protloc.measurement.patches import share
from protloc.measurement.ratio import compartment_means
from protloc.pipeline.segmented import Segmented

#: Cells whose third nearest neighbour is farther, in nuclear diameters, hardly shape each other.
APART = 5
#: The ring of cytoplasm that even crowded cells have, in nuclear diameters.
RING = 0.3


def outline_trials(one: Sample, other: Sample, is_crowded: bool) -> Iterator[Trial]:
    """Both sides cut down to what they have alike, and one with its nuclei a little off."""
    if any(each.cells.nuclei is None for each, _ in (*one, *other)):
        return
    stains = _stain_quality(one), _stain_quality(other)
    stain_differs = any(differs(stains[0][name], stains[1][name], 0.05) for name in stains[0])
    shifts = [np.mean([each.cells.shift for each, _ in side], axis=0) for side in (one, other)]
    is_shifted = np.hypot(*np.subtract(*shifts)) >= 0.5
    if stain_differs or is_crowded:
        yield [(one, _plain), (other, _plain)]
    if stain_differs or is_shifted:
        yield [(one, _misplaced)]


def crowding_differs(one: Sample, other: Sample) -> bool:
    return differs(_spacing(one), _spacing(other), np.log(1.1))


def _spacing(sample: Sample) -> pd.Series:
    """The log of each cell's distance to its third nearest neighbour."""
    distances = []
    for each, _ in sample:
        places = each.table[["x", "y"]].to_numpy() / each.cells.scale
        distances.append(KDTree(places).query(places, [4])[0][:, 0].clip(0.1, APART))
    return pd.Series(np.log(np.concatenate(distances)))


def _stain_quality(sample: Sample) -> pd.DataFrame:
    """For each nucleus, the stain around it and the noise, as shares of the stain in it."""
    rows = [np.empty((0, 2))]
    for each, _ in sample:
        if "nucleus" in each.field.channels:
            inside, _, around = compartment_means(each.cells, each.clean.channels["nucleus"])
            noise = noise_level(each.field.channels["nucleus"])
            rows.append(np.column_stack([share(around, inside), share(noise, inside)]))
    return pd.DataFrame(np.concatenate(rows), columns=["around", "noise"]).dropna()


def _with_outlines(segmented: Segmented, cells: Labels, nuclei: Labels) -> Field:
    return replace(segmented.field, mask=cells, nucleus_mask=nuclei)


def _plain(segmented: Segmented) -> Field:
    """Each cell as its nucleus with a ring, and the outline of the nucleus for a DNA stain."""
    cells = segmented.cells
    assert cells.nuclei is not None
    near = nearest_objects(cells.nuclei)[1] <= RING * cells.scale
    field = replace(_with_outlines(segmented, cells.labels * near, cells.nuclei), isolated=True)
    if "nucleus" not in field.channels:
        return field
    stain = gaussian(cells.nuclei > 0, cells.scale / 25)
    return replace(field, channels={**field.channels, "nucleus": stain})


def _misplaced(segmented: Segmented) -> Field:
    """With nuclei that reach a little farther on one side."""
    cells = segmented.cells
    assert cells.nuclei is not None
    step = max(round(0.04 * cells.scale), 1)
    moved = np.roll(cells.nuclei, (step, step), (0, 1))
    nuclei = np.where((cells.nuclei == 0) & (moved == cells.labels), moved, cells.nuclei)
    return _with_outlines(segmented, cells.labels, nuclei)
