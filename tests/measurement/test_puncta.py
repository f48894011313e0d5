from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.spotted_cells import Culture, measure
from protloc.core.cells import Cells
from protloc.io.rendering import PUNCTUM_OUTLINE, render_puncta, rgb
from protloc.measurement.puncta import counted_circles, find_puncta


def culture(diameter=40):
    return Culture(diameter, np.random.default_rng(0), grid=3)


@pytest.mark.parametrize("diameter", [30, 70])
@pytest.mark.parametrize("photons", [15, 200])
@pytest.mark.parametrize(("count", "width"), [(12, 0), (4, 2.5)])
def test_spots_and_granules_are_counted(diameter, photons, count, width):
    drawn = culture(diameter)
    table = measure(drawn.field(drawn.cytosol() + 4 * drawn.spots(count, width), photons))
    assert table.puncta_count.mean() == pytest.approx(count, rel=0.1)


def test_place_size_and_share_of_drawn_spots():
    drawn, sigma = culture(), 2.0
    y, x = np.indices(drawn.cells.shape)
    spots = sum(np.exp(-((y - 62) ** 2 + (x - at) ** 2) / (2 * sigma**2)) for at in (28, 66))
    protein = (drawn.cells > 0) + 10 * spots
    field = drawn.field(protein, 200)
    first, *others = measure(field).itertuples()
    assert (first.puncta_count, first.nuclear_puncta_count) == (2, 1)
    assert first.puncta_area == pytest.approx(2 * np.pi * np.log(2) * sigma**2, rel=0.2)
    share = 10 * spots.sum() / protein[drawn.cells == 1].sum()
    assert first.puncta_fraction == pytest.approx(share, rel=0.08)
    assert {(each.puncta_count, each.puncta_fraction) for each in others} == {(0, 0)}
    puncta = find_puncta(field, Cells(drawn.cells, drawn.nuclei, "cell", first.scale))
    assert [*sorted(puncta.x), *puncta.y] == pytest.approx([28, 66, 62, 62], abs=0.3)


@pytest.mark.parametrize("fault", ["none", "hot pixels", "jpeg", "resampled"])
@pytest.mark.parametrize("photons", [5, 200])
def test_rims_and_noise_are_no_puncta(fault, photons):
    drawn = culture()
    field = drawn.field(drawn.cytosol(3) + 2 * drawn.rim(drawn.nuclei), photons)
    image = field.channels["protein"]
    if fault == "hot pixels":
        image[::23, ::29] += 3000
    elif fault == "jpeg":
        grey = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        image[:] = cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 0)
    elif fault == "resampled":
        image[:] = cv2.resize(image[::2, ::2], image.shape, interpolation=cv2.INTER_CUBIC)
    assert (measure(field).puncta_count == 0).all()


def test_a_fibre_is_no_row_of_puncta():
    drawn = culture()
    assert (measure(drawn.field(drawn.cytosol() + 3 * drawn.fibres(1), 30)).puncta_count == 0).all()


def test_the_drawn_puncta_are_the_counted_ones():
    drawn = culture()
    spots = drawn.spots(6)
    field = drawn.field(np.roll(drawn.cytosol(3) + 8 * spots, 4, axis=1), 200)
    row = measure(field).iloc[4]
    saved = Cells(drawn.cells, drawn.nuclei, "cell", np.nan)
    (circles,) = counted_circles(field, saved, [row])
    assert (row.shift_x, len(circles)) == (4, row.puncta_count)
    x, y = circles[:, :2].T.astype(int)
    assert (spots[y, x - 4] > 0.3).all()
    for shown in (circles, circles[:0]):
        off = np.abs(render_puncta(field, saved, row.cell, shown) - np.array(rgb(PUNCTUM_OUTLINE)))
        assert (off.max(axis=2) < 60).any() == bool(len(shown))


def test_no_nucleus_no_nuclear_count():
    drawn = culture()
    field = drawn.field(drawn.cytosol() + 4 * drawn.spots(5), 200)
    table = measure(replace(field, nucleus_mask=drawn.nuclei * (drawn.nuclei != 2)))
    for name in ("nuclear_puncta_count", "nuclear_fraction"):
        assert table.cell[table[name].isna()].tolist() == [2]
