import numpy as np
import pytest
import tifffile
from helpers.image_files import assert_channels, blobs, fields_of, noise, row_fields, save, save_ome
from PIL import Image
from scipy import ndimage

from protloc.core.errors import InputError, SetupError
from protloc.io.channels.roles import roles_from_names
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions

THREE = noise(3, 20, 30)


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        (["DAPI", "GFP"], "nucleus protein"),
        (["EGFP", "Hoechst 33342"], "protein nucleus"),
        (["LaminB1", "Dapi"], "protein nucleus"),
        (["OrigDNA", "OrigMito"], "nucleus protein"),
        (["DAPI", "Tubulin"], "nucleus protein"),
        (["DAPI", "DNA-PKcs"], "nucleus protein"),
        (["DAPI", "H2B-GFP"], "nucleus protein"),
        (["H2B-mCherry", "ERK-KTR-mNeonGreen"], "nucleus protein"),
        (["w1DAPI", "w2FITC", "w3Phalloidin"], "nucleus protein body"),
        (["DAPI", "GFP", "Tubulin"], "nucleus protein body"),
        (["DAPI", "GFP", "Cy5"], "nucleus protein -"),
        (["DIC", "Cy3"], "brightfield protein"),
        (["Hoechst"], "nucleus"),
        (["Nuclear pore"], "protein"),
        (["photoprotein"], "protein"),
        (["DAPI", "FITC", "TRITC"], None),
        (["DAPI", "GFP", "mCherry"], None),
        (["DAPI", "Hoechst", "GFP"], None),
        (["DAPI", "Tubulin", "Alexa 488"], None),
        (["GFP", ""], None),
        (["Red", "Green", "Blue"], None),
        (["", ""], None),
    ],
)
def test_roles_that_names_settle(names, roles):
    expected = roles and {role: place for place, role in enumerate(roles.split()) if role != "-"}
    assert roles_from_names(names) == expected


def test_settled_roles_are_reported(tmp_path):
    [field] = fields_of(save_ome(tmp_path / "a.tif", THREE, "CYX", ["Cy5", "GFP", "DAPI"]))
    assert_channels(field, protein=THREE[1], nucleus=THREE[2])
    assert field.notes == ("Channels: protein = 2 (GFP), nucleus = 3 (DAPI); not used: 1 (Cy5).",)


@pytest.mark.parametrize(
    "option",
    ["protein=3,nucleus=1", "Protein = tritc, nucleus = DAPI", "protein=03 nucleus=1", "protein=3"],
)
def test_channels_by_number_or_name(tmp_path, option):
    path = save_ome(tmp_path / "a.tif", THREE, "CYX", ["DAPI", "FITC", "TRITC"])
    assert_channels(fields_of(path, channels=option)[0], protein=THREE[2], nucleus=THREE[0])


def test_a_colour_is_the_one_that_the_file_shows(tmp_path):
    luts = [np.outer(np.eye(3)[c], np.arange(256)).astype(np.uint8) for c in (2, 0, 1)]
    path = save(tmp_path / "a.tif", THREE, imagej=True, metadata={"axes": "CYX", "LUTs": luts})
    [field] = fields_of(path, channels="protein=green,nucleus=blue")
    assert_channels(field, protein=THREE[2], nucleus=THREE[0])


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (None, r"are 1 \(FITC\), 2 \(FITC\), 3 \(DAPI\).*protein=1,nucleus=3 or .*=2,nucleus=3"),
        ("protein=FITC", r"fits 2 channels.*1 \(FITC\), 2 \(FITC\), 3 \(DAPI\)"),
        ("protein=4", r"no channel `4`.*3 \(DAPI\)"),
        ("protein=0", "no channel `0`"),
        ("protein=green", "no channel `green`"),
        ("protien=1", "not a role"),
        ("2,1", "no role and channel"),
        ("protein=1,protein=2", "twice"),
        ("protein=1,nucleus=1", "both protein and nucleus"),
    ],
)
def test_open_roles_are_asked_for(tmp_path, option, message):
    path = save_ome(tmp_path / "a.tif", THREE, "CYX", ["FITC", "FITC", "DAPI"])
    with pytest.raises(SetupError, match=message):
        fields_of(path, channels=option)


@pytest.mark.parametrize(
    ("name", "role"),
    [("a", "protein"), ("a_DAPI", "nucleus"), ("nucleus_01", "protein"), ("DAPI_GFP_2", "protein")],
)
def test_a_lone_channel_is_the_protein_unless_named_as_a_stain(tmp_path, name, role):
    assert list(fields_of(save(tmp_path / f"{name}.png", blobs()))[0].channels) == [role]


