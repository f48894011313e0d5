"""Channel names, pixel size and times in the dialects of TIFF.

The resolution tags alone are never taken for a pixel size: they mostly hold a printer's DPI.
"""

from dataclasses import replace
from xml.etree import ElementTree

from tifffile import TiffFile

from protloc.io.formats.stack import Channel, Stack, colour_name, regular_times, to_micrometres


def add_metadata(stacks: list[Stack], tiff: TiffFile) -> list[Stack]:
    """`stacks` holds one stack for each of the file's series."""
    if tiff.series[0].kind == "ome":
        images = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")
        if len(images) != len(stacks):  # The files of some series are gone.
            by_name = {image.get("Name"): image for image in images}
            if len(by_name) < len(images) or not all(s.name in by_name for s in tiff.series):
                return stacks
            images = [by_name[series.name] for series in tiff.series]
        return [_ome(stack, image) for stack, image in zip(stacks, images, strict=True)]
    for is_dialect, describe in (
        (tiff.is_lsm, _lsm),
        (tiff.is_imagej, _imagej),
        (tiff.is_metaseries, _metaseries),
    ):
        if is_dialect:
            return [describe(stacks[0], tiff), *stacks[1:]]
    return stacks


def _ome(stack: Stack, image: ElementTree.Element) -> Stack:
    pixels = image.findall("{*}Pixels")[0]
    channels = [
        Channel(each.get("Name"), each.get("Fluor"), _ome_colour(each.get("Color")))
        for each in pixels.findall("{*}Channel")
    ]
    frames = stack.size("T")
    step, unit = pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
    return replace(
        stack,
        name=image.get("Name", ""),
        channels=channels,
        pixel_size_um=to_micrometres(
            pixels.get("PhysicalSizeX"), pixels.get("PhysicalSizeXUnit", "um")
        ),
        seconds=_ome_times(pixels, frames) or regular_times(frames, step, unit),
    )


def _ome_colour(rgba: str | None) -> str | None:
    return colour_name((int(rgba) % 2**32).to_bytes(4, "big")) if rgba else None


def _ome_times(pixels: ElementTree.Element, frames: int) -> list[float] | None:
    times: dict[int, float] = {}
    for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
        if unit := regular_times(2, 1, plane.get("DeltaTUnit", "s")):
            times.setdefault(int(plane.get("TheT", 0)), float(plane.attrib["DeltaT"]) * unit[1])
    return [times[t] for t in range(frames)] if times.keys() >= set(range(frames)) else None


def _imagej(stack: Stack, tiff: TiffFile) -> Stack:
    metadata = tiff.imagej_metadata or {}
    count = stack.size("C")
    luts = metadata.get("LUTs", [])
    colours = [colour_name(lut[:, -1]) for lut in luts] if 1 < count == len(luts) else []
    labels = metadata.get("Labels", [])
    labels = [labels] if isinstance(labels, str) else labels
    # Bio-Formats labels a slice `c:1/2 - name of the file`, which says nothing of the channel.
    labels = [label.partition("\n")[0] for label in labels if not label.startswith("c:")]
    # Slice labels name the channels only if every z plane and frame repeats them.
    names = labels[:count] if labels == labels[:count] * (len(labels) // count) else []
    channels = [
        Channel(names[c] if names else None, colour=colours[c] if colours else None)
        for c in range(count)
    ]
    resolution = tiff.pages.first.resolution[0] if "XResolution" in tiff.pages.first.tags else 0
    return replace(
        stack,
        channels=channels if names or colours else (),
        pixel_size_um=to_micrometres(resolution and 1 / resolution, metadata.get("unit")),
        seconds=regular_times(
            stack.size("T"), metadata.get("finterval"), metadata.get("tunit", "s")
        ),
    )


def _lsm(stack: Stack, tiff: TiffFile) -> Stack:
    metadata = tiff.lsm_metadata or {}
    shown = metadata.get("ChannelColors") or {}
    names = shown.get("ColorNames", [])
    tracks = (metadata.get("ScanInformation") or {}).get("Tracks", [])
    dyes = [
        detector.get("DyeName")
        for track in tracks
        if track.get("Acquire", True)
        for detector in track.get("DetectionChannels", [])
    ]
    channels = [
        Channel(name, dyes[c] if len(dyes) == len(names) else None, colour_name(colour))
        for c, (name, colour) in enumerate(zip(names, shown.get("Colors", []), strict=False))
    ]
    return replace(
        stack,
        channels=channels,
        pixel_size_um=to_micrometres(metadata.get("VoxelSizeX"), "m"),
        seconds=list(metadata.get("TimeStamps", ())) or None,
    )


def _metaseries(stack: Stack, tiff: TiffFile) -> Stack:
    plane = (tiff.metaseries_metadata or {}).get("PlaneInfo", {})
    size = to_micrometres(
        plane.get("spatial-calibration-x"), plane.get("spatial-calibration-units")
    )
    name = plane.get("_IllumSetting_")
    return replace(
        stack,
        channels=[Channel(str(name))] if name else (),
        pixel_size_um=size if plane.get("spatial-calibration-state") else None,
    )
