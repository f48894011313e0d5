"""Arrays, dictionaries and DataFrames in; tables, features and masks out."""

import pickle
import re
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers.simulated_tissue import section
from pandas.testing import assert_frame_equal

import protloc
from protloc.io.formats import files
from protloc.io.simulation import simulate_field
from protloc.runs.finished import FinishedRun

FIELD = simulate_field("Nucleoli", np.random.default_rng(0), grid=2)
ROLES = {"protein": FIELD.protein, "nucleus": FIELD.nucleus}
STACK = np.stack([FIELD.nucleus, FIELD.protein])
CHANNELS = {"protein": 2, "nucleus": 1}


@pytest.fixture(scope="module")
def from_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("file")
    tifffile.imwrite(folder / "field.tif", STACK, metadata={"axes": "CYX"})
    return protloc.locate(folder / "field.tif", folder / "out", channels="protein=2,nucleus=1")


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """The working folder and the cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROTLOC_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (ROLES, {}),
        ({role: image.astype(float) for role, image in ROLES.items()}, {}),
        ({role: np.asfortranarray(image) for role, image in ROLES.items()}, {}),
        ({role: np.stack([image, image // 2]) for role, image in ROLES.items()}, {"axes": "Z"}),
        (STACK, {"axes": "CYX", "channels": CHANNELS}),
        (STACK.transpose(2, 1, 0), {"axes": "XYC", "channels": "protein=2,nucleus=1"}),
        (pd.DataFrame([ROLES]), {}),
        (pd.DataFrame({"image": [STACK]}, index=[7]), {"axes": "CYX", "channels": CHANNELS}),
    ],
)
def test_arrays_give_the_numbers_of_a_file_and_write_nothing(
    given, options, from_file, empty_folder
):
    result = protloc.locate(given, **options)
    assert_frame_equal(result.cells, from_file.cells)
    assert_frame_equal(
        result.features.filter(like="Cells_"), from_file.features.filter(like="Cells_")
    )
    assert result.path is None
    assert not list(empty_folder.iterdir())


def test_workers_write_nothing_either(empty_folder):
    assert len(protloc.segment(pd.DataFrame([ROLES] * 2), jobs=2).cells) == 8
    assert not list(empty_folder.iterdir())


def test_the_arrays_are_left_as_they_were():
    given = {role: image.astype(np.float32) for role, image in ROLES.items()}
    given["protein"][:3, :3] = np.nan
    before = {role: image.copy() for role, image in given.items()}
    protloc.locate(given)
    np.testing.assert_equal(given, before)


def test_features_and_masks_are_those_of_the_folder(from_file):
    assert_frame_equal(from_file.features, pd.read_parquet(from_file.path / "features.parquet"))
    (masks,), (in_memory,) = from_file.masks, protloc.locate(ROLES).masks
    for kind in ("cell", "nucleus"):
        stored = tifffile.imread(from_file.path / from_file.images[f"{kind}_mask_file"][0])
        np.testing.assert_array_equal(masks[kind], stored.squeeze())
        np.testing.assert_array_equal(in_memory[kind], stored.squeeze())
    assert np.bincount(masks["cell"].ravel())[1:].tolist() == from_file.cells["area"].tolist()


def test_own_masks_keep_their_ids_and_a_film_has_a_mask_for_each_frame():
    film = {role: np.stack([image] * 3) for role, image in ROLES.items()}
    result = protloc.segment(film | {"mask": FIELD.cells * 10}, axes="TYX")
    np.testing.assert_array_equal(result.masks[0]["cell"], [FIELD.cells * 10] * 3)
    assert result.cells["frame"].tolist() == [1] * 4 + [2] * 4 + [3] * 4


def test_a_dataframe_of_paths_is_read_as_its_file_is(labelled_sheet, monkeypatch):
    monkeypatch.chdir(labelled_sheet.parent)
    frame = pd.read_csv(labelled_sheet).head(3)
    frame.to_csv("three.csv", index=False)
    assert_frame_equal(protloc.segment(frame).images, protloc.segment("three.csv").images)


def test_a_dataframe_s_values_are_read_as_a_sheet_s():
    frame = pd.DataFrame([ROLES] * 2).assign(
        dose=[0.5, np.nan], location=[["Nucleoli", "Cytosol"], None], Well=["a1", "a1"]
    )
    images = protloc.segment(frame.set_index("Well")).images
    assert images[["dose", "location", "well"]].to_numpy().tolist() == [
        ["0.5", "Cytosol;Nucleoli", "a1"],
        ["", "", "a1"],
    ]


def test_a_row_that_does_not_fit_fails_alone():
    result = protloc.segment(pd.DataFrame([ROLES, ROLES | {"nucleus": FIELD.nucleus[:50]}]))
    assert result.failed["row"].tolist() == [2]
    assert result.masks[1] == {}
    assert "1 of 2 rows failed: nucleus array 2: It is" in repr(result)


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (ROLES | {"mask": FIELD.cells > 0}, {"pixel_size_um": 0.3}),
        (STACK.transpose(1, 2, 0), {"axes": "YXC", "channels": CHANNELS}),
        (np.stack([STACK[None]] * 3), {"axes": "TZCYX", "channels": CHANNELS}),
        (np.stack([[STACK] * 2, [STACK // 2] * 2]), {"axes": "ZTCYX", "channels": CHANNELS}),
        ({role: (image / 2000).astype(">f2") for role, image in ROLES.items()}, {}),
        ({role: image.astype(np.int64) for role, image in ROLES.items()}, {}),
        ({"ihc": section(nuclear=0.5)[0]}, {}),
    ],
)
def test_a_folder_of_arrays_can_be_reviewed(given, options, tmp_path):
    result = protloc.segment(given, tmp_path, **options)
    last = len(result.cells) - 1
    # This raises if the pixels that it reads are not those that were measured.
    field, cells, ids = FinishedRun(tmp_path).field(last)
    assert np.count_nonzero(cells.labels == ids[last]) == result.cells["area"][last]
    assert field.pixel_size_um == options.get("pixel_size_um")


def test_other_arrays_never_replace_a_result_unasked(tmp_path):
    first = protloc.locate(ROLES, tmp_path)
    protloc.locate(ROLES, tmp_path)
    assert first.masks[0]["cell"].max() == 4
    others = {role: image[::-1] for role, image in ROLES.items()}
    with pytest.raises(protloc.InputError, match="other images"):
        protloc.locate(others, tmp_path)
    protloc.locate(others, tmp_path, overwrite=True)
    for read in (lambda: first.masks[0], lambda: first.features):
        with pytest.raises(protloc.InputError, match="Another run"):
            read()


def test_a_model_needs_no_file(labelled_sheet, three_class_model, empty_folder):
    trained = protloc.train(labelled_sheet)
    assert not list(empty_folder.iterdir())
    assert len(trained.features) == len(trained.cells) == 72
    expected = protloc.locate(ROLES, model=three_class_model).cells
    for number, model in enumerate([trained.model, protloc.load_model(three_class_model)]):
        result = protloc.locate(ROLES, f"out{number}", model=model)
        assert_frame_equal(result.cells, expected)
        assert FinishedRun(result.path).model().classifier.classes_ == model.classifier.classes_


def test_compare_has_features_and_masks_too(empty_folder):
    result = protloc.compare(protloc.example_sheet().iloc[[0, 1, 3, 4]], control="control")
    assert result.features["Metadata_cell"].tolist() == result.cells["cell"].tolist()
    assert [each["cell"].max() for each in result.masks] == [9] * 4
    assert not list(empty_folder.iterdir())


def test_a_result_shows_as_a_table_and_can_be_pickled():
    result = protloc.locate(pd.DataFrame([ROLES]).assign(Gene="<b>FBL"))
    page = result._repr_html_()
    assert "<td>&lt;b&gt;FBL</td>" in page and "<td>Nucleoli</td>" in page and "<b>" not in page
    assert_frame_equal(pickle.loads(pickle.dumps(result)).features, result.features)


@pytest.mark.parametrize(
    ("given", "options", "wanted"),
    [
        (3, {}, "Give a path, a dictionary"),
        ([ROLES], {}, "DataFrame with a row for each field"),
        ({}, {}, "Use: protein, nucleus"),
        ({"protein": FIELD.protein, "dapi": FIELD.nucleus}, {}, "`dapi` holds images"),
        (ROLES | {"protein_image": FIELD.nucleus}, {}, "Two columns are headed"),
        ({"protein": 5}, {}, "Give an array"),
        ({"protein": FIELD.protein[0]}, {}, "Give one plane"),
        ({"protein": FIELD.protein * 1j}, {}, "integers or floats"),
        ({"protein": [[1, 2], [3]]}, {}, "It is not an array"),
        (ROLES | {"nucleus": FIELD.nucleus[:50]}, {}, "must match"),
        (STACK, {}, 'axes="CYX"'),
        (STACK, {"axes": "TCYX"}, "does not fit"),
        (STACK, {"axes": "YXC", "channels": CHANNELS}, "Check the order of `axes`"),
        (STACK, {"axes": "QYX"}, "axes cannot be"),
        (STACK, {"axes": "CYX"}, "Nothing says which channel"),
        (STACK, {"axes": "CYX", "channels": {"protein": 1, "nucleus": 0}}, "channels are 1, 2"),
        (STACK, {"axes": "CYX", "channels": [2, 1]}, '{"protein": 2, "nucleus": 1}'),
        (pd.DataFrame({"name": ["a"]}), {}, "No column of images"),
        (pd.DataFrame(), {}, "No column of images"),
        (ROLES, {"jobs": "2"}, "a whole number"),
        (ROLES, {"pixel_size_um": 0}, "above 0"),
        (ROLES, {"model": 3}, "Give a model file"),
        (ROLES, {"out": 3}, "Give a path"),
    ],
)
def test_wrong_input_is_told_what_is_wanted(given, options, wanted):
    with pytest.raises(protloc.InputError, match=re.escape(wanted)):
        protloc.locate(given, **options)


@pytest.mark.parametrize("frames", [1, 3])
def test_locate_reads_each_plane_once(frames, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([STACK] * frames), metadata={"axes": "TCYX"})
    planes, guard = [], files._check_stack

    def counting(stack, path):
        read = stack.read
        return guard(replace(stack, read=lambda index: planes.append(index) or read(index)), path)

    monkeypatch.setattr(files, "_check_stack", counting)
    protloc.locate(tmp_path / "a.tif", tmp_path / "out", channels=CHANNELS)
    assert len(planes) == 2 * frames
    assert "data:image/jpeg" in (tmp_path / "out" / "report.html").read_text()


def test_a_row_of_arrays_is_never_taken_for_a_remark():
    names = ["pERK", "Total ERK", "SUM-159"]
    frame = pd.DataFrame([{"gene": name} | ROLES for name in names])
    assert protloc.segment(frame).images["protein"].tolist() == names


def test_a_row_of_a_dataframe_is_a_field_with_its_protein_s_name():
    row = {"protein_image": FIELD.protein, "nucleus_image": FIELD.nucleus, "protein": "FBL"}
    images = protloc.segment(pd.Series(row | {"mask": np.nan})).images
    assert images[["protein", "n_cells"]].to_numpy().tolist() == [["FBL", 4]]


def test_a_role_s_column_holds_paths_as_well_as_arrays(empty_folder):
    tifffile.imwrite("dapi.tif", FIELD.nucleus)
    frame = pd.DataFrame([ROLES | {"nucleus": "dapi.tif"}])
    assert_frame_equal(protloc.segment(frame).cells, protloc.segment(ROLES).cells)


@pytest.mark.parametrize(
    ("image", "axes", "mask"),
    [
        (STACK.T, "XYC", FIELD.cells.T),
        (np.stack([STACK] * 2), "TCYX", np.stack([FIELD.cells] * 2)),
        (np.stack([np.stack([STACK] * 3)] * 2), "TZCYX", np.stack([FIELD.cells] * 2)),
    ],
)
def test_a_mask_has_its_image_s_axes_without_the_channels(image, axes, mask):
    cells = protloc.segment({"image": image, "mask": mask}, axes=axes, channels=CHANNELS).cells
    expected = protloc.segment(ROLES | {"mask": FIELD.cells}).cells
    columns = ["x", "y", "nuclear_ratio"]
    assert_frame_equal(cells[columns].tail(4).reset_index(drop=True), expected[columns])


def test_numbers_are_read_as_they_were_typed():
    frame = pd.DataFrame([ROLES] * 2).assign(dose=np.float32([0.1, 2]), condition=[1, np.nan])
    images = protloc.segment(frame).images
    assert images[["dose", "condition"]].to_numpy().tolist() == [["0.1", "1"], ["2.0", ""]]


def test_a_number_names_the_control():
    frame = pd.DataFrame([ROLES] * 2).assign(condition=[0, 0.5])
    assert set(protloc.compare(frame, control=0).changes["condition"]) == {"0.5"}


def test_a_folder_can_be_reviewed_after_it_has_moved(three_class_model, empty_folder):
    tifffile.imwrite("z.tif", np.stack([FIELD.protein] * 5), metadata=None)
    model = replace(protloc.load_model(three_class_model), path=None)
    protloc.locate(ROLES | {"protein": "z.tif"}, "out", axes="Z", model=model)
    (empty_folder / "kept").mkdir()
    run = FinishedRun((empty_folder / "out").rename("kept/first"))
    assert run.model() and run.field(0)


def test_a_model_is_saved_later_and_over_no_file_unasked(empty_folder):
    model = protloc.learn("starter", ROLES | {"location": "Blobs"}).model
    assert protloc.save_model(model, "my.model").path == empty_folder / "my.model"
    expected = protloc.locate(ROLES, model=model).cells
    assert_frame_equal(protloc.locate(ROLES, model="my.model").cells, expected)
    with pytest.raises(protloc.InputError, match="exists"):
        protloc.save_model(model, "my.model")
    protloc.save_model(model, "my.model", overwrite=True)
    (empty_folder / "notes.txt").write_text("mine")
    with pytest.raises(protloc.InputError, match="is no model"):
        protloc.save_model(model, "notes.txt", overwrite=True)
    with pytest.raises(protloc.InputError, match="of type str"):
        protloc.save_model("my.model", model)


def test_a_result_shows_how_its_input_was_read():
    result = protloc.locate(ROLES | {"actin": "actin.tif"})
    assert "Note: The column `actin` lists images but has no role" in repr(result)


def test_the_version_is_the_installed_one():
    assert protloc.__version__ == version("protloc")
