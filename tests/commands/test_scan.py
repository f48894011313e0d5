import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import protloc
from protloc.cli.app import app
from protloc.io.inputs import open_input


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a_dapi.tif", "a_gfp.tif", "b.oib"):
        (tmp_path / "in" / name).touch()
    return tmp_path / "in"


def test_the_command_writes_a_sheet_and_lists_what_it_left_out(folder, tmp_path):
    result = CliRunner().invoke(app, ["scan", str(folder), "-o", str(tmp_path / "s.csv")])
    assert result.exit_code == 0
    assert "b.oib" in result.output
    assert list(open_input(tmp_path / "s.csv").rows()) == list(open_input(folder).rows())


def test_open_roles_and_treatment_folders_are_explained(tmp_path):
    for name in ("control", "drug"):
        (tmp_path / name).mkdir()
        pixels = np.ones((2, 8, 8), np.uint8)
        tifffile.imwrite(tmp_path / name / "a.tif", pixels, imagej=True, metadata={"axes": "CYX"})
    notes = " ".join(protloc.scan(tmp_path, tmp_path / "s.csv").notes)
    assert "--channels protein=1,nucleus=2 or --channels protein=2,nucleus=1" in notes
    assert "`location` to `condition`" in notes
    assert list(open_input(tmp_path / "s.csv").row_names()) == ["control/a.tif", "drug/a.tif"]


def test_an_edited_sheet_is_not_replaced_unasked(folder, tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("mine")
    with pytest.raises(protloc.InputError, match="--overwrite"):
        protloc.scan(folder, path)
    assert path.read_text() == "mine"
    assert protloc.scan(folder, path, overwrite=True).table["protein_image"][0] == "in/a_gfp.tif"
