"""`protloc inspect`: what an image or model file holds."""

from pathlib import Path
from typing import Any

from protloc.io.formats.files import describe_file
from protloc.model.file import is_model_file, load_model


def inspect(file: Path | str) -> dict[str, Any]:
    """An image file's `series`, or a model file's `model`."""
    path = Path(file)
    return {"model": load_model(path).summary()} if is_model_file(path) else describe_file(path)
