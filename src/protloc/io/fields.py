"""From a sheet's row to its fields of view, one at a time."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from protloc.core.errors import InputError, SetupError
from protloc.core.field import Field, Image, Labels, Role
from protloc.io.blanks import given_background
from protloc.io.channels.colour import apply_palette
from protloc.io.channels.layers import Layer, image_layers, role_layer
from protloc.io.channels.named import MARKER, PROTEIN, check_proteins, in_order, names_in
from protloc.io.channels.roles import parse_channels
from protloc.io.channels.unmixing import ihc_field
from protloc.io.formats.axes import join_z_planes, project, settle_axes, sharpest
from protloc.io.formats.stack import Stack
from protloc.io.masks import to_labels
from protloc.io.open_files import open_fields
from protloc.io.options import ReadOptions
from protloc.io.projection import project_layers
from protloc.io.sheets.columns import MASK_COLUMNS
from protloc.io.sheets.sheet import Row


def read_fields(
    row: Row, options: ReadOptions, place: tuple[int, int] | None = None
) -> Iterator[Field]:
    """A field for each series and time point, or only that at `place`, which counts both from 0.

    Only the planes that a field needs are read.
    """
    if all(column in MASK_COLUMNS or column.startswith(MARKER) for column in row.planes()):
        raise InputError(f"Row {row.number} names no image", "Fill it in, or delete the row.")
    key = tuple(row.files.items()), row.series, row.pixel_size_um, row.protein_channel, options
    # A row's only field is kept without its place, so that it is found with no file opened.
    if field := row.recent.get((key, None)):
        if place in (None, (field.series, field.frame)):
            yield field
        return
    with ExitStack() as files:
        opened = _open_files(row, files)
        numbers = _series_numbers(row, opened)
        for series in (n for n in numbers if place is None or n == place[0]):
            stacks = _stacks(opened, row, series, options)
            n_frames, read = _frame_reader(stacks, row, series, options)
            for frame in (n for n in range(n_frames) if place is None or n == place[1]):
                own = None if len(numbers) == n_frames == 1 else (series, frame)
                yield row.recent.read((key, own), functools.partial(read, frame))


def _open_files(row: Row, files: ExitStack) -> dict[Path, list[Stack]]:
    return {
        path: files.enter_context(open_fields(path, row.arrays.get(path)))
        for path in dict.fromkeys(row.files.values())
    }


def _stacks(
    opened: Mapping[Path, list[Stack]], row: Row, series: int, options: ReadOptions
) -> dict[str, Stack]:
    return {
        column: join_z_planes(
            [_prepare(opened[path], series, row, path, column, options) for path in paths], paths
        )
        for column, paths in row.planes().items()
    }


def _series_numbers(row: Row, opened: Mapping[Path, list[Stack]]) -> range:
    fullest = max(opened, key=lambda path: len(opened[path]))
    count = len(opened[fullest])
    if row.series is not None and row.series >= count:
        cause = f"`image_series` is {row.series + 1}, but the file has {count} series"
        raise InputError(cause, "Count from 1.", fullest)
    for path, stacks in opened.items():
        if len(stacks) != count and (row.series is None or len(stacks) > 1):
            cause = f"It has {len(stacks)} series, but {fullest.name} has {count}"
            raise InputError(cause, "Give each series a row, with its `image_series`.", path)
    return range(count) if row.series is None else range(row.series, row.series + 1)


def _prepare(
    stacks: list[Stack], series: int, row: Row, file: Path, column: str, options: ReadOptions
) -> Stack:
    stack = apply_palette(stacks[series if len(stacks) > 1 else 0], labels=column in MASK_COLUMNS)
    if column in MASK_COLUMNS or file in row.arrays:
        return stack
    has_roles = column == "image" and bool(parse_channels(options.channels))
    return settle_axes(stack, options.axes, file, has_roles)


def _frame_reader(
    stacks: Mapping[str, Stack], row: Row, series: int, options: ReadOptions
) -> tuple[int, Callable[[int], Field]]:
    """How many time points a series has, and a function that reads one."""
    images = {column: stack for column, stack in stacks.items() if column not in MASK_COLUMNS}
    _check_sizes(stacks, images, row)
    layers = {} if "ihc_image" in images else _layers(images, row, options)
    first = next(iter(images.values()))
    pixel_size, notes = _pixel_size(row.pixel_size_um or options.pixel_size_um, images)
    for stack in [layer.stack for layer in layers.values()] or [first]:
        notes += stack.notes
    masks = {
        column: _mask_stack(stacks[column], row.files[column], first)
        for column in MASK_COLUMNS
        if column in stacks
    }

    depths = [
        layers[role].stack.size("Z") if role in layers else 0 for role in ("protein", "nucleus")
    ]
    has_nuclei = depths[1] or "nucleus_mask" in masks
    if has_nuclei and 1 < depths[0] != depths[1] and options.z != "focus":
        notes += (
            "With no z-stack of the nuclear stain, the nuclear ratio is from the projection, which "
            "shows cytoplasm above a nucleus as inside it. `--z focus` takes one plane instead.",
        )

    if isinstance(options.background, float) and names_in(layers, PROTEIN):
        notes += ("The one level given with --background is taken for each of the proteins.",)

    def read(frame: int) -> Field:
        if layers:
            planes = functools.partial(_read_planes, row, options, series, frame)
            field = project_layers(layers, frame, options.z, planes)
        else:
            field = _ihc(first, row.files["ihc_image"], frame, pixel_size, options)
        labels = {}
        for column, stack in masks.items():
            labels[column], found = _mask(stack, row.files[column], frame, field, column)
            field = replace(field, notes=(*field.notes, *found))
        background = options.background
        blank = functools.partial(_read_blank, options, row, names_in(layers, PROTEIN))
        return replace(
            field,
            background=None if background is None else given_background(background, field, blank),
            pixel_size_um=pixel_size if layers else field.pixel_size_um,
            mask=labels.get("mask"),
            nucleus_mask=labels.get("nucleus_mask"),
            series=series,
            tile=first.tile,
            frame=frame,
            seconds=float(first.seconds[frame] - first.seconds[0]) if first.seconds else None,
            notes=tuple(dict.fromkeys((*notes, *field.notes))),
        )

    return first.size("T"), read


def _read_planes(
    row: Row, options: ReadOptions, series: int, frame: int, role: Role
) -> Iterator[Image]:
    """A role's z planes. The files are opened again, since a stack may not fit into memory."""
    with ExitStack() as files:
        stacks = _stacks(_open_files(row, files), row, series, options)
        images = {column: stack for column, stack in stacks.items() if column not in MASK_COLUMNS}
        layer = _layers(images, row, options)[role]
        for z in range(layer.stack.size("Z")):
            yield layer.plane(frame, z)


