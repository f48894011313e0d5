"""Cells as the GeoJSON that QuPath 0.4 and later imports."""

import json
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from protloc.core.field import Mask
from protloc.core.files import atomic_path

Json = dict[str, Any]


def outline(mask: Mask, left: int = 0, top: int = 0) -> Json:
    """A valid polygon, or several, along the pixels' edges, for a mask that lies at `left`, `top`.

    Pieces and holes are both joined by sides only. Then no ring touches itself, which GIS
    libraries forbid; different rings may meet at a corner.
    """
    pieces = ndimage.label(mask)[0]
    polygons = []
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        gaps = ndimage.label(np.pad(pieces[box] != number, 1, constant_values=True))[0]
        x, y = left + box[1].start - 1, top + box[0].start - 1
        # Gap 1 is the surroundings.
        holes = [
            _ring(gaps[hole] == gap, x + hole[1].start, y + hole[0].start)
            for gap, hole in enumerate(ndimage.find_objects(gaps)[1:], 2)
        ]
        polygons.append([_ring(gaps != 1, x, y)[::-1], *holes])
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}


def _ring(solid: Mask, left: int, top: int) -> list[list[int]]:
    # OpenCV runs through pixel centres. At twice the size, each pixel stands for one corner.
    doubled = solid.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    path = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0][:, 0]
    corners = (path + 1) // 2 + (left, top)
    ring = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)].tolist()
    return [*ring, ring[0]]


def cell_object(
    cell: Json,
    nucleus: Json | None,
    frame: int,
    call: str,
    colour: Sequence[int],
    facts: Mapping[str, Any],
) -> Json:
    """A cell at a time point from 0. Numbers among `facts` are measurements, and text metadata."""
    plane = {"plane": {"c": -1, "z": 0, "t": frame}} if frame else {}
    texts = {name: fact for name, fact in facts.items() if isinstance(fact, str)}
    numbers = {name: float(fact) for name, fact in facts.items() if name not in texts}
    properties = {
        "objectType": "cell",
        **({"classification": {"name": call, "color": list(colour)}} if call else {}),
        "measurements": {name: number for name, number in numbers.items() if isfinite(number)},
        "metadata": {name: text for name, text in texts.items() if text},
    }
    return {
        "type": "Feature",
        "geometry": cell | plane,
        **({"nucleusGeometry": nucleus | plane} if nucleus else {}),
        "properties": properties,
    }


def write_geojson(objects: Iterable[Json], path: Path) -> None:
    """Write atomically, one object at a time."""
    with atomic_path(path, durable=False) as partial, partial.open("w", encoding="ascii") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, each in enumerate(objects):
            file.write(f"{',' if number else ''}\n{json.dumps(each, separators=(',', ':'))}")
        file.write("\n]}\n")
