import numpy as np
import pytest
import shapely
from shapely.geometry import shape

from protloc.io.tables import beside_results, distinct_names
from protloc.runs.exports.geojson import outline


def drawn(*lines):
    return np.array([[mark == "#" for mark in line] for line in lines])


def assert_exact(mask):
    """Valid, and the very area that shapely gets by joining the pixels' squares."""
    geometry = shape(outline(mask, 30, 7))
    y, x = np.nonzero(mask)
    assert geometry.is_valid, shapely.is_valid_reason(geometry)
    assert geometry.equals(shapely.union_all(shapely.box(x + 30, y + 7, x + 31, y + 8)))
    parts = shapely.get_parts(geometry)
    assert all(p.exterior.is_ccw and not any(r.is_ccw for r in p.interiors) for p in parts)
    return [len(part.interiors) for part in parts]


@pytest.mark.parametrize(
    "lines, holes",
    [
        (["#"], [0]),
        (["####"], [0]),
        (["###", "#.#", "###"], [1]),
        (["#.", ".#"], [0, 0]),
        (["##.", "#.#", "###"], [1]),  # The hole meets the outside at a corner.
        (["####", "#.##", "##.#", "####"], [2]),
        (["#####", "#...#", "#.#.#", "#...#", "#####"], [1, 0]),
    ],
)
def test_awkward_shapes_give_valid_polygons(lines, holes):
    assert assert_exact(drawn(*lines)) == holes


@pytest.mark.parametrize("density", [0.3, 0.55, 0.7, 0.9])
def test_random_masks_are_outlined_exactly(density):
    rng = np.random.default_rng(0)
    for _ in range(10):
        assert_exact(rng.random((14, 17)) < density)


def test_names_differ_by_more_than_case():
    assert distinct_names(["a", "A", "a_2", "a"]) == ["a", "A_3", "a_2", "a_4"]
    assert beside_results(["x", "cell"], ["X", "sheet_x", "note"]) == [
        "sheet_X",
        "sheet_x_2",
        "note",
    ]
