import base64
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from protloc.report.histograms import HEIGHT, WIDTH, histogram, ticks

SVG = "{http://www.w3.org/2000/svg}"


def drawn(values, calls, **options):
    cells = pd.DataFrame({"value": values, "predicted": calls})
    uri = histogram(cells, "value", "a < b", {"A": "red", "B": "blue"}, **options)
    return ElementTree.fromstring(base64.b64decode(uri.partition(",")[2]))


def test_bars_stack_and_read_true_against_the_axes():
    svg = drawn([0, 0, 0, 0, 8, np.nan], ["A", "A", "A", "B", "B", "B"])
    bars = [
        (bar.get("fill"), *(float(bar.get(name)) for name in ("x", "y", "height")))
        for bar in svg.iter(f"{SVG}rect")
    ]
    cell = HEIGHT / 4
    assert bars == [
        ("red", 0, cell, 3 * cell),
        ("blue", 0, 0, cell),
        ("blue", WIDTH * 7 / 8, 3 * cell, cell),
    ]
    texts = {text.text: text for text in svg.iter(f"{SVG}text")}
    assert float(texts["6"].get("x")) == WIDTH * 6 / 8 and "a < b" in texts


def test_one_value_and_a_far_line_fit_the_plot():
    (bar,) = drawn([3.0], ["A"], line=-1).iter(f"{SVG}rect")
    assert 0.8 * WIDTH < float(bar.get("x")) < WIDTH


@pytest.mark.parametrize(
    ("limits", "expected"),
    [((0, 10), range(0, 11, 2)), ((-0.76, 0.49), [-0.5, 0]), ((0, 2, 1), [0, 1, 2])],
)
def test_ticks_are_round(limits, expected):
    assert list(ticks(*limits)) == pytest.approx(list(expected))