def _read_blank(options: ReadOptions, row: Row, others: list[str], path: Path) -> Field:
    """It has the images' own channels or, if there are no `others`, the protein's alone."""
    options = replace(options, background=None, z="mean")
    wanted = names_in(parse_channels(options.channels), PROTEIN)
    names = [row.protein_channel, *others] if others or wanted else []
    columns = [f"{PROTEIN}{name}_image" for name in names] or ["protein_image"]
    blank = Row(
        1, dict.fromkeys(columns, path), recent=row.recent, protein_channel=row.protein_channel
    )
    try:
        return next(read_fields(blank, options))
    except InputError as error:
        fix = "A blank needs a channel for each protein, picked by --channels."
        raise SetupError(error.cause, fix if others else error.fix, error.file) from None


def _check_sizes(stacks: Mapping[str, Stack], images: Mapping[str, Stack], row: Row) -> None:
    if "ihc_image" in images and len(images) > 1:
        raise InputError(f"Row {row.number} has an `ihc_image` and another image", "Keep one.")
    first_column, first = next(iter(images.items()))
    name = row.files[first_column].name
    for column, stack in stacks.items():
        own, theirs = (f"{each.sizes['X']} x {each.sizes['Y']}" for each in (stack, first))
        if own != theirs:
            cause = f"It is {own} pixels, but {name} in the same row is {theirs}"
            raise InputError(cause, "A row's images and masks must match.", row.files[column])
        if column in images and stack.size("T") != first.size("T"):
            cause = f"It has {stack.size('T')} time points, but {name} has {first.size('T')}"
            raise InputError(cause, "A row's images must match.", row.files[column])


