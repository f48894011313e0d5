"""`protloc inspect`: what an image or model file holds."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from protloc.core.files import PathLike
from protloc.io.formats.arrays import ImageArray
from protloc.io.formats.files import describe_file
from protloc.model.file import is_model_file, load_model
from protloc.model.model import Model
from protloc.model.subcell import is_subcell


def inspect(file: PathLike | Model | np.ndarray, *, axes: str | None = None) -> dict[str, Any]:
    """Say what an image or a model holds.

    Parameters
    ----------
    file : path, Model or array
        An image file, a model or its file, or an image.
    axes : str, optional
        An array's axes, as for `locate`.

    Returns
    -------
    dict
        An image's `series`, or a model's `model`.

    Examples
    --------
    >>> import protloc
    >>> protloc.inspect("starter")["model"]["classes"][:2]
    ['Actin filaments', 'Aggresome']
    """
    if isinstance(file, Model):
        return {"model": file.summary()}
    if not isinstance(file, str | os.PathLike):
        return describe_file("array", ImageArray.of(file, axes, "array"))
    if is_subcell(str(file)):
        return {"model": load_model(file).summary()}
    path = Path(file).expanduser()
    return {"model": load_model(path).summary()} if is_model_file(path) else describe_file(path)
