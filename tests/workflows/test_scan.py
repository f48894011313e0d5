import pytest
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


def test_an_edited_sheet_is_not_replaced_unasked(folder, tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("mine")
    with pytest.raises(protloc.InputError, match="--overwrite"):
        protloc.scan(folder, path)
    assert path.read_text() == "mine"
    assert protloc.scan(folder, path, overwrite=True).table["protein_image"][0] == "in/a_gfp.tif"