def _layers(images: Mapping[str, Stack], row: Row, options: ReadOptions) -> dict[str, Layer]:
    """By role. The row's own protein is `protein`, and the image's others keep their names."""
    wanted = parse_channels(options.channels)
    files = [row.files[column] for column in images if not column.startswith(MARKER)]
    layers: dict[str, Layer] = {}
    for column, stack in images.items():
        if column != "image":
            role, file = column.removesuffix("_image"), row.files[column]
            layers[role] = role_layer(stack, file, role, wanted.get(role), files.count(file) > 1)
    if "image" in images:
        layers |= image_layers(images["image"], row.files["image"], wanted, layers)
    check_proteins(layers, files[0])
    proteins = names_in(layers, PROTEIN)
    if proteins:
        layers["protein"] = layers.pop(PROTEIN + (row.protein_channel or proteins[0]))
    # A marker may also be a body stain, or another of the proteins: never the only one.
    markers = [role for role in layers if role.startswith(MARKER)]
    itself = [
        r for r in markers if "protein" in layers and layers[r].source == layers["protein"].source
    ]
    sources = [layer.source for role, layer in layers.items() if role not in markers]
    if len(set(sources)) < len(sources) or (itself and len(proteins) < 2):
        cause = f"Row {row.number} gives one image two roles"
        raise InputError(
            cause, "Give each role its own file or channel.", max(files, key=files.count)
        )
    return {role: layers[role] for role in in_order(layers) if role not in itself}


def _pixel_size(
    given: float | None, images: Mapping[str, Stack]
) -> tuple[float | None, tuple[str, ...]]:
    size = next((stack.pixel_size_um for stack in images.values() if stack.pixel_size_um), None)
    if tile := next(iter(images.values())).tile:
        return given * tile.reduction if given else size, ()
    if given is None and size == 1:
        return None, (
            "A pixel size of exactly 1 µm is what uncalibrated microscopes write, and is not used. "
            "If it is real, give it with --pixel-size-um or in the sheet.",
        )
    return given or size, ()


def _ihc(
    stack: Stack, file: Path, frame: int, pixel_size: float | None, options: ReadOptions
) -> Field:
    def plane(z: int) -> np.ndarray:
        if stack.size("S") >= 3:
            return stack.read({"T": frame, "Z": z})[..., :3]
        return np.stack([stack.read({"T": frame, "Z": z, "C": c}) for c in range(3)], axis=-1)

    if (stack.size("S"), stack.size("C")) not in ((3, 1), (4, 1), (1, 3)):
        fix = "DAB and haematoxylin are told apart by colour: give the RGB image."
        raise InputError("It is not a colour image", fix, file)
    try:
        rgb, glass = plane(sharpest(plane, stack.size("Z"))), stack.tile and stack.tile.white
        return ihc_field(rgb, pixel_size, options.unmixing, glass)
    except InputError as error:
        raise InputError(error.cause, error.fix, error.file or file) from error


def _mask_stack(stack: Stack, file: Path, image: Stack) -> Stack:
    """A mask is one plane for all, or has the image's own time points, z planes or both."""
    planes = [size for size in stack.plane_axes.values() if size > 1]
    for axes in ("", "T", "Z", "TZ"):
        if planes == [image.size(axis) for axis in axes] and stack.size("C") == 1:
            return replace(settle_axes(stack, axes, file), notes=())
    raise InputError(
        f"The mask has {' x '.join(map(str, planes))} planes, but its image has "
        f"{image.size('T')} time point(s) and {image.size('Z')} z plane(s)",
        "Give one plane, or one for each of those.",
        file,
    )


def _mask(
    stack: Stack, file: Path, frame: int, field: Field, column: str
) -> tuple[Labels, tuple[str, ...]]:
    index = {"T": frame if stack.size("T") > 1 else 0}
    flat = project(lambda z: stack.read(index | {"Z": z}), stack.size("Z"), mean=False)
    return to_labels(flat, file, field, column == "nucleus_mask", stack.lossy)
