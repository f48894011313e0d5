"""Grad-CAM pictures: where in a cell a network found the evidence for its call."""

from typing import Any

import cv2
import numpy as np

from protloc.report.pictures import PORTRAIT_SIDE, data_uri, jpeg

#: The share of the map's colour, at its hottest.
OPACITY = 0.55


def attention_picture(protein: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The 8-bit square that the network saw, and beside it the same under its map from 0 to 1."""
    size = PORTRAIT_SIDE, PORTRAIT_SIDE
    protein, heat = (cv2.resize(each, size) for each in (protein, heat))
    grey = np.repeat(protein[..., None], 3, axis=2)
    opacity = OPACITY * np.sqrt(heat)[..., None]
    colours = cv2.applyColorMap((230 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    heated = (1 - opacity) * grey + opacity * colours
    return np.hstack([grey, heated.astype(np.uint8)])


def with_attention(cell: dict[str, Any], protein: np.ndarray, heat: np.ndarray) -> dict[str, Any]:
    """A line of `cells.csv` with its `picture`."""
    return cell | {"picture": data_uri(jpeg(attention_picture(protein, heat)))}
