import json
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from helpers.image_files import (
    assert_channels,
    fields_of,
    noise,
    row_fields,
    save,
    save_czi,
    save_ome,
    save_zarr,
)

from protloc.core.errors import InputError
from protloc.io.formats.files import describe_file, open_image
from protloc.io.inputs import open_input


def test_every_real_format_matches_its_reference_reader(data):
    expected = json.loads((data / "formats/expected.json").read_text())
    assert expected
    for name, reference in expected.items():
        found = json.loads(json.dumps(describe_file(data / "formats" / name)))["series"]
        for ours, theirs in zip(found, reference["series"], strict=True):
            assert ours["sizes"] == dict(zip(theirs["axes"], theirs["shape"], strict=True)), name
            assert ours["dtype"] == theirs["dtype"], name
            assert ours["channel_names"] == theirs["channel_names"], name
            size = theirs["pixel_size_um"] and pytest.approx(theirs["pixel_size_um"]["X"])
            assert ours["pixel_size_um"] == size, name
            tolerance = 1e-3 if "jpeg" in name else 0
            assert ours["channel_sums"] == pytest.approx(theirs["channel_sums"], rel=tolerance), (
                name
            )


def test_real_planes_are_those_of_the_libraries_whole_arrays(data):
    import liffile
    import mrc
    import nd2

    path = data / "formats/nd2/cluster.nd2"
    fields = fields_of(path, channels="protein=red")
    assert_channels(fields[2], protein=nd2.imread(path)[2, :, 1].max(axis=0))
    assert 0 == fields[0].seconds < fields[1].seconds < fields[2].seconds

    path = next((data / "formats/lif").glob("*.lif"))
    fields = fields_of(path, channels="protein=2")
    assert [(f.series, f.frame) for f in fields] == [(m, t) for m in range(4) for t in range(2)]
    assert_channels(fields[5], protein=liffile.imread(path)[1, 2, :, 1].max(axis=0))

    path = data / "formats/deltavision/toxo.dv"
    [field] = fields_of(path, channels="protein=632,nucleus=1")
    stack = mrc.imread(str(path)).max(axis=1)
    assert_channels(field, protein=stack[1], nucleus=stack[0])

    # Its channels lie in the order blue, green, red, and the blue one's dye is DAPI.
    path = data / "formats/lsm/test.lsm"
    [field] = fields_of(path, channels="protein=red")
    assert_channels(field, protein=tifffile.imread(path)[2], nucleus=tifffile.imread(path)[0])


def test_real_files_cut_short_are_refused(data, tmp_path):
    for path in (data / "formats").glob("*/*"):
        for share in (0.02, 0.6) if path.is_file() else ():
            cut = tmp_path / path.name
            cut.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
            with pytest.raises(InputError, match="damaged"):
                describe_file(cut)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.uint32, np.float32, ">f8"])
@pytest.mark.parametrize(
    "options", [{}, {"compression": "lzw"}, {"tile": (16, 16), "bigtiff": True}]
)
def test_tiff_keeps_its_values(tmp_path, dtype, options):
    pixels = noise(20, 30, dtype=dtype)
    assert_channels(fields_of(save(tmp_path / "a.tif", pixels, **options))[0], protein=pixels)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_the_reader_follows_content_not_suffix(tmp_path, suffix):
    pixels = noise(20, 30, dtype=np.uint8)
    for name in ("a.jpg", "a.czi", "a.csv", "a"):
        path = save(tmp_path / f"b.{suffix}", pixels).replace(tmp_path / name)
        assert_channels(fields_of(path)[0], protein=pixels)


