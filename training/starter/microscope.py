"""What microscopes, cameras and figure editors do to a field."""

from dataclasses import dataclass

import cv2
import numpy as np

from protloc.core.field import Image
from training.starter.brush import smooth_noise, spread
from training.starter.cell import DIAMETER, blur


@dataclass(frozen=True)
class Microscope:
    #: Nuclei come out this many pixels across.
    diameter: float
    #: Blur, in the cells' own pixels.
    sigma: float
    #: The share of the light that is out of focus.
    flare: float
    #: Whether the picture was contrasted for the eye and saved in 8 bits.
    for_display: bool

    @staticmethod
    def random(rng: np.random.Generator) -> "Microscope":
        diameter = DIAMETER if rng.random() < 0.55 else spread(rng, 10, DIAMETER)
        sigma = 0.2 if rng.random() < 0.55 else spread(rng, 0.3, 1.5) * DIAMETER / diameter
        flare = rng.uniform(0.1, 0.6) if rng.random() < 0.3 else 0
        return Microscope(diameter, sigma, flare, rng.random() < 0.5)

    @property
    def resolution(self) -> float:
        """The blur of the lens and the pixels together, in the cells' own pixels."""
        return float(np.hypot(self.sigma, 0.5 * DIAMETER / self.diameter))

    def record(self, stains: list[Image], faint: bool, rng: np.random.Generator) -> list[Image]:
        """The protein, which is `faint` if it barely shows, the DNA and the body stain."""
        photons = [spread(rng, 20, 10000), spread(rng, 80, 3000), spread(rng, 80, 3000)]
        if faint:
            photons[0] = spread(rng, 0.3, 5)
        images = [
            _expose(self._focus(s, rng), n, rng) for s, n in zip(stains, photons, strict=True)
        ]
        if not self.for_display:
            return [np.rint(100 + 4 * n * image) for image, n in zip(images, photons, strict=True)]
        shown = [_contrast(image, rng) for image in images]
        if faint:
            shown[0] *= spread(rng, 0.01, 0.08)
        return _saved(shown, rng)

    def _focus(self, stain: Image, rng: np.random.Generator) -> Image:
        image = blur(stain, self.sigma * rng.lognormal(0, 0.25))
        if self.flare:
            wide = blur(cv2.pyrDown(image), spread(rng, 1.5, 5))
            image += self.flare * (cv2.resize(wide, image.shape[::-1]) - image)
        side = round(len(image) * self.diameter / DIAMETER)
        return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _bright_level(image: Image) -> float:
    """The level of the bright structures, even if they are few."""
    return max(float(np.quantile(image[::2, ::2], 0.998)), 0.4 * float(image.max()), 1e-6)


def _expose(image: Image, photons: float, rng: np.random.Generator) -> Image:
    """Uneven stray light and noise, where the bright structures send `photons`."""
    stray = spread(rng, 0.002, 0.2) * np.exp(0.15 * smooth_noise(rng, image.shape, len(image) / 3))
    light = np.maximum(image, 0) / _bright_level(image) + stray
    deviation = np.sqrt(light / photons + (0.5 / photons) ** 2)
    return light + deviation * rng.standard_normal(image.shape, np.float32)


def _contrast(image: Image, rng: np.random.Generator) -> Image:
    """Black and white points, which may both clip, and a gamma."""
    dark, bright = float(np.quantile(image[::3, ::3], 0.1)), _bright_level(image)
    black = dark + (bright - dark) * rng.uniform(-0.04, 0.12)
    white = black + (bright - black) * spread(rng, 0.45, 1.5)
    return np.clip((image - black) / (white - black), 0, 1) ** spread(rng, 0.7, 1.4)


def _saved(images: list[Image], rng: np.random.Generator) -> list[Image]:
    """As the green, blue and red of an 8-bit picture, whose colours JPEG slightly mixes."""
    protein, dna, body = images
    picture = np.rint(255 * np.dstack([dna, protein, body])).astype(np.uint8)
    if rng.random() < 0.6:
        halved = rng.random() < 0.3
        colour = (
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420 if halved else cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
        )
        options = [
            cv2.IMWRITE_JPEG_QUALITY,
            int(rng.integers(80, 100)),
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
            colour,
        ]
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, options)[1], cv2.IMREAD_COLOR)
    return [picture[..., colour].astype(np.float32) for colour in (1, 0, 2)]
