"""Fields and cells as thumbnails, with their outlines."""

import base64
from collections.abc import Mapping

import cv2
import numpy as np

from protloc.core.cells import Cells
from protloc.core.field import Field, Image, Labels, Role
from protloc.core.filters import quantile
from protloc.core.labels import outlines
from protloc.core.resampling import rescale, rescale_shape

FIELD_SIDE = 720
CELL_SIDE = 168
CHANNEL_SIDE = 300
#: How much of each channel goes into red, green and blue.
FLUORESCENCE_COLOURS: dict[Role, tuple[float, float, float]] = {
    "protein": (0.15, 1.0, 0.15),
    "nucleus": (0.1, 0.2, 0.9),
    "body": (0.3, 0.0, 0.0),
    "brightfield": (0.55, 0.55, 0.55),
}
#: How much red, green and blue light DAB and haematoxylin take away.
ABSORBANCE: dict[Role, tuple[float, float, float]] = {
    "protein": (0.27, 0.57, 0.78),
    "nucleus": (0.65, 0.70, 0.29),
}
CELL_OUTLINE, NUCLEUS_OUTLINE, PUNCTUM_OUTLINE = "#e6b800", "#4f8dff", "#ff4fd8"


def jpeg(image: np.ndarray, quality: int = 85) -> bytes:
    """An RGB image, with full colour resolution so that thin outlines keep their colour."""
    options = [
        cv2.IMWRITE_JPEG_QUALITY,
        quality,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    ]
    return cv2.imencode(".jpg", image[..., ::-1], options)[1].tobytes()


