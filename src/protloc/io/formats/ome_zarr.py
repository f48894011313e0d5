"""OME-Zarr 0.1 to 0.5: single images, plates and converted multi-series files."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from protloc.io.formats.stack import (
    Channel,
    Index,
    Stack,
    colour_name,
    regular_times,
    to_micrometres,
)


def is_zarr(folder: Path) -> bool:
    return (folder / "zarr.json").is_file() or (folder / ".zgroup").is_file()


def list_images(folder: Path) -> list[tuple[Path, str]]:
    """Each image's folder, with its well if it is on a plate."""
    attributes = _attributes(folder)
    if "multiscales" in attributes:
        return [(folder, "")]
    if "well" in attributes:
        well = folder.parent.name + folder.name
        return [(folder / image["path"], well) for image in attributes["well"]["images"]]
    if "plate" in attributes:
        wells = (folder / well["path"] for well in attributes["plate"]["wells"])
        return [image for well in wells for image in list_images(well)]
    numbered = itertools.takewhile(is_zarr, (folder / str(n) for n in itertools.count()))
    return [(each, "") for each in numbered if "multiscales" in _attributes(each)]


@contextmanager
def open_zarr(path: Path) -> Iterator[list[Stack]]:
    yield [_stack(folder, path) for folder, _ in list_images(path)]


def _attributes(folder: Path) -> dict[str, Any]:
    if (folder / "zarr.json").is_file():
        attributes = json.loads((folder / "zarr.json").read_bytes()).get("attributes", {})
        return attributes.get("ome", attributes)
    return json.loads((folder / ".zattrs").read_bytes()) if (folder / ".zattrs").is_file() else {}


def _stack(folder: Path, root: Path) -> Stack:
    import zarr

    attributes = _attributes(folder)
    pyramid = attributes["multiscales"][0]
    finest = pyramid["datasets"][0]
    array = zarr.open_array(folder / finest["path"], mode="r")
    described = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    axes = [
        {"channel": "C", "time": "T"}.get(axis.get("type", ""), axis["name"][0].upper())
        for axis in described
    ]
    sizes = dict(zip(axes, array.shape, strict=True))
    units = {axis: each.get("unit") for axis, each in zip(axes, described, strict=True)}
    scale = np.ones(len(axes))
    for level in (finest, pyramid):
        for step in level.get("coordinateTransformations", []):
            scale *= step.get("scale", 1)
    steps = dict(zip(axes, scale.tolist(), strict=True))

    def read(index: Index) -> np.ndarray:
        plane = np.asarray(
            array[tuple(slice(None) if a in "YX" else index.get(a, 0) for a in axes)]
        )
        return plane if axes.index("Y") < axes.index("X") else plane.T

    channels = [
        Channel(each.get("label"), colour=_colour(each.get("color")))
        for each in attributes.get("omero", {}).get("channels", [])
    ]
    return Stack(
        sizes,
        array.dtype,
        read,
        channels,
        to_micrometres(steps["X"], units["X"]),
        regular_times(sizes.get("T", 1), steps.get("T"), units.get("T")),
        name="/".join(folder.relative_to(root).parts),
    )


def _colour(text: str | None) -> str | None:
    return colour_name(bytes.fromhex(text.lstrip("#"))) if text else None