def test_sixteen_bit_png_keeps_its_depth_in_grey_and_colour(tmp_path):
    pixels = noise(20, 30, 3) * 200
    assert_channels(fields_of(save(tmp_path / "a.png", pixels[..., 0]))[0], protein=pixels[..., 0])
    (tmp_path / "b.png").write_bytes(imagecodecs.png_encode(pixels))
    [field] = fields_of(tmp_path / "b.png", channels="protein=green,nucleus=blue")
    assert_channels(field, protein=pixels[..., 1], nucleus=pixels[..., 2])


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"resolution": (40000, 40000), "resolutionunit": "CENTIMETER"}, None),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}, 0.25),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, 0.25),
        ({"imagej": True, "resolution": (0.01, 0.01), "metadata": {"unit": "nm"}}, 0.1),
        ({"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.3, "PhysicalSizeXUnit": "µm"}}, 0.3),
        ({"ome": True, "metadata": {"PhysicalSizeX": 65, "PhysicalSizeXUnit": "nm"}}, 0.065),
        ({"ome": True, "metadata": {"PhysicalSizeX": 1.0}}, None),
    ],
)
def test_pixel_size_comes_from_calibration_only(tmp_path, options, size):
    [field] = fields_of(save(tmp_path / "a.tif", noise(20, 30), **options))
    assert field.pixel_size_um == (size and pytest.approx(size))


def test_the_sheets_pixel_size_overrides_the_files(tmp_path):
    save_ome(tmp_path / "a.tif", noise(20, 30), "YX", PhysicalSizeX=0.3)
    (tmp_path / "s.csv").write_text("image,pixel_size_um\na.tif,1\na.tif,\n")
    assert [field.pixel_size_um for field in fields_of(tmp_path / "s.csv")] == [1, 0.3]


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib"}])
def test_imagej_hyperstack_gives_a_field_for_each_time(tmp_path, options):
    pixels = noise(3, 4, 2, 20, 30)
    metadata = {"axes": "TZCYX", "finterval": 2, "tunit": "min", "Labels": ["GFP", "DAPI"] * 12}
    fields = fields_of(save(tmp_path / "a.tif", pixels, imagej=True, metadata=metadata, **options))
    assert [(field.frame, field.seconds) for field in fields] == [(0, 0), (1, 120), (2, 240)]
    assert_channels(fields[2], protein=pixels[2, :, 0].max(0), nucleus=pixels[2, :, 1].max(0))


def test_only_the_planes_in_use_are_read(tmp_path):
    pixels = noise(3, 20, 30)
    path = save(tmp_path / "a.tif", pixels, compression="zlib", metadata={"axes": "CYX"})
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages[1].dataoffsets[0]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"spoilt" * 9)
    [field] = fields_of(path, channels="protein=3,nucleus=1")
    assert_channels(field, protein=pixels[2], nucleus=pixels[0])
    with pytest.raises(InputError, match="damaged"):
        fields_of(path, channels="protein=2")


def test_each_series_of_a_file_is_a_row_but_a_sheet_keeps_its_rows(tmp_path):
    first, second = noise(20, 30), noise(40, 25, seed=1)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(first, metadata={"Name": "left"})
        tiff.write(second, metadata={"Name": "right"})
    assert list(open_input(tmp_path).table["series_name"]) == ["left", "right"]
    assert_channels(fields_of(tmp_path / "a.ome.tif")[1], protein=second)
    sheet = tmp_path / "s.csv"
    sheet.write_text("image,image_series\na.ome.tif,\na.ome.tif,2\n")
    assert [field.series for field in fields_of(sheet)] == [0, 1, 1]
    sheet.write_text("image,image_series\na.ome.tif,3\n")
    with pytest.raises(InputError, match="has 2 series"):
        fields_of(sheet)


def test_a_file_of_an_ome_set_gives_only_its_own_planes(tmp_path):
    pixels = noise(2, 20, 30)
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="a_C{c}.ome.tif">'
        f"urn:uuid:{c}</UUID></TiffData>"
        for c in range(2)
    )
    for c in range(2):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{c}">'
            '<Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint16" SizeX="30" '
            'SizeY="20" SizeC="2" SizeZ="1" SizeT="1"><Channel Name="DAPI"/><Channel Name="GFP"/>'
            f"{planes}</Pixels></Image></OME>"
        )
        save(tmp_path / f"a_C{c}.ome.tif", pixels[c], description=xml, metadata=None, ome=False)
    assert_channels(fields_of(tmp_path / "a_C0.ome.tif")[0], nucleus=pixels[0])
    [field] = fields_of(tmp_path)
    assert_channels(field, protein=pixels[1], nucleus=pixels[0])


