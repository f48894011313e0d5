import numpy as np
import pytest
from helpers.image_files import noise, row_fields, save, save_ome
from PIL import Image

from protloc.core.errors import InputError

OBJECTS = np.zeros((40, 60), np.uint8)
OBJECTS[2:12, 2:12], OBJECTS[2:12, 30:40], OBJECTS[20:30, 10:50] = 1, 2, 3


def read_mask(path):
    image = save(path.with_name("image.tif"), noise(*OBJECTS.shape))
    [field] = row_fields({"image": image, "mask": path})
    assert field.mask.dtype == np.int32
    return field.mask


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.float32])
def test_ids_are_kept(tmp_path, dtype):
    labels = np.array([0, 70_000, 7, 300])[OBJECTS]
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.tif", labels.astype(dtype))), labels)


def test_more_than_255_objects(tmp_path):
    labels = np.arange(OBJECTS.size, dtype=np.uint16).reshape(OBJECTS.shape) // 2
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.png", labels)), labels)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("m.png", np.uint8(255)),
        ("m.png", True),
        ("m.tif", True),
        ("m.tif", np.uint16(1)),
        ("m.tif", np.float32(1)),
        ("m.jpg", np.uint8(255)),
        ("m.png", np.full(3, 255, np.uint8)),
        ("m.png", np.array([255, 0, 0], np.uint8)),
    ],
)
def test_a_binary_mask_is_split_into_objects(tmp_path, name, value):
    binary = np.multiply.outer(OBJECTS > 0, value)
    np.testing.assert_array_equal(read_mask(save(tmp_path / name, binary)), OBJECTS)


def test_one_object_keeps_its_id_and_none_is_allowed(tmp_path):
    assert read_mask(save(tmp_path / "m.png", (OBJECTS == 2) * np.uint8(7))).max() == 7
    assert not read_mask(save(tmp_path / "m.png", 0 * OBJECTS)).any()


def test_a_palette_mask_keeps_its_ids(tmp_path):
    image = Image.fromarray(OBJECTS * 5)
    image.putpalette([0, 0, 0, *noise(255 * 3, dtype=np.uint8)])
    image.save(tmp_path / "m.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png"), OBJECTS * 5)


def test_black_is_background_wherever_a_packed_palette_puts_it(tmp_path):
    image = Image.fromarray((OBJECTS == 0).astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / "m.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png"), OBJECTS)


@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("m.tif", OBJECTS[:, :50], r"m\.tif: It is 50 x 40 pixels, but image\.tif .* 60 x 40"),
        ("m.tif", OBJECTS / 3, "fractional"),
        ("m.tif", OBJECTS.astype(np.int16) - 1, "negative"),
        ("m.png", np.minimum(OBJECTS, 1) + 1, "background is unclear"),
        ("m.jpg", OBJECTS * 40, "JPEG"),
        ("m.tif", np.stack([OBJECTS] * 5), "5 planes"),
    ],
)
def test_unusable_masks_are_refused(tmp_path, name, mask, message):
    with pytest.raises(InputError, match=message):
        read_mask(save(tmp_path / name, mask))


def test_a_film_has_one_mask_or_one_for_each_frame(tmp_path):
    files = {
        "image": save_ome(tmp_path / "a.tif", noise(2, *OBJECTS.shape), "TYX"),
        "mask": save(tmp_path / "m.tif", np.stack([OBJECTS, OBJECTS * 2])),
        "nucleus_mask": save(tmp_path / "n.tif", OBJECTS),
    }
    ids = [(field.mask.max(), field.nucleus_mask.max()) for field in row_fields(files)]
    assert ids == [(3, 3), (6, 3)]
