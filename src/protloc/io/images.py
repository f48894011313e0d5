"""Image files."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image


def read_array(path: Path) -> np.ndarray:
    if path.suffix.lower() in (".tif", ".tiff"):
        return tifffile.imread(path)
    array = np.asarray(Image.open(path))
    return np.moveaxis(array, -1, 0) if array.ndim == 3 else array


def describe_file(path: Path) -> dict:
    array = read_array(Path(path))
    sizes = dict(zip("TCYX"[-array.ndim :], array.shape, strict=True))
    return {"series": [{"sizes": sizes, "dtype": str(array.dtype)}]}
