import numpy as np
import pytest
from helpers.drawn_cells import count, draw_cells, noisy, overlaps

from protloc.core.field import Field
from protloc.core.filters import distance_inside, gaussian
from protloc.segmentation.cells import find_cells


def walls(cells, width):
    """1 along each cell's edge."""
    inside = sum(distance_inside(cells == i) for i in range(1, cells.max() + 1))
    return gaussian((inside > 0) & (inside <= width), 0.8)


def assert_found(image, truth):
    cells = find_cells(Field({"brightfield": noisy(image, 1.5, 120)}))
    assert (cells.unit, cells.nuclei, count(cells.labels)) == ("cell", None, count(truth))
    assert overlaps(cells.labels, truth).min() > 0.65


@pytest.mark.parametrize("diameter", [12, 40])
@pytest.mark.parametrize("spacing", [2.0, 4.0], ids=["packed", "apart"])
@pytest.mark.parametrize("contrast", [60, -60], ids=["phase", "bright-field"])
def test_cells_with_walls(diameter, spacing, contrast):
    truth = draw_cells(diameter, 4, 4, spacing).cells
    assert_found(contrast * walls(truth, diameter / 8), truth)


@pytest.mark.parametrize("diameter", [15, 50])
def test_dic_relief_under_uneven_light(diameter):
    truth = draw_cells(diameter, 2, 3, 4).cells
    grains = gaussian(np.random.default_rng(0).normal(0, 1, truth.shape), 1.5)
    thickness = gaussian(np.sqrt(distance_inside(truth > 0)) + 3 * grains * (truth > 0), 1)
    light = np.linspace(-40, 40, truth.shape[1])
    assert_found(60 * sum(np.gradient(thickness)) + light, truth)


@pytest.mark.parametrize("contrast", [60, 0], ids=["visible", "invisible"])
def test_nuclei_take_bright_field_outlines_only_where_cells_show(contrast):
    drawing = draw_cells(20, spacing=4)
    image = noisy(contrast * walls(drawing.cells, 2))
    cells = find_cells(Field({"brightfield": image, "nucleus": noisy(drawing.paint(100))}))
    assert count(cells.labels) == count(cells.nuclei) == 9
    assert (overlaps(cells.labels, drawing.cells).min() > 0.7) == bool(contrast)