@pytest.mark.parametrize("tint", [(1, 1, 1), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 0.5, 0)])
@pytest.mark.parametrize("column", ["image", "protein_image"])
def test_a_single_colour_image_is_its_one_channel(tmp_path, tint, column):
    rgb = (blobs()[..., None] * np.array(tint)).round().astype(np.uint8)
    rgba = np.dstack([rgb, np.full_like(blobs(), 255)])
    for path in (
        save(tmp_path / "a.png", rgb),
        save(tmp_path / "b.png", rgba),
        save(tmp_path / "c.tif", rgb, photometric="rgb"),
    ):
        assert_channels(row_fields({column: path})[0], protein=blobs())
    [field] = row_fields({column: save(tmp_path / "d.jpg", rgb, quality=80)})
    assert np.corrcoef(field.channels["protein"].ravel(), blobs().ravel())[0, 1] > 0.98


def test_a_white_scale_bar_is_no_second_colour(tmp_path):
    rgb = np.dstack([0 * blobs(), blobs(), 0 * blobs()])
    rgb[90:92, 60:90] = 255
    assert_channels(fields_of(save(tmp_path / "a.png", rgb))[0], protein=rgb[..., 1])


@pytest.mark.parametrize(("suffix", "strength"), [("png", 1), ("png", 0.02), ("jpg", 0.4)])
def test_several_colours_are_never_merged_unasked(tmp_path, suffix, strength):
    rgb = np.dstack([0 * blobs(), blobs(1) * strength, blobs(2)]).astype(np.uint8)
    path = save(tmp_path / f"a.{suffix}", rgb)
    stored = np.asarray(Image.open(path))
    for column in ("image", "protein_image"):
        with pytest.raises(SetupError, match="--channels protein=green"):
            row_fields({column: path})
        [field] = row_fields({column: path}, channels="protein=green")
        assert_channels(field, protein=stored[..., 1])
    [field] = row_fields({"protein_image": path}, channels="protein=grey")
    np.testing.assert_allclose(field.channels["protein"], stored.mean(axis=2), rtol=1e-6)


def test_an_empty_protein_channel_is_not_swapped_for_the_nucleus(tmp_path):
    path = save(tmp_path / "a.png", np.dstack([0 * blobs(), 0 * blobs(), blobs()]))
    for files in ({"image": path}, {"protein_image": path, "nucleus_image": path}):
        [field] = row_fields(files, channels="protein=2,nucleus=3")
        assert_channels(field, protein=0 * blobs(), nucleus=blobs())


def test_grey_as_rgb_does_not_give_two_roles(tmp_path):
    path = save(tmp_path / "a.png", np.dstack([blobs()] * 3))
    with pytest.raises(InputError, match="grey stored as RGB"):
        fields_of(path, channels="protein=green,nucleus=blue")


def test_a_fourth_sample_with_content_is_a_channel(tmp_path):
    pixels = noise(20, 30, 4, dtype=np.uint8)
    [field] = fields_of(save(tmp_path / "a.png", pixels), channels="protein=4,nucleus=blue")
    assert_channels(field, protein=pixels[..., 3], nucleus=pixels[..., 2])


def test_the_atlas_merge_has_its_roles_in_its_name(tmp_path):
    rgb = np.dstack([blobs(0), blobs(1), blobs(2)])
    [field] = fields_of(save(tmp_path / "177_A9_1_blue_red_green.png", rgb))
    assert_channels(field, protein=blobs(1), nucleus=blobs(2), body=blobs(0))


