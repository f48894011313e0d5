"""Giving nuclei the ids of the cells that hold them."""

import numpy as np

from protloc.core.field import Labels
from protloc.core.labels import boxes


def pair_nuclei(cells: Labels, nuclei: Labels) -> Labels:
    """Each nucleus, cut to the cell that it overlaps most and numbered like it.

    A cell may hold several. A nucleus that lies mostly outside all cells is left out. A cell with
    none of its own takes its part of one that it shares, if that is a quarter or more: those are
    two nuclei outlined as one.
    """
    paired = np.zeros_like(cells)
    served, shared = set(), []
    for i, box in boxes(nuclei):
        nucleus = nuclei[box] == i
        ids, counts = np.unique(cells[box][nucleus], return_counts=True)
        shares = counts * (ids > 0) / counts.sum()
        if shares.sum() >= 0.5:
            owner = ids[np.argmax(shares)]
            paired[box][nucleus & (cells[box] == owner)] = owner
            served.add(owner)
        shared += [(cell, i, box) for cell in ids[shares >= 0.25]]
    for cell, i, box in shared:
        if cell not in served:
            paired[box][(nuclei[box] == i) & (cells[box] == cell)] = cell
    return paired


def name_after_nuclei(cells: Labels, nuclei: Labels) -> Labels | None:
    """Cells that were found without the nuclei, each with the id of the one that it holds.

    None unless nine nuclei in ten have a cell to themselves: the outlines are then not of cells.
    Cells with no nucleus are left out, and a nucleus with no cell is its own.
    """
    holders = {i: np.bincount(cells[box][nuclei[box] == i]).argmax() for i, box in boxes(nuclei)}
    held = np.bincount(np.fromiter(holders.values(), int), minlength=cells.max() + 1)
    alone = {i: cell for i, cell in holders.items() if cell and held[cell] == 1}
    if not alone or len(alone) < 0.9 * len(holders):
        return None
    names = np.zeros(len(held), np.int32)
    names[list(alone.values())] = list(alone)
    return np.where(nuclei > 0, nuclei, names[cells])
