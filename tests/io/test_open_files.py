from contextlib import contextmanager

import numpy as np
import pytest
import tifffile

import protloc
from protloc.io import open_files
from protloc.io.formats.files import open_image
from protloc.io.open_files import MOST_KEPT, keeping_files_open, open_fields


@pytest.fixture
def events(monkeypatch):
    """1 for each file that is opened, and -1 for each that is closed."""
    found = []

    @contextmanager
    def counted(*arguments):
        with open_image(*arguments) as stacks:
            found.append(1)
            yield stacks
        found.append(-1)

    monkeypatch.setattr(open_files, "open_image", counted)
    return found


def film(path, value=0, frames=20):
    tifffile.imwrite(path, np.full((frames, 8, 8), value, np.uint8), metadata={"axes": "TYX"})
    return path


def first_pixel(path):
    with open_fields(path, None) as (stack,):
        return stack.read({})[0, 0]


def test_the_rows_of_one_file_open_it_once_and_the_run_closes_it(tmp_path, events):
    sheet = protloc.example_sheet().head(3)
    with tifffile.TiffWriter(tmp_path / "plate.ome.tif") as writer:
        for pair in sheet[["nucleus_image", "protein_image"]].to_numpy():
            writer.write(np.stack(pair), metadata={"axes": "CYX"})
    result = protloc.locate(tmp_path / "plate.ome.tif", channels="nucleus=1,protein=2")
    assert events == [1, -1]
    assert result.images["nuclear_ratio"].equals(protloc.segment(sheet).images["nuclear_ratio"])


def test_a_file_that_is_replaced_is_read_anew(tmp_path):
    with keeping_files_open():
        assert first_pixel(film(tmp_path / "film.tif", 1)) == 1
        assert first_pixel(film(tmp_path / "new.tif", 2).replace(tmp_path / "film.tif")) == 2


def test_few_files_stay_open_and_none_is_closed_while_it_is_read(tmp_path, events):
    with keeping_files_open(), open_fields(film(tmp_path / "first.tif", 7), None) as (stack,):
        for number in range(2 * MOST_KEPT):
            assert first_pixel(film(tmp_path / f"{number}.tif", number)) == number
        assert sum(events) == MOST_KEPT + 1
        assert stack.read({"T": 19})[0, 0] == 7
    assert sum(events) == 0


def test_files_are_closed_at_once_if_short_or_outside_a_run(tmp_path, events):
    first_pixel(film(tmp_path / "long.tif"))
    with keeping_files_open():
        first_pixel(film(tmp_path / "short.tif", frames=2))
        assert events == [1, -1, 1, -1]
