"""Writing small image files, and reading them back as the commands do."""

import struct

import imagecodecs
import numpy as np
import tifffile
import zarr
from PIL import Image
from scipy import ndimage

from protloc.io.fields import read_fields
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions
from protloc.io.sheets.sheet import Row


def noise(*shape, dtype=np.uint16, seed=0):
    return np.random.default_rng(seed).integers(1, 250, shape).astype(dtype)


def blobs(seed=0, size=96):
    """Bright patches on black, as 8 bits."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), 4)
    return (np.clip(smooth / smooth.max(), 0, 1) * 255).astype(np.uint8)


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in (".tif", ".tiff"):
        tifffile.imwrite(path, array, **{"photometric": "minisblack"} | options)
    else:
        Image.fromarray(array).save(path, **options)
    return path


def save_ome(path, array, axes, names=None, **metadata):
    channels = {"Channel": {"Name": names}} if names else {}
    return save(path, array, ome=True, metadata={"axes": axes, **channels, **metadata})


def save_zarr(path, array, names=(), version=3):
    """A CYX image at half a micrometre a pixel."""
    group = zarr.open_group(path, mode="w", zarr_format=version)
    group.create_array("0", data=array)
    axes = [{"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 500, 500]}]}
    ome = {
        "multiscales": [{"axes": axes, "datasets": [level]}],
        "omero": {"channels": [{"label": name} for name in names]},
    }
    group.attrs.update({"ome": ome} if version == 3 else ome)
    return path


def save_czi(path, tiles, zstd=False):
    """16-bit tiles, each with its start on the axes X, Y, C, M..."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    blocks, entries, start = b"", b"", 32 + 512
    for position, pixels in tiles:
        sizes = {"X": pixels.shape[1], "Y": pixels.shape[0]}
        entry = struct.pack(
            "<2siqii6xi", b"DV", 1, start + len(blocks), 0, 6 if zstd else 0, len(position)
        )
        for axis, at in position.items():
            size = sizes.get(axis, 1)
            entry += struct.pack("<4siifi", axis.encode(), at, size, 0, size)
        data = pixels.astype("<u2").tobytes()
        if zstd:
            data = b"\x03\x01\x01" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        head = struct.pack("<iiq", 0, 0, len(data)) + entry
        blocks += segment(b"ZISRAWSUBBLOCK", head.ljust(256, b"\0") + data)
        entries += entry
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(tiles)) + entries)
    xml = b"<ImageDocument><Metadata/></ImageDocument>"
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    end = start + len(blocks)
    header = struct.pack("<ii40xiqqiq", 1, 0, 0, end, end + len(directory), 0, 0)
    path.write_bytes(
        segment(b"ZISRAWFILE", header.ljust(512, b"\0")) + blocks + directory + metadata
    )
    return path


def fields_of(path, **options):
    options = ReadOptions(**options)
    return [
        field for row in open_input(path, options).rows() for field in read_fields(row, options)
    ]


def row_fields(files, **options):
    return list(read_fields(Row(1, files), ReadOptions(**options)))


def assert_channels(field, **expected):
    assert field.channels.keys() == expected.keys()
    for role, pixels in expected.items():
        assert field.channels[role].dtype == np.float32
        np.testing.assert_array_equal(field.channels[role], pixels, err_msg=role)