@pytest.mark.parametrize("zstd", [False, True])
def test_czi_mosaic_is_stitched(tmp_path, zstd):
    whole = noise(2, 20, 50) * 200
    tiles = [
        ({"X": x - 7, "Y": 3, "C": c, "M": m}, whole[c, :, x : x + 30])
        for c in range(2)
        for m, x in enumerate((0, 20))
    ]
    [field] = fields_of(save_czi(tmp_path / "a.czi", tiles, zstd), channels="protein=2,nucleus=1")
    assert_channels(field, protein=whole[1], nucleus=whole[0])


def test_scattered_czi_tiles_are_separate_fields(tmp_path):
    pixels = noise(2, 20, 30)
    tiles = [({"X": 90_000 * m, "Y": 50_000 * m, "C": 0, "M": m}, pixels[m]) for m in range(2)]
    for field, tile in zip(fields_of(save_czi(tmp_path / "a.czi", tiles)), pixels, strict=True):
        assert_channels(field, protein=tile)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_plate_has_a_row_for_each_field_of_each_well(tmp_path, version):
    def group(path, attributes):
        made = zarr.open_group(path, mode="w", zarr_format=version)
        made.attrs.update({"ome": attributes} if version == 3 else attributes)

    plate, wells = tmp_path / "p1.zarr", ["B/03", "C/4"]
    group(plate, {"plate": {"wells": [{"path": well} for well in wells]}})
    pixels = noise(2, 2, 2, 20, 30)
    for well, images in zip(wells, pixels, strict=True):
        group(plate / well, {"well": {"images": [{"path": "0"}, {"path": "1"}]}})
        for number, image in enumerate(images):
            save_zarr(plate / well / str(number), image, ["Hoechst", "LAMP1"], version)
    for source in (plate, tmp_path):
        table = open_input(source).table
        assert table.iloc[3].to_list() == ["p1.zarr/C/4/1", "p1", "C04", "1"]
        assert list(table["well"]) == ["B03", "B03", "C04", "C04"]
    field = fields_of(plate)[2]
    assert_channels(field, protein=pixels[1, 0, 1], nucleus=pixels[1, 0, 0])
    assert field.pixel_size_um == 0.5
    assert len(describe_file(plate)["series"]) == 4


STACK = noise(5, 60, 70)


@pytest.mark.parametrize(
    ("name", "pixels", "options"),
    [
        ("plain.tif", STACK[0], {}),
        ("shaped.tif", STACK, {}),
        ("pages.tif", STACK, {"metadata": None}),
        ("zipped.tif", STACK, {"metadata": None, "compression": "zlib"}),
        ("imagej.tif", STACK, {"imagej": True, "metadata": {"axes": "ZYX"}}),
        ("ome.tif", STACK, {"ome": True, "metadata": {"axes": "ZYX"}}),
        ("a.png", STACK[0], {}),
        ("a.jpg", STACK[0].astype(np.uint8), {}),
        ("a.bmp", STACK[0].astype(np.uint8), {}),
    ],
)
def test_a_file_cut_short_never_gives_a_field(tmp_path, name, pixels, options):
    whole = save(tmp_path / name, pixels, **options).read_bytes()
    for length in (0, 3, 9, 30, *(int(share * len(whole)) for share in (0.2, 0.41, 0.6, 0.9))):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{name}.*(damaged|empty)"):
            row_fields({"image": tmp_path / name}, axes="Z")


def png_of_size(path, side):
    """A header that promises `side` x `side` pixels, with hardly any behind it."""
    whole = save(path, noise(4, 4, dtype=np.uint8)).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
    path.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    return path


def test_the_size_limit_is_checked_on_the_header(tmp_path):
    with open_image(png_of_size(tmp_path / "a.png", 20_000)) as [stack]:
        assert stack.sizes == {"Y": 20_000, "X": 20_000}
    with pytest.raises(InputError, match="100,000 x 100,000 pixels, and the limit is 500 million"):
        open_input(png_of_size(tmp_path / "b.png", 100_000))


def test_a_missing_file_points_to_its_near_namesake(tmp_path):
    save(tmp_path / "Cell1.TIFF", noise(4, 4))
    with pytest.raises(InputError, match=r"Did you mean Cell1\.TIFF"):
        row_fields({"image": tmp_path / "cell1.tif"})
