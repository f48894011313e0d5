import numpy as np
import pytest
from helpers.simulated_tissue import DAB, HAEMATOXYLIN, section

from protloc.core.errors import InputError
from protloc.io.channels.unmixing import ihc_field

#: DAB and haematoxylin of four stripes, the first of which is glass.
AMOUNTS = np.array([[0, 0], [0.8, 0], [0, 0.5], [0.4, 0.3]])


def stripes(colours):
    return np.tile(np.repeat(colours, 20, axis=0), (40, 1, 1))


def amounts_in(field):
    return np.c_[field.channels["protein"][20, 10::20], field.channels["nucleus"][20, 10::20]]


@pytest.mark.parametrize("haematoxylin", [HAEMATOXYLIN, [0.87, 0.46, 0.18], [0.58, 0.76, 0.29]])
def test_known_amounts_come_back_whatever_the_lamp_and_the_haematoxylin(haematoxylin):
    field = ihc_field(stripes([250, 228, 190] * 10 ** -(AMOUNTS @ [DAB, haematoxylin])), 0.5)
    assert amounts_in(field) == pytest.approx(AMOUNTS, abs=0.01)
    assert (field.stain.name, field.pixel_size_um) == ("ihc", 0.5)
    assert "({:.2f}, {:.2f}, {:.2f}) for haematoxylin".format(*haematoxylin) in field.notes[0]


def test_linear_unmixing_inverts_the_papers_mixing():
    vectors = [[0.457, 0.582, 0.672], [0.628, 0.622, 0.467]]
    field = ihc_field(stripes(255 - 255 * AMOUNTS @ vectors), unmixing="linear")
    assert amounts_in(field) * np.log(10) == pytest.approx(AMOUNTS, abs=1e-4)


def test_bit_depth_changes_nothing():
    image = section(0.8, 0.2, positive=0.5)[0]
    expected = ihc_field(image).channels
    for other in (image.astype(np.uint16) * 16, image.astype(np.uint16) * 257, image / 255):
        for role, image in ihc_field(other).channels.items():
            np.testing.assert_allclose(image, expected[role], atol=2e-3)


def test_a_black_surround_and_missing_pixels_are_no_stain():
    image = section()[0].astype(float)
    image[:60, :90], image[200, 200] = 0, np.nan
    field = ihc_field(image)
    assert field.channels["protein"].max() < 0.1
    assert np.argwhere(field.missing).tolist() == [[200, 200]]


def test_grey_and_fluorescence_images_are_refused():
    image = section(0.8)[0]
    with pytest.raises(InputError, match="grey"):
        ihc_field(image[..., [1, 1, 1]])
    with pytest.raises(InputError, match="mostly black"):
        ihc_field(np.where(image[..., 2:] < 100, image, 2))
