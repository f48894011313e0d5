"""Simulated experiments on disk, in which a protein moves or only changes its brightness."""

import numpy as np
import pandas as pd
import tifffile

from protloc.io.simulation import simulate_field

CHANNELS = "protein=1,nucleus=2"


def draw(seed, before="Cytosol", after="Nucleoplasm", moved=0.0, light=1.0, grid=2, radius=16):
    """Protein and nucleus. A share `moved` of the signal is in `after`; `light` scales photons."""
    # One seed gives both patterns the same first cell only, so each cell is drawn on its own.
    rng = np.random.default_rng(seed)
    tiles = []
    for number in rng.integers(2**32, size=grid * grid):
        one, other = (
            simulate_field(name, np.random.default_rng(number), grid=1, radius=radius)
            for name in (before, after)
        )
        photons = ((1 - moved) * one.protein + moved * other.protein - 100) // 8
        counts = rng.binomial(photons.astype(int), light) + rng.normal(0, 1, photons.shape)
        tiles.append([100 + 8 * counts, one.nucleus])
    tiles = np.reshape(tiles, (grid, grid, 2, *one.nucleus.shape))
    return np.block([list(row) for row in tiles]).round().astype(np.uint16)


def write_experiment(folder, rows, seed=0, **drawing):
    """A sheet with an image for each row. A row's `draw` holds arguments of `draw`, or a list of
    them for a time-lapse."""
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    for number, row in enumerate(rows):
        record = {"image": f"{number}.tif", **row}
        how = record.pop("draw", {})
        if isinstance(how, list):
            frames = np.stack([draw([seed, number], **drawing | each) for each in how])
            metadata = {"axes": "TCYX", "finterval": 120}
            tifffile.imwrite(folder / record["image"], frames, imagej=True, metadata=metadata)
        else:
            image = draw([seed, number], **drawing | how)
            tifffile.imwrite(folder / record["image"], image, imagej=True, metadata={"axes": "CYX"})
        records.append(record)
    pd.DataFrame(records).to_csv(folder / "sheet.csv", index=False)
    return folder / "sheet.csv"


def wells(protein, condition, count=3, draw=None, **columns):
    return [
        {"protein": protein, "condition": condition, "replicate": f"{condition} {number}"}
        | {"draw": draw or {}, **columns}
        for number in range(count)
    ]