def jpeg_within(image: np.ndarray, most_bytes: float) -> bytes:
    """At the usual quality if that fits, or else coarser, and then smaller."""
    content, zoom = jpeg(image), 1.0
    options = [cv2.IMWRITE_JPEG_QUALITY, 55, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    while len(content) > most_bytes and zoom * min(image.shape[:2]) > 16:
        small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        content = cv2.imencode(".jpg", small[..., ::-1], options)[1].tobytes()
        zoom *= min(max(0.95 * (most_bytes / len(content)) ** 0.6, 0.5), 0.9)
    return content


def data_uri(content: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def display_range(image: Image) -> tuple[float, float]:
    """The values shown as black and white, such that a few hot pixels do not darken the rest."""
    low, high = quantile(image, 0.01, 0.998)
    return low, high if high > low else max(float(image.max()), low + 1e-9)


def _stretch(image: Image, low: float, high: float) -> Image:
    return np.clip((image - low) / max(high - low, 1e-30), 0, 1) ** 0.8


def render_stains(channels: Mapping[Role, Image]) -> np.ndarray:
    density = np.sum(
        [channels[role][..., None] * colour for role, colour in ABSORBANCE.items()], axis=0
    )
    return (255 * 10 ** -np.maximum(density, 0)).astype(np.uint8)


def _render_fluorescence(channels: Mapping[Role, Image], white: float) -> np.ndarray:
    tints = FLUORESCENCE_COLOURS if len(channels) > 1 else dict.fromkeys(channels, (1.0, 1.0, 1.0))
    shown = [role for role in channels if role in tints]
    ranges = {role: display_range(channels[role]) for role in shown}
    if "protein" in ranges:
        ranges["protein"] = ranges["protein"][0], max(ranges["protein"][1], white)
    planes = np.array([_stretch(channels[role], *ranges[role]) for role in shown])
    light = np.tensordot(planes, np.array([tints[role] for role in shown], np.float32), (0, 0))
    return cv2.convertScaleAbs(light, alpha=255)


def _edges(labels: Labels) -> np.ndarray:
    """The pixels of each object that lie on its border."""
    return (labels > 0) & outlines(labels)


def _draw(
    canvas: np.ndarray, where: np.ndarray, colour: np.ndarray | tuple, opacity: float
) -> None:
    y, x = np.divmod(np.flatnonzero(where), where.shape[1])
    canvas[y, x] = (1 - opacity) * canvas[y, x] + opacity * np.asarray(colour)


def _resize_to(image: Image, side: int) -> Image:
    return rescale(image, side / max(image.shape))


def _labels_to(labels: np.ndarray, side: int) -> np.ndarray:
    size = rescale_shape(labels.shape, side / max(labels.shape))[::-1]
    labels = labels.astype(np.int32) if labels.dtype == bool else labels
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


def render_channel(image: Image) -> np.ndarray:
    """One channel in grey."""
    small = _resize_to(image, CHANNEL_SIDE)
    grey = (255 * _stretch(small, *display_range(small))).astype(np.uint8)
    return np.repeat(grey[..., None], 3, axis=2)


def render_field(
    field: Field,
    cells: Cells,
    colours: Mapping[int, str],
    white: float = -np.inf,
    side: int = FIELD_SIDE,
) -> np.ndarray:
    """All channels in colour, with each cell outlined in the colour given for its id.

    No protein value under `white` is shown at full brightness.
    """
    labels, reduced = _labels_to(cells.labels, side), min(side, max(field.shape))
    channels = {role: _resize_to(image, reduced) for role, image in field.channels.items()}
    canvas = (
        render_stains(channels) if field.stain.absorbs else _render_fluorescence(channels, white)
    )
    canvas = cv2.resize(canvas, labels.shape[::-1])
    if cells.nuclei is not None:
        contrast = (200, 0, 60) if field.stain.absorbs else (255, 255, 255)
        _draw(canvas, _edges(_labels_to(cells.nuclei, side)), contrast, 0.45)
    edges = _edges(labels)
    if 2 * side > FIELD_SIDE:
        edges |= _edges(np.where(edges, 0, labels))
    ids, which = np.unique(labels[edges], return_inverse=True)
    if len(ids):
        _draw(canvas, edges, np.array([rgb(colours.get(i, CELL_OUTLINE)) for i in ids])[which], 0.9)
    return canvas


def _cell_box(cells: Cells, cell: int) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect((cells.labels == cell).view(np.uint8))
    half = round(0.55 * max(width, height)) + 2
    x, y = x + width // 2, y + height // 2
    return np.s_[max(y - half, 0) : y + half, max(x - half, 0) : x + half]


def render_cell(
    field: Field, cells: Cells, cell: int, white: float = -np.inf, side: int = CELL_SIDE
) -> np.ndarray:
    """One cell's protein in grey, with the outlines of the cell and its nucleus."""
    box = _cell_box(cells, cell)
    channels = {role: _resize_to(image[box], side) for role, image in field.channels.items()}
    if field.stain.absorbs:
        return render_stains(channels)
    role = "protein" if "protein" in channels else next(iter(channels))
    mask = _labels_to(cells.labels[box] == cell, side)
    low, high = display_range(field.channels[role])
    own = np.percentile(channels[role][mask > 0], 99.7) if mask.any() else high
    # A dim cell is brightened, but never so far that noise looks like a pattern.
    grey = 255 * _stretch(channels[role], low, max(float(own), low + 0.2 * (high - low), white))
    canvas = np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)
    if cells.unit == "cell":
        _draw(canvas, _edges(mask), rgb(CELL_OUTLINE), 0.55)
        if cells.nuclei is not None:
            _draw(
                canvas,
                _edges(_labels_to(cells.nuclei[box] == cell, side)),
                rgb(NUCLEUS_OUTLINE),
                0.6,
            )
    return canvas


def render_puncta(
    field: Field, cells: Cells, cell: int, circles: np.ndarray, side: int = CHANNEL_SIDE
) -> np.ndarray:
    """A cell with its puncta circled. `circles` has the x, y and radius of each in the field."""
    canvas, box = render_cell(field, cells, cell, side=side), _cell_box(cells, cell)
    zoom, bits = side / max(cells.labels[box].shape), 4
    for x, y, radius in circles:
        centre = (np.array([x - box[1].start, y - box[0].start]) + 0.5) * zoom - 0.5
        *place, size = (round(value * 2**bits) for value in (*centre, 1.4 * radius * zoom + 3))
        cv2.circle(canvas, place, size, rgb(PUNCTUM_OUTLINE), 1, cv2.LINE_AA, bits)
    return canvas


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour.removeprefix("#")))
