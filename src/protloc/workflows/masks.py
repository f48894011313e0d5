"""Label images in a result folder."""

from pathlib import Path

import numpy as np
import tifffile

from protloc.core.cells import Cells
from protloc.core.field import Labels
from protloc.core.files import atomic_path


def write_masks(folder: Path, row: int, found: list[Cells]) -> dict[str, str]:
    """Write a row's label TIFFs, a page for each field, and give their names for `images.csv`."""
    names = {}
    for kind, pages in (
        ("nucleus", [cells.nuclei for cells in found if cells.nuclei is not None]),
        ("cell", [cells.labels for cells in found]),
    ):
        if pages:
            names[f"{kind}_mask_file"] = name = f"masks/row{row:05d}_{kind}.tif"
            _write_pages(folder / name, pages)
    return names


def _write_pages(path: Path, pages: list[Labels]) -> None:
    dtype = np.uint16 if max(page.max() for page in pages) < 2**16 else np.uint32
    with atomic_path(path, durable=False) as partial, tifffile.TiffWriter(partial) as writer:
        for page in pages:
            writer.write(
                page.astype(dtype), compression="zlib", compressionargs={"level": 1}, metadata=None
            )
