"""Images that are stored in colour but may hold one channel: palettes, grey as RGB, tints."""

from dataclasses import replace

import numpy as np

from protloc.io.formats.stack import Channel, Index, Stack

RGB = ("red", "green", "blue")
_LARGEST_LUT_STEP = 32
#: Larger images are judged on a sample of their pixels.
_LONGEST_SIDE = 4096
# JPEG bleeds colour within blocks of 16 pixels but keeps their means, apart from clipping at 0.
_JPEG_BLOCK = 16
_JPEG_BLEED = 0.08
_JPEG_FLOOR = 3.0
#: A scale bar and its lettering cover less of an image than this.
_LETTERING = 0.02


def apply_palette(stack: Stack, *, labels: bool = False) -> Stack:
    """Pixel values are the data under a look-up table, and mean nothing under a packed palette."""
    if stack.palette is None:
        return stack
    palette = np.zeros((max(256, len(stack.palette)), 3), np.uint8)
    palette[: len(stack.palette)] = stack.palette
    if _values_are_data(stack, palette, labels):
        return replace(stack, palette=None)
    return replace(
        stack,
        sizes={**stack.sizes, "S": 3},
        read=lambda index: palette[stack.read(index).astype(np.uint16)],
        palette=None,
    )


def _values_are_data(stack: Stack, palette: np.ndarray, labels: bool) -> bool:
    # Tables such as HiLo mark their two ends with other colours.
    steps = np.abs(np.diff(palette[1:-1].astype(int), axis=0))
    if steps.max() > _LARGEST_LUT_STEP or not palette[-2].any():
        # Label images keep their ids under any colours, unless black has been moved away from 0.
        return labels and not (palette[0].any() and not palette[stack.read({})].any(axis=-1).all())
    if labels or palette[0].min() < 255 or palette[-1].any():
        return True
    # Greys from white to black are an inverted view or a packed palette: the background is dark.
    return bool(np.median(stack.read({})) < len(palette) / 2)


def samples_as_channels(stack: Stack) -> Stack:
    def read(index: Index) -> np.ndarray:
        return stack.read({**index, "C": 0})[..., index.get("C", 0)]

    count = stack.sizes["S"]
    colours = RGB if count in (3, 4) else ()
    channels = [Channel(colour=colours[s] if s < len(colours) else None) for s in range(count)]
    return replace(stack, sizes=stack.grey_sizes | {"C": count}, read=read, channels=channels)


def without_alpha(image: np.ndarray) -> np.ndarray:
    """A last sample that is only ever clear or opaque is alpha; any other is a channel."""
    if image.shape[2] not in (2, 4):
        return image
    last = image[..., -1]
    opaque = np.iinfo(last.dtype).max if last.dtype.kind in "iu" else 1
    return image[..., :-1] if ((last == 0) | (last == opaque)).all() else image


def lone_sample(image: np.ndarray, lossy: bool) -> int | None:
    """The sample that carries a grey or single-colour image; None if it has several colours.

    In such an image each sample is a multiple of the strongest, up to rounding or JPEG's bleed.
    """
    image = without_alpha(image)
    samples = [image[..., s] for s in range(image.shape[2])]
    if all(np.array_equal(samples[0], other, equal_nan=True) for other in samples[1:]):
        return 0
    step = 1 + max(image.shape) // _LONGEST_SIDE
    image = image[::step, ::step]
    values = _without_lettering(np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0))
    values = _block_means(values) if lossy else values.reshape(-1, len(samples))
    strongest = int(values.sum(axis=0, dtype=np.float64).argmax())
    main = values[:, strongest].astype(np.float64)
    if lossy:
        tolerance = _JPEG_FLOOR + _JPEG_BLEED * main.max()
    else:
        tolerance = 1.5 if image.dtype.kind in "iu" else 1e-4 * np.abs(main).max()
    for other in values.T:
        slope = main @ other / (main @ main or 1)
        if np.abs(other - slope * main).max() > tolerance:
            return None
    return strongest


def _without_lettering(values: np.ndarray) -> np.ndarray:
    """Blank a white scale bar, which would count as a second colour."""
    white = values.min(axis=2) >= 0.9 * values.max()
    if 0 < white.mean() < _LETTERING:
        from scipy.ndimage import maximum_filter

        values[maximum_filter(white, size=7)] = 0
    return values


def _block_means(values: np.ndarray) -> np.ndarray:
    for axis in (0, 1):
        starts = np.arange(0, values.shape[axis], _JPEG_BLOCK)
        values = np.add.reduceat(values, starts, axis=axis) / _JPEG_BLOCK
    return values.reshape(-1, values.shape[2])
