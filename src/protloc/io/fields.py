"""From a sheet's row to its fields."""

from collections.abc import Iterator

import numpy as np
from skimage.measure import label

from protloc.core.field import ROLES, Field
from protloc.io.images import read_array
from protloc.io.options import ReadOptions
from protloc.io.sheet import Row


def read_fields(row: Row, options: ReadOptions) -> Iterator[Field]:
    channels = {}
    for role in ROLES:
        if path := row.files.get(f"{role}_image"):
            a = read_array(path).astype(np.float32)
            channels[role] = a if a.ndim == 2 else a[a[:3].sum(axis=(1, 2)).argmax()]
    masks = {}
    for column in ("mask", "nucleus_mask"):
        if path := row.files.get(column):
            a = read_array(path)
            masks[column] = (label(a > 0) if len(np.unique(a)) <= 2 else a).astype(np.int32)
    if "image" not in row.files:
        yield Field(channels, row.pixel_size_um, **masks)
        return
    a = read_array(row.files["image"]).astype(np.float32)
    a = a.reshape((1,) * (4 - a.ndim) + a.shape)
    pairs = [pair.split("=") for pair in (options.channels or "protein=1").split(",")]
    index = {
        r: {"red": 0, "green": 1, "blue": 2}[c] if c.isalpha() else int(c) - 1 for r, c in pairs
    }
    for t, frame in enumerate(a):
        yield Field({r: frame[i] for r, i in index.items()}, row.pixel_size_um, frame=t, **masks)
