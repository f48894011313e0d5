"""What other tools make of a result folder, asked of those tools where Python can."""

import json
import shutil
import sys

import anndata
import numpy as np
import pandas as pd
import pycytominer
import pytest
import tifffile
from helpers.sheets import write_sheet
from shapely.geometry import shape
from typer.testing import CliRunner

import protloc
from protloc.cli.app import app
from protloc.core.cells import Cells
from protloc.io.mask_files import MaskPage, encode_masks
from protloc.io.simulation import simulate_field
from protloc.io.tables import read_csv, write_csv
from protloc.runs import feature_file
from protloc.runs.masks import MaskStore

PLACES = [("1", "A1", "Cytosol"), ("1", "A01", "Cytosol"), ("1", "B2", "Nucleoplasm")]
PLACES += [("2", "B2", "Nucleoplasm")]
OWN = {"protein": "NA", "replicate": "01", "Note": "=1+1", "note": "µ", "X": "7", "mg/ml": "0.50"}
OWN |= {"Metadata_Site": "3", "Cells_seeded": "900"}


@pytest.fixture(scope="module")
def located(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    rows = [dict(zip(("plate", "well", "location"), each, strict=True)) | OWN for each in PLACES]
    sheet = write_sheet(folder, rows)
    model = protloc.train(sheet, folder / "two.model", jobs=1).path
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(feature_file, "ROW_GROUP_SIZE", 5)
        return protloc.locate(sheet, folder / "result", model=model, jobs=1)


@pytest.fixture
def folder(located, tmp_path):
    return shutil.copytree(located.path, tmp_path / "result")


def objects(path):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(path.read_text(), parse_constant=refuse)["features"]


def test_pycytominer_aggregates_by_well_with_its_defaults(located):
    table = pd.read_parquet(located.path / "features.parquet")
    profiles = pycytominer.aggregate(table)
    wells = profiles[["Metadata_Plate", "Metadata_Well"]].to_numpy().tolist()
    assert wells == [["1", "A01"], ["1", "B02"], ["2", "B02"]]
    is_metadata = table.columns.str.startswith("Metadata_")
    assert list(is_metadata) == sorted(is_metadata, reverse=True)
    assert list(profiles.columns[2:]) == list(table.columns[~is_metadata])
    first = table.loc[table["Metadata_row"] <= 2, ~is_metadata]
    np.testing.assert_allclose(profiles.iloc[0, 2:].to_numpy(float), first.median(), atol=1e-5)
    assert pycytominer.normalize(profiles).shape == profiles.shape


def test_the_sheet_keeps_its_text_under_distinct_names(located):
    table = pd.read_parquet(located.path / "features.parquet")
    assert table.columns.str.casefold().is_unique
    names = ["protein", "replicate", "Note", "note_2", "sheet_X", "mg/ml", "Site", "Cells_seeded"]
    assert [table[f"Metadata_{name}"].iat[0] for name in names] == list(OWN.values())


def test_rows_without_wells_are_not_pooled_and_shared_features_stay_apart(tmp_path):
    sheet = write_sheet(tmp_path, [{"location": "Cytosol"}] * 2)
    out = protloc.measure(sheet, tmp_path / "out", features="histogram,histogram:x", jobs=1).path
    profiles = pycytominer.aggregate(pd.read_parquet(out / "features.parquet"))
    assert list(profiles["Metadata_Well"]) == ["row00001", "row00002"]
    assert profiles["Cells_histogram_mean"].equals(profiles["Cells_histogram_mean_2"])
    assert anndata.read_h5ad(protloc.export(out, to="anndata")["anndata"]).shape == (8, 14)
    assert [
        len(objects(path)) for path in protloc.export(out, to="geojson")["geojson"].iterdir()
    ] == [4, 4]


def test_anndata_holds_features_calls_and_the_sheet(located, folder):
    table = anndata.read_h5ad(protloc.export(folder, to="anndata")["anndata"])
    stored = pd.read_parquet(folder / "features.parquet").filter(regex="^Cells_")
    np.testing.assert_array_equal(table.X, stored)
    assert list(table.var_names) == list(stored.columns)
    assert table.obs_names.is_unique
    for name in ("row", "cell", "predicted", "confidence", "counted", "flags"):
        assert list(table.obs[name]) == list(located.cells[name])
    np.testing.assert_array_equal(table.obsm["spatial"], located.cells[["x", "y"]])
    assert list(table.obs["location"]) == [PLACES[row - 1][2] for row in table.obs["row"]]
    names = ["protein", "replicate", "Note", "note_2", "sheet_X", "mg_ml"]
    assert [table.obs[name].iat[0] for name in names] == list(OWN.values())[:6]
    assert json.loads(table.uns["protloc"]["run"])["identity"]["command"] == "locate"


def test_sorted_and_filtered_tables_keep_each_cell_with_its_own_values(located, folder):
    write_csv(read_csv(folder / "cells.csv").iloc[::-3], folder / "cells.csv")
    write_csv(read_csv(folder / "images.csv").iloc[::-1], folder / "images.csv")
    table = anndata.read_h5ad(protloc.export(folder, to="anndata")["anndata"])
    stored = pd.read_parquet(folder / "features.parquet").iloc[::-3]
    np.testing.assert_array_equal(table.X, stored.filter(regex="^Cells_"))
    assert list(table.obs["location"]) == list(stored["Metadata_location"])


def test_cells_that_the_run_did_not_find_are_refused(folder):
    write_csv(read_csv(folder / "cells.csv").replace({"cell": {"1": "99"}}), folder / "cells.csv")
    for name in ("anndata", "geojson"):
        with pytest.raises(protloc.InputError, match="no longer fits"):
            protloc.export(folder, to=name)


def test_without_anndata_the_message_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(protloc.InputError, match=r"pip install .*\[anndata\]"):
        protloc.export(folder, to="geojson,anndata")
    assert not (folder / "geojson").exists()


def test_geojson_has_each_cell_where_its_table_and_masks_say(located, folder):
    files = sorted(protloc.export(folder, to=["geojson"])["geojson"].iterdir())
    assert [path.name for path in files[:1]] == ["row00001_s0_1_protein.geojson"]
    found = [each for path in files for each in objects(path)]
    for each, cell in zip(found, located.cells.itertuples(), strict=True):
        body, nucleus = shape(each["geometry"]), shape(each["nucleusGeometry"])
        nuclei = tifffile.imread(folder / f"masks/row{cell.row:05d}_nucleus.tif")
        assert (body.area, nucleus.area) == (cell.area, (nuclei == cell.cell).sum())
        assert body.is_valid and body.contains(nucleus)
        assert body.centroid.coords[0] == pytest.approx((cell.x + 0.5, cell.y + 0.5), abs=0.06)
        properties = each["properties"]
        assert properties["objectType"] == "cell"
        assert properties["classification"]["name"] == cell.predicted
        assert properties["measurements"]["nuclear_ratio"] == cell.nuclear_ratio
        assert properties["metadata"]["compartment"] == cell.compartment


def test_the_command_replaces_nothing_unasked(folder):
    words = ["export", str(folder), "--to", "anndata,geojson"]
    assert CliRunner().invoke(app, words).output.count("Wrote") == 2
    (folder / "cells.h5ad").write_text("the user's own analysis")
    assert "--overwrite" in str(CliRunner().invoke(app, words).exception)
    assert (folder / "cells.h5ad").read_text() == "the user's own analysis"
    assert CliRunner().invoke(app, [*words, "--overwrite"]).exit_code == 0
    with pytest.raises(protloc.InputError, match="Choose from: anndata, geojson"):
        protloc.export(folder, to="loom")


def write_film(path, *grids):
    """A series for each grid, of a blank frame and then two with cells."""
    rng = np.random.default_rng(0)
    with tifffile.TiffWriter(path, ome=True) as writer:
        for grid in grids:
            fields = [simulate_field("Cytosol", rng, grid=grid, radius=16) for _ in range(3)]
            film = np.array([[field.protein, field.nucleus] for field in fields])
            film[0] = 0
            facts = {"PhysicalSizeX": 0.4, "PhysicalSizeY": 0.4, "TimeIncrement": 30.0}
            writer.write(film, photometric="minisblack", metadata={"axes": "TCYX", **facts})


@pytest.mark.parametrize("grids", [(2,), (2, 1)])
def test_films_give_calibrated_stacks_and_outlines_on_their_frames(tmp_path, grids):
    write_film(tmp_path / "film.ome.tif", *grids)
    (tmp_path / "sheet.csv").write_text("image\nfilm.ome.tif\n")
    options = {"channels": "protein=1,nucleus=2", "jobs": 1}
    result = protloc.segment(tmp_path / "sheet.csv", tmp_path / "out", **options)
    masks = result.path / result.images["cell_mask_file"].iat[0]
    described = protloc.inspect(masks)["series"]
    assert [each["pixel_size_um"] for each in described] == pytest.approx([0.4] * len(grids))
    files = sorted(protloc.export(result.path, to="geojson,anndata")["geojson"].iterdir())
    assert anndata.read_h5ad(result.path / "cells.h5ad").shape == (len(result.cells), 0)
    with tifffile.TiffFile(masks) as tiff:
        assert tiff.is_ome if len(grids) > 1 else tiff.imagej_metadata["finterval"] == 30
        for number, (series, path) in enumerate(zip(tiff.series, files, strict=True), 1):
            cells, stack = result.cells[result.cells["series"] == number], series.asarray()
            assert (series.axes, stack.dtype) == ("TYX", np.uint16)
            assert set(cells["frame"]) == {2, 3}
            for cell, each in zip(cells.itertuples(), objects(path), strict=True):
                assert (stack[cell.frame - 1] == cell.cell).sum() == cell.area
                assert shape(each["geometry"]).area == cell.area
                assert each["geometry"]["plane"]["t"] == cell.frame - 1
                assert each["properties"]["classification"]["name"] == cell.compartment


def test_ids_past_16_bits_are_kept(tmp_path):
    labels = np.array([[0, 70_000, 2_000_000_001]], np.int32)
    pages = [MaskPage(Cells(labels, None, "cell", 1), 0, None, None)] * 3
    name = MaskStore(tmp_path).add(1, encode_masks(pages))["cell_mask_file"]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / name), [labels] * 3)
    np.testing.assert_array_equal(MaskStore(tmp_path).read(1, 0, 2)[0], labels)
    assert protloc.inspect(tmp_path / name)["series"][0]["pixel_size_um"] is None
