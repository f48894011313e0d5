"""Fitted parts as JSON plus raw arrays. Nothing is pickled, and reading runs no stored code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from protloc.core.errors import InputError
from protloc.core.files import atomic_path
from protloc.learning.base import Part
from protloc.model.parts import part_class

MANIFEST = "manifest.json"
MAX_BYTES = 4 * 2**30
MAX_MANIFEST_BYTES = 256 * 2**20
#: Booleans, integers, floats and fixed-width text: no kind that holds Python objects.
ARRAY_KINDS = "biufU"


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """`value` as JSON. Its arrays are appended to `arrays` and referred to by number."""
    match value:
        case np.ndarray() if value.dtype.kind in ARRAY_KINDS:
            arrays.append(value)
            return {"$array": len(arrays) - 1, "dtype": value.dtype.str, "shape": value.shape}
        case np.generic():
            return encode(value.item(), arrays)
        case float() if not np.isfinite(value):
            return {"$float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [encode(each, arrays) for each in value]
        case tuple():
            return {"$tuple": encode(list(value), arrays)}
        case dict() if all(isinstance(key, str) for key in value):
            items = {key: encode(each, arrays) for key, each in value.items()}
            # Class names are the user's, and could look like one of the marks used here.
            return {"$dict": items} if any(key.startswith("$") for key in items) else items
        case Part():
            return {
                "$part": value.kind,
                "parameters": encode(value.get_params(deep=False), arrays),
                "fitted": encode({k: v for k, v in vars(value).items() if _is_fitted(k)}, arrays),
            }
    raise TypeError(f"a model file cannot hold {type(value)}")


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def decode(value: Any, archive: zipfile.ZipFile) -> Any:
    """The inverse of `encode`."""
    match value:
        case {"$array": number, "dtype": dtype, "shape": shape}:
            if np.dtype(dtype).kind not in ARRAY_KINDS:
                raise ValueError(f"arrays of {dtype} are not allowed")
            return np.frombuffer(bytearray(archive.read(f"arrays/{number}")), dtype).reshape(shape)
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(decode(items, archive))
        case {"$part": kind, "parameters": parameters, "fitted": fitted}:
            part = part_class(kind, Part)(**decode(parameters, archive))
            for name, learned in decode(fitted, archive).items():
                if _is_fitted(name):
                    setattr(part, name, learned)
            return part
        case dict():
            return {key: decode(each, archive) for key, each in value.get("$dict", value).items()}
        case list():
            return [decode(each, archive) for each in value]
    return value


def write_archive(content: dict[str, Any], path: Path) -> None:
    """Write atomically. The same content gives the same bytes."""
    arrays: list[np.ndarray] = []
    manifest = json.dumps(encode(content, arrays), indent=1).encode()
    _check_size(len(manifest), sum(array.nbytes for array in arrays), path)
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            member = zipfile.ZipInfo(f"arrays/{number}")
            archive.writestr(member, array.tobytes(), zipfile.ZIP_DEFLATED, compresslevel=1)


def read_manifest(archive: zipfile.ZipFile, path: Path) -> Any:
    """The JSON to `decode`, once the sizes are known to be within the limits."""
    sizes = sum(member.file_size for member in archive.infolist())
    _check_size(archive.getinfo(MANIFEST).file_size, sizes, path)
    return json.loads(archive.read(MANIFEST))


def _check_size(manifest_bytes: int, array_bytes: int, path: Path) -> None:
    if manifest_bytes > MAX_MANIFEST_BYTES or array_bytes > MAX_BYTES:
        raise InputError(
            f"The model is past the limit of {MAX_BYTES // 2**30} GB, "
            f"or {MAX_MANIFEST_BYTES // 2**20} MB for its manifest",
            "Train on fewer cells or features.",
            path,
        )