RAMP = np.arange(256)
SHUFFLED = np.random.default_rng(0).permutation(256)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
@pytest.mark.parametrize(
    ("stored", "palette"),
    [
        (RAMP, np.outer(RAMP, [0, 1, 0])),
        (RAMP, np.stack([RAMP, 255 - RAMP, RAMP // 2], axis=1)),
        (RAMP, np.outer(255 - RAMP, [1, 1, 1])),
        (255 - RAMP, np.outer(255 - RAMP, [1, 1, 1])),
        (SHUFFLED, np.outer(np.argsort(SHUFFLED), [1, 1, 1])),
    ],
    ids=["green table", "heat table", "inverted view", "packed, falling", "packed"],
)
def test_palettes_give_the_intensities(tmp_path, suffix, stored, palette):
    image = Image.fromarray(stored[blobs()].astype(np.uint8))
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(tmp_path / f"a.{suffix}")
    assert_channels(fields_of(tmp_path / f"a.{suffix}")[0], protein=blobs())


@pytest.mark.parametrize("how", ["shaped", "pages", "appended"])
def test_planes_without_axes_are_asked_about(tmp_path, how):
    pixels, path = noise(6, 20, 30), tmp_path / "a.tif"
    if how == "appended":
        for plane in pixels:
            tifffile.imwrite(path, plane, append=True)
    else:
        save(path, pixels, metadata={} if how == "shaped" else None)
    with pytest.raises(SetupError, match=r"6 planes.*--axes Z"):
        fields_of(path)
    assert_channels(fields_of(path, axes="zyx")[0], protein=pixels.max(axis=0))
    assert_channels(fields_of(path, axes="T")[4], protein=pixels[4])
    option = "protein=2,nucleus=1"
    assert_channels(fields_of(path, channels=option)[0], protein=pixels[1], nucleus=pixels[0])
    [field] = fields_of(path, channels=option, axes="ZC2")
    assert_channels(field, protein=pixels[1::2].max(axis=0), nucleus=pixels[::2].max(axis=0))
    for axes in ("ZC", "ZC4", "Q", "ZZ", "Z0"):
        with pytest.raises(SetupError, match="--axes"):
            fields_of(path, axes=axes)


def test_a_long_stack_is_not_taken_for_channels(tmp_path):
    with pytest.raises(SetupError, match="--axes"):
        fields_of(save(tmp_path / "a.tif", noise(30, 20, 30)), channels="protein=2,nucleus=1")


@pytest.mark.parametrize("count", [2, 5])
def test_an_array_with_its_channels_last(tmp_path, count):
    pixels = noise(20, 30, count)
    [field] = fields_of(save(tmp_path / "a.tif", pixels), channels="protein=2,nucleus=1")
    assert_channels(field, protein=pixels[..., 1], nucleus=pixels[..., 0])


def test_channels_that_imagej_calls_slices(tmp_path):
    path = save(tmp_path / "a.tif", THREE, imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(SetupError, match="--axes C"):
        fields_of(path, channels="protein=2,nucleus=1")
    [field] = fields_of(path, channels="protein=2,nucleus=1", axes="C")
    assert_channels(field, protein=THREE[1], nucleus=THREE[0])


def test_axes_never_merges_what_the_file_calls_channels(tmp_path):
    path = save_ome(tmp_path / "a.tif", THREE[:2], "CYX", ["DAPI", "GFP"])
    assert_channels(fields_of(path, axes="Z")[0], protein=THREE[1], nucleus=THREE[0])


def test_z_projections_and_best_focus(tmp_path):
    sharp = (blobs() > 60) * 1000.0
    protein = np.stack([ndimage.gaussian_filter(sharp, sigma) for sigma in (6, 3, 1, 2.5)])
    protein += np.random.default_rng(0).normal(0, 20, protein.shape)
    pixels = np.stack([protein, protein[::-1]]).astype(np.float32)
    path = save_ome(tmp_path / "a.tif", pixels, "CZYX", ["GFP", "DAPI"])
    assert_channels(fields_of(path)[0], protein=pixels[0].max(0), nucleus=pixels[1].max(0))
    assert_channels(fields_of(path, z="focus")[0], protein=pixels[0, 2], nucleus=pixels[1, 2])
    mean = fields_of(path, z="mean")[0].channels["protein"]
    np.testing.assert_allclose(mean, pixels[0].mean(axis=0), atol=1e-3)
    [field] = row_fields({"brightfield_image": path}, channels="brightfield=2")
    assert_channels(field, brightfield=pixels[1, 1])


@pytest.mark.parametrize("z", ["max", "mean"])
def test_pixels_that_are_not_finite_are_marked_and_filled(tmp_path, z):
    pixels = np.repeat(noise(1, 20, 30, dtype=np.float32), 2, axis=0)
    expected = pixels[0].copy()
    pixels[:, 3, 4], pixels[:, 5, 6], pixels[0, 7, 8] = np.nan, np.inf, np.nan
    [field] = fields_of(save_ome(tmp_path / "a.tif", pixels, "ZYX"), z=z)
    assert np.argwhere(field.missing).tolist() == [[3, 4], [5, 6]]
    expected[field.missing] = expected[~field.missing].min()
    assert_channels(field, protein=expected)


def test_the_images_of_a_row_must_match(tmp_path):
    files = {
        "protein_image": save_ome(tmp_path / "a.tif", THREE, "TYX"),
        "nucleus_image": save(tmp_path / "b.tif", THREE[0]),
    }
    with pytest.raises(InputError, match=r"b\.tif.*1 time points.*a\.tif has 3"):
        row_fields(files)
    with pytest.raises(InputError, match="names no image"):
        row_fields({"mask": files["nucleus_image"]})


def test_ihc_images_are_unmixed(tmp_path):
    dab = blobs()[..., None] / 255 * np.array([0.27, 0.57, 0.78])
    save(tmp_path / "a.png", (250 * 10**-dab).astype(np.uint8))
    assert list(open_input(tmp_path, ReadOptions("ihc")).table) == ["ihc_image"]
    [field] = fields_of(tmp_path, channels="ihc")
    assert field.stain.name == "ihc"
    assert np.corrcoef(field.channels["protein"].ravel(), blobs().ravel())[0, 1] > 0.95
    with pytest.raises(InputError, match=r"b\.png: It is not a colour image"):
        fields_of(save(tmp_path / "b.png", blobs()), channels="ihc")
