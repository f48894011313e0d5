import json
import zipfile

import numpy as np
import pytest
from helpers.sheets import write_sheet
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import protloc
from protloc.model import archive as storage
from protloc.model.file import load_model, write_model


def rewritten(model, path, change):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        change(manifest)
        new.writestr("manifest.json", json.dumps(manifest))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))
    return path


def test_saving_again_gives_the_same_bytes(three_class_model, tmp_path):
    write_model(load_model(three_class_model), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == three_class_model.read_bytes()


def test_a_model_is_never_replaced_unasked(labelled_sheet, three_class_model):
    before = three_class_model.read_bytes()
    with pytest.raises(protloc.InputError, match="--overwrite"):
        protloc.train(labelled_sheet, three_class_model, learner="svm")
    assert three_class_model.read_bytes() == before


def test_overwrite_replaces_no_file_but_a_model(labelled_sheet, tmp_path):
    (tmp_path / "notes.csv").write_text("a year's work")
    with pytest.raises(protloc.InputError, match="no model"):
        protloc.train(labelled_sheet, tmp_path / "notes.csv", overwrite=True)
    assert (tmp_path / "notes.csv").read_text() == "a year's work"


def test_a_failed_write_leaves_the_old_file(three_class_model, tmp_path, monkeypatch):
    def disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    model = load_model(three_class_model)
    (tmp_path / "old").write_bytes(b"old")
    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    with pytest.raises(OSError, match="No space"):
        write_model(model, tmp_path / "old")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=99), "newer protloc"),
        (lambda m: m["feature_versions"]["pooled-48"].update(version=0), "trained on features"),
        (lambda m: m["classifier"].update({"$part": "os.system"}), "no part `os.system`"),
        (lambda m: m["memory"]["values"].update(dtype="|O"), "damaged"),
        (lambda m: m["memory"]["values"].update(shape=[10**12, 10]), "damaged"),
        (lambda m: m.pop("imaging"), "damaged"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(three_class_model, tmp_path, change, cause):
    with pytest.raises(protloc.InputError, match=cause):
        load_model(rewritten(three_class_model, tmp_path / "changed", change))


def test_a_model_past_the_limit_is_refused(three_class_model, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 1000)
    with pytest.raises(protloc.InputError, match="past the limit"):
        load_model(three_class_model)


@seed(0)
@settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(place=st.floats(0, 1, exclude_max=True), byte=st.none() | st.integers(0, 255))
def test_damage_is_refused_or_harmless(three_class_model, tmp_path, place, byte):
    content = bytearray(three_class_model.read_bytes())
    at = int(place * len(content))
    content[at : None if byte is None else at + 1] = b"" if byte is None else bytes([byte])
    (tmp_path / "damaged").write_bytes(content)
    try:
        model = load_model(tmp_path / "damaged")
    except protloc.InputError:
        return
    write_model(model, tmp_path / "saved")
    assert (tmp_path / "saved").read_bytes() == three_class_model.read_bytes()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["a", "$array", "$dict", "$float", "$tuple"]), inner)
    ),
    max_leaves=8,
)


@seed(0)
@settings(max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(value=VALUES)
def test_values_come_back_as_they_were_stored(tmp_path, value):
    array = np.arange(6, dtype=np.float16).reshape(2, 3).T
    storage.write_archive({"value": value, "array": array}, tmp_path / "file")
    with zipfile.ZipFile(tmp_path / "file") as archive:
        content = storage.decode(storage.read_manifest(archive, tmp_path), archive)
    assert content["value"] == value
    np.testing.assert_array_equal(content["array"], array, strict=True)


def test_a_zipped_document_is_no_model(labelled_sheet, tmp_path):
    with zipfile.ZipFile(tmp_path / "thesis.docx", "w") as document:
        document.writestr("word/document.xml", "a year's work")
    with pytest.raises(protloc.InputError, match="no model"):
        protloc.train(labelled_sheet, tmp_path / "thesis.docx", overwrite=True)


def test_a_model_remembers_labelled_cells_with_their_copies(tmp_path, monkeypatch):
    monkeypatch.setattr("protloc.model.training.REMEMBERED_CELLS", 5)
    rows = [{"location": name} for name in ["Cytosol", "Nucleoli"] * 2]
    sheet = write_sheet(tmp_path, [*rows, {"location": "", "drawn": "Cytosol"}])
    model = load_model(protloc.train(sheet, tmp_path / "m").path)
    lines_of_a_cell = np.bincount(model.memory.by_cell().context.groups)
    assert list(lines_of_a_cell) == [3] * 10
    assert len(model.fingerprints()) == 4
