"""Bringing a series to the axes T, Z and C, and a z-stack to one plane."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.core.errors import InputError, SetupError
from protloc.io.formats.stack import Index, Stack

#: Stage positions, mosaic tiles, regions, acquisition blocks and views are separate fields.
_POSITION_AXES = ("P", "M", "R", "B", "V")
#: More unnamed planes than this are not taken for channels just because `--channels` is given.
_MOST_CHANNELS = 8
_FOCUS_SIGMA = 1.5


def split_positions(stacks: Sequence[Stack]) -> list[Stack]:
    """One stack for each field of view in a file."""
    fields = []
    for stack in stacks:
        axes = {axis: size for axis, size in stack.sizes.items() if axis in _POSITION_AXES}
        for position in np.ndindex(*axes.values()):
            fields.append(_at_position(stack, dict(zip(axes, position, strict=True))))
    return fields


def _at_position(stack: Stack, position: Index) -> Stack:
    sizes = {axis: size for axis, size in stack.sizes.items() if axis not in position}
    return replace(stack, sizes=sizes, read=lambda index: stack.read({**index, **position}))


def parse_axes(option: str) -> dict[str, int | None]:
    """`ZCYX`, `Z` or `ZC2`: the letters of the planes' axes, some with their length."""
    text = option.strip().upper()
    parts = re.findall(r"([TZC])([0-9]*)", text)
    axes = {axis: int(length) if length else None for axis, length in parts}
    if not re.fullmatch(r"([TZC]([1-9][0-9]{0,6})?)+(YX|XY)?", text) or len(axes) < len(parts):
        raise SetupError(
            f"--axes cannot be `{option}`",
            "Use T, Z and C once each, slowest first: Z, TC, or ZC2 for two alternating channels.",
        )
    return axes


def settle_axes(stack: Stack, option: str | None, source: Path, has_roles: bool = False) -> Stack:
    """Name the axes that the file leaves open. `has_roles` says that the user picked channels."""
    axes = {axis: size for axis, size in stack.plane_axes.items() if size > 1}
    unnamed = [axis for axis in axes if axis not in ("T", "Z", "C")]
    count = math.prod(axes.values())
    if option and axes:
        sizes = _fit(parse_axes(option), axes)
        # A channel axis that the file names is trusted; its z or t is often just a default.
        if sizes and (unnamed or "C" not in axes):
            return _relabel(stack, axes, sizes, "--axes")
        if unnamed:
            shape = " x ".join(map(str, axes.values()))
            fix = "Give a letter for each axis, or lengths as in --axes ZC2."
            raise SetupError(f"Its {shape} planes do not fit --axes {option}", fix, source)
    if not unnamed:
        return stack
    if has_roles and len(unnamed) == 1 and "C" not in axes and axes[unnamed[0]] <= _MOST_CHANNELS:
        sizes = {"C" if axis in unnamed else axis: size for axis, size in axes.items()}
        return _relabel(stack, axes, sizes, "--channels")
    if len(axes) > 1:
        fix = f"Name its axes, slowest first, for example --axes {'TZC'[-len(axes) :]}"
    else:
        fix = "Add --axes Z for a z-stack, --axes T for a film or --axes C for channels."
    raise SetupError(
        f"The file does not say whether its {count} planes "
        f"({' x '.join(map(str, [*axes.values(), stack.sizes['Y'], stack.sizes['X']]))}) "
        "are channels, z or time",
        fix,
        source,
    )


def _fit(named: dict[str, int | None], axes: dict[str, int]) -> dict[str, int] | None:
    if len(named) == len(axes) and not any(named.values()):
        return dict(zip(named, axes.values(), strict=True))
    count = math.prod(axes.values())
    rest = count // math.prod(length or 1 for length in named.values())
    sizes = {axis: length or rest for axis, length in named.items()}
    is_determined = any(named.values()) and list(named.values()).count(None) <= 1
    return sizes if is_determined and math.prod(sizes.values()) == count else None


def _relabel(stack: Stack, old: dict[str, int], new: dict[str, int], reason: str) -> Stack:
    def read(index: Index) -> np.ndarray:
        number = np.ravel_multi_index([index.get(axis, 0) for axis in new], tuple(new.values()))
        position = np.unravel_index(number, tuple(old.values()))
        return stack.read(dict(zip(old, map(int, position), strict=True)))

    pixels = {axis: size for axis, size in stack.sizes.items() if axis in ("Y", "X", "S")}
    return replace(
        stack,
        sizes=new | pixels,
        read=read,
        channels=stack.channels if old.get("C") == new.get("C") else (),
        seconds=stack.seconds if old.get("T") == new.get("T") else None,
        notes=(*stack.notes, f"Planes are read as axes {''.join(new)}, following {reason}."),
    )


def join_z_planes(stacks: Sequence[Stack], files: Sequence[Path]) -> Stack:
    """One stack from z planes in separate files."""
    first = stacks[0]
    if len(stacks) == 1:
        return first
    for stack, file in zip(stacks, files, strict=True):
        if stack.size("Z") > 1 or stack.sizes != first.sizes:
            cause = f"It is listed as a z plane with {files[0].name}, but is not one of that size"
            raise InputError(cause, "Correct the sheet.", file)
    return replace(
        first,
        sizes={**first.sizes, "Z": len(stacks)},
        read=lambda index: stacks[index.get("Z", 0)].read({**index, "Z": 0}),
    )


def project(plane: Callable[[int], np.ndarray], depth: int, mean: bool) -> np.ndarray:
    """The maximum or mean over z, with one plane in memory at a time. NaN is passed over."""
    result = plane(0)
    if depth == 1:
        return result
    if not mean:
        for z in range(1, depth):
            result = np.fmax(result, plane(z))
        return result
    total, counts = np.nan_to_num(result).astype(np.float64), np.isfinite(result).astype(np.int32)
    for z in range(1, depth):
        values = plane(z)
        total += np.nan_to_num(values)
        counts += np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return (total / counts).astype(np.float32)


def sharpest(plane: Callable[[int], np.ndarray], depth: int) -> int:
    """The z whose Laplacian varies most (Pech-Pacheco et al. 2000), smoothed against noise."""
    import cv2

    def sharpness(z: int) -> float:
        smooth = cv2.GaussianBlur(plane(z).astype(np.float32), (0, 0), _FOCUS_SIGMA)
        edges = cv2.Laplacian(smooth, cv2.CV_32F)
        edges = edges[np.isfinite(edges)]
        return float(edges.var(dtype=np.float64)) if edges.size else 0.0

    return max(range(depth), key=sharpness) if depth > 1 else 0
