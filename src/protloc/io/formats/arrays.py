"""Images that a Python program holds as arrays."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from protloc.core.errors import InputError
from protloc.core.files import atomic_path
from protloc.io.formats.stack import Index, Stack

#: No cell fits into a narrower image, so such an axis was meant as channels or planes.
LEAST_SIDE = 8


@dataclass(frozen=True, eq=False)
class ImageArray:
    pixels: np.ndarray
    #: A letter for each axis: Y, X, and any of T, Z, C and S (red, green and blue).
    axes: str

    @staticmethod
    def of(value: Any, axes: str | None, name: str, is_mask: bool = False) -> "ImageArray":
        """Raises unless `value` is an image with these axes. A plane needs none."""
        pixels = _numbers(value, name)
        letters = _own_axes(axes or "YX", pixels.ndim, is_mask)
        shape = " x ".join(map(str, pixels.shape)) or "a single number"
        if pixels.ndim != len(letters):
            said = f", which does not fit axes={axes!r}" if axes else ""
            fix = 'Give one plane (Y x X), or name each axis: axes="CYX", "ZYX" or, for RGB, "YXS".'
            raise InputError(f"Its shape is {shape}{said}", fix, name)
        sizes = dict(zip(letters, pixels.shape, strict=True))
        side = min(sizes["Y"], sizes["X"])
        if side < max(LEAST_SIDE, sizes.get("C", 1)) or not pixels.size or sizes.get("S", 3) > 4:
            raise InputError(
                f"Its shape is {shape}, which as {letters} is not an image of cells",
                f"Y and X need {LEAST_SIDE} or more pixels. Check the order of `axes`.",
                name,
            )
        return ImageArray(pixels, letters)

    def stack(self) -> Stack:
        plane_axes = [axis for axis in self.axes if axis in "YXS"]
        order = [plane_axes.index(axis) for axis in "YXS" if axis in plane_axes]

        def read(index: Index) -> np.ndarray:
            place = (slice(None) if axis in "YXS" else index.get(axis, 0) for axis in self.axes)
            return self.pixels[tuple(place)].transpose(order)

        return Stack(dict(zip(self.axes, self.pixels.shape, strict=True)), self.pixels.dtype, read)

    def write(self, path: Path) -> None:
        """As a TIFF that is read back as the same image."""
        import tifffile

        # The planes keep their order, in which the run's `axes` may be applied to them again.
        axes = re.sub("[YXS]", "", self.axes) + ("YXS" if "S" in self.axes else "YX")
        with atomic_path(path) as partial:
            tifffile.imwrite(
                partial,
                self.pixels.transpose([self.axes.index(axis) for axis in axes]),
                photometric="rgb" if "S" in axes else "minisblack",
                metadata={"axes": axes},
            )


def _own_axes(axes: str, ndim: int, is_mask: bool) -> str:
    """A plane or a mask has only some of its image's axes, in the same order."""
    if ndim == 2:
        return "XY" if re.search("X.*Y", axes.upper()) else "YX"
    letters = axis_letters(axes)
    for lacking in ("[CS]", "[CSZ]") if is_mask and len(letters) > ndim else ():
        if len(fewer := re.sub(lacking, "", letters)) == ndim:
            return fewer
    return letters


def axis_letters(axes: str) -> str:
    """`Z` stands for `ZYX`, as it does for files."""
    letters = axes.strip().upper()
    letters += "" if {"Y", "X"} & set(letters) else "YX"
    if not {"Y", "X"} <= set(letters) <= set("TZCYXS") or len(set(letters)) < len(letters):
        raise InputError(
            f"An array's axes cannot be {axes!r}",
            'Use Y, X and any of T, Z, C and S (colours), once each, as in axes="CYX".',
        )
    return letters


def is_array(value: Any) -> bool:
    """Arrays of other libraries, such as xarray, Dask and torch, count too."""
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))


def _numbers(value: Any, name: str) -> np.ndarray:
    fix = "Give a NumPy array of integers or floats."
    try:
        pixels = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"It is not an array ({error})", fix, name) from None
    if pixels.dtype.kind not in "buif":
        raise InputError(f"It holds values of type {pixels.dtype}", fix, name)
    if np.ma.is_masked(value):
        return np.where(np.ma.getmaskarray(value), np.nan, pixels)
    return pixels.view(np.uint8) if pixels.dtype.kind == "b" else pixels
