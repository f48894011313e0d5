import csv

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from protloc.io.tables import read_csv, write_csv


def test_formulas_become_text_and_numbers_stay(tmp_path):
    risky = ["=1+1", "+Dox", "-Dox", "@SUM(A1)", " =A1", "\t=A1", "-2+3"]
    safe = ["-1.5", "+2", "-1e-3", "01", "NA", "a=b", "-"]
    table = pd.DataFrame({"=name": risky, "text": safe, "x": -np.arange(1.0, 8)})
    table["kind"] = pd.Categorical(risky)
    write_csv(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["'=name", "text", "x", "kind"]
    assert lines == [
        [f"'{a}", b, f"-{i + 1}.0", f"'{a}"]
        for i, (a, b) in enumerate(zip(risky, safe, strict=True))
    ]
    assert list(table["=name"]) == risky


def test_missing_values_are_empty(tmp_path):
    write_csv(
        pd.DataFrame({"a": ["=x", None], "b": [np.nan, 1.5], "c": [None, 2]}, dtype=object),
        tmp_path / "t.csv",
    )
    assert read_csv(tmp_path / "t.csv").to_numpy().tolist() == [["=x", "", ""], ["", "1.5", "2"]]


TEXT = st.text("'=+-@ \t\r\n\",;1.eaµ", max_size=5)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.integers(1, 2).flatmap(
        lambda n: st.lists(st.lists(TEXT, min_size=n, max_size=n), min_size=1)
    )
)
def test_reading_undoes_writing(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_csv(pd.DataFrame(lines, columns=["a", "-b"][: len(lines[0])]), path)
    assert read_csv(path).to_numpy().tolist() == lines
