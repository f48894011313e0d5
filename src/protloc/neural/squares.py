"""A cell as the square image that a network takes."""

from dataclasses import dataclass

import cv2
import numpy as np

from protloc.core.cells import Crop
from protloc.core.field import Image

#: The percentile of a cell's pixels that is drawn white.
WHITE = 99.8


@dataclass(frozen=True)
class Square:
    """The bounding box of a crop's mask, centred in `side` pixels with its proportions kept."""

    crop: Crop
    side: int

    def cover(self, mask: np.ndarray) -> Image:
        """The share of each pixel that lies in both the cell and `mask`."""
        return self._resize(mask.astype(np.float32))

    def image(self, image: np.ndarray) -> Image:
        """From 0 to 1 whatever the gain, and black outside the cell."""
        plane = np.maximum(self._resize(np.asarray(image, np.float32)), 0)
        cover = self.cover(self.crop.mask)
        white = np.percentile(plane[cover >= cover.max() / 2], WHITE) or plane.max()
        return np.minimum(plane / white, 1) if white > 0 else plane

    def _resize(self, image: Image) -> Image:
        left, top, width, height = cv2.boundingRect(self.crop.mask.astype(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        zoom = self.side / max(width, height)
        width, height = max(round(width * zoom), 1), max(round(height * zoom), 1)
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        left, top = (self.side - width) // 2, (self.side - height) // 2
        square = np.zeros((self.side, self.side), np.float32)
        square[top : top + height, left : left + width] = cv2.resize(
            image[box] * self.crop.mask[box], (width, height), interpolation=method
        )
        return square
