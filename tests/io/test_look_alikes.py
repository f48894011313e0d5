"""Names and layouts that look like something they are not."""

import os
import sys

import numpy as np
import pytest
import tifffile

from protloc.core.errors import InputError
from protloc.io.fields import read_fields
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions


def folder_of(folder, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(folder / name, np.eye(8, dtype=np.uint8))
    return open_input(folder)


@pytest.mark.parametrize(
    "stems", [["SOX2_P14_0", "GAPDH_P14_0"], ["P14_SOX2", "P14_GAPDH", "P21_SOX2"]]
)
def test_an_age_or_passage_is_not_a_well(tmp_path, stems):
    names = [f"{stem}_{channel}.tif" for stem in stems for channel in ("GFP", "DAPI")]
    assert "well" not in folder_of(tmp_path, names).table


def test_wells_of_two_plates_stay_apart(tmp_path):
    stems = [f"plate{plate}_{well}_site1" for plate in (1, 2) for well in ("A01", "B02")]
    table = folder_of(tmp_path, [f"{s}_{c}.tif" for s in stems for c in ("GFP", "DAPI")]).table
    assert list(table["plate"] + table["well"]) == [
        "plate1A01",
        "plate1B02",
        "plate2A01",
        "plate2B02",
    ]


def test_the_frames_of_a_film_are_one_group(tmp_path):
    table = folder_of(tmp_path, [f"film{n}_t0{t}.tif" for n in (1, 2) for t in (1, 2)]).table
    assert list(table["group"]) == ["film1", "film1", "film2", "film2"]


def test_results_beside_images_hide_nothing(tmp_path):
    folder_of(tmp_path, ["Golgi/a.tif", "Nucleoli/b.tif", "Nucleoli/masks/row00001_cell.tif"])
    (tmp_path / "Nucleoli" / "run.json").write_text("{}")
    sheet = open_input(tmp_path)
    assert (list(sheet.table["location"]), sheet.unplaced) == (["Golgi", "Nucleoli"], ())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_text_is_listed(tmp_path):
    sheet = folder_of(tmp_path, ["a.tif", os.fsdecode(b"10\xb5M.tif")])
    assert len(sheet.table) == 1
    assert sheet.unplaced[0].startswith("10?M.tif")


def test_one_picture_cannot_have_two_roles(tmp_path):
    folder_of(tmp_path, ["a.tif"])
    (tmp_path / "sheet.csv").write_text("protein_image,nucleus_image\na.tif,a.tif\n")
    with pytest.raises(InputError, match="two roles"):
        list(read_fields(open_input(tmp_path / "sheet.csv").row(1), ReadOptions()))
