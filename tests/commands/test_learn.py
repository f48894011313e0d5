import shutil
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers.reviews import KNOWN, NEW, copied, indices_of, label
from helpers.sheets import edit_sheet, write_sheet
from typer.testing import CliRunner

import protloc
from protloc import InputError
from protloc.cli.app import app
from protloc.core.table import FeatureTable
from protloc.io.rendering import data_uri
from protloc.io.tables import read_csv, write_csv
from protloc.model.file import load_model, write_model
from protloc.model.portraits import cell_thumbnail
from protloc.model.training import Trainer
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.features import run_features


def learned(model, labels, out, **options):
    return load_model(protloc.learn(model, labels, out, jobs=1, **options).path)


def predict(model, folder, *proteins):
    run = FinishedRun(folder)
    batches = run_features(run, Trainer.of(model), np.array(indices_of(run, *proteins)))
    return model.classifier.predict(FeatureTable.stack([batch.features for batch in batches]))


def guesses(model, folder, *proteins):
    return set(predict(model, folder, *proteins).best_guesses())


def train_prototypes(screen, folder):
    recipe = {"features": "pooled", "learner": "prototypes"}
    return protloc.train(screen.training, folder / "old.model", jobs=1, **recipe).path


def remembered(model):
    cells = model.memory.take(~model.memory.context.copies)
    return Counter(";".join(sorted(labels)) for labels in cells.labels)


def test_a_reviewed_class_is_learned_without_any_image(screen, result, tmp_path):
    content = screen.model.read_bytes()
    label(result, N1=NEW, N2=NEW, DARK=NEW)
    done = protloc.learn(screen.model, result, tmp_path / "new.model", images=tmp_path / "gone")
    model = load_model(done.path)
    assert guesses(model, result, "N3", "N4") == {NEW}
    assert [guesses(model, result, name) for name in ("C1", "P1")] == [{name} for name in KNOWN]
    assert done.warnings == ("Left out, because they have no signal: 4 labelled cells.",)
    assert {"N1", "N2", "Cytosol 0"} <= set(model.proteins.values())
    assert screen.model.read_bytes() == content


def test_a_sheet_is_learned_with_the_models_spelling(screen, tmp_path):
    locations = {"C1": " CYTO sol", "N1": "Nucleoli", "N2": "nucleoli "}
    sheet = edit_sheet(
        copied(screen.sheet.parent, tmp_path) / "sheet.csv",
        "labels.csv",
        lambda table: table.assign(location=table["protein"].map(locations)),
    )
    model = learned(screen.model, sheet, tmp_path / "new.model")
    assert remembered(model) == {"Cytosol": 20, "Nucleoplasm": 16, NEW: 8}
    assert guesses(model, screen.result, "N3", "N4") == {NEW}


def test_one_class_folder_is_enough_but_loose_images_name_no_class(screen, tmp_path):
    home = tmp_path / "labels" / NEW
    home.mkdir(parents=True)
    for path in screen.sheet.parent.glob("s1_[78]_*"):
        shutil.copy(path, home)
    assert remembered(learned(screen.model, home.parent, tmp_path / "new.model"))[NEW] == 8
    with pytest.raises(InputError, match="one folder for each location"):
        learned(screen.model, home, tmp_path / "other.model")


def test_a_cell_labelled_again_replaces_its_older_example(screen, result, tmp_path):
    label(result, N1="Typo", N2=NEW)
    learned(screen.model, result, tmp_path / "first.model")
    label(result, N1=NEW, C1="Cytosol;Vesicles")
    model = learned(tmp_path / "first.model", result, tmp_path / "second.model")
    assert remembered(model) == {"Cytosol": 16, "Nucleoplasm": 16, NEW: 8, "Cytosol;Vesicles": 4}
    assert model.n_taught == 12 and model.classifier.multilabel_


def test_decoys_and_least_confidence_stay(screen, result, tmp_path):
    old = load_model(screen.model)
    old.classifier.set_params(decoys=("Nucleoplasm",), min_confidence=0.3)
    write_model(old, tmp_path / "decoy.model")
    label(result, N1=NEW, N2=NEW)
    model = learned(tmp_path / "decoy.model", result, tmp_path / "new.model")
    assert model.classifier.named_classes == ("Cytosol", NEW)
    assert model.classifier.min_confidence == 0.3
    assert predict(model, result, "P1").unknown.all()
    label(result, P1="Nucleoplasm")
    with pytest.raises(InputError, match="never calls"):
        learned(tmp_path / "decoy.model", result, tmp_path / "other.model")


def test_the_starter_learns_a_class(result, tmp_path):
    label(result, N1="My bodies", N2="My bodies")
    model = learned("starter", result, tmp_path / "new.model")
    assert set(model.classifier.named_classes) == {
        "My bodies",
        *load_model().classifier.named_classes,
    }
    assert guesses(model, result, "N3", "N4") == {"My bodies"}
    assert guesses(model, result, "C1") == guesses(load_model(), result, "C1")


def test_a_class_that_is_taken_over_is_named(screen, result, tmp_path):
    label(result, P1="Twin", P2="Twin", P3="Twin")
    done = protloc.learn(screen.model, result, tmp_path / "new.model")
    after = protloc.locate(screen.sheet, tmp_path / "new", model=done.path, jobs=1).cells
    was = read_csv(result / "cells.csv")["predicted"] == "Nucleoplasm"
    taken = (was & (after["predicted"] == "Twin")).sum()
    assert f"  {taken} cells that were Nucleoplasm are now Twin." in done.summary
    assert f"of its {was.sum()} cells, {taken} of them to Twin" in done.warnings[0]


def test_the_starters_caution_stays_for_the_classes_that_rest_on_it(screen, result, tmp_path):
    label(result, C1="Cytosol", C2="Cytosol", C3="Cytosol", P1="Nucleoplasm", N1="My bodies")
    path = protloc.learn("starter", result, tmp_path / "new.model").path
    rest = [name for name in load_model().classifier.named_classes if name != "Cytosol"]
    done = protloc.locate(screen.sheet, tmp_path / "new", model=path, jobs=1)
    assert f"knows {', '.join(rest)} from" in (done.path / "report.html").read_text("utf-8")
    assert load_model(screen.model).starter_classes == ()


def test_treatments_are_not_learned_as_locations(screen, tmp_path):
    sheet = copied(screen.sheet.parent, tmp_path) / "sheet.csv"
    names = ["DMSO"] * 5 + ["drug"] * 6
    treated = edit_sheet(sheet, "a.csv", lambda t: t.assign(location=names, condition=names))
    with pytest.raises(InputError, match="only repeats `condition`: DMSO, drug"):
        protloc.learn(screen.model, treated, tmp_path / "new.model")
    with pytest.raises(InputError, match="only repeats `condition`"):
        protloc.train(treated, tmp_path / "new.model")
    real = edit_sheet(
        sheet, "b.csv", lambda t: t[:10].assign(location=t["drawn"], condition=t["drawn"])
    )
    assert NEW in learned(screen.model, real, tmp_path / "new.model").classifier.classes_


def test_stored_features_serve_only_if_they_were_measured_alike(screen, result, tmp_path):
    label(result, N1=NEW, N2=NEW)
    old = load_model(screen.model)
    write_model(replace(old, imaging=replace(old.imaging, scale=3.0)), tmp_path / "other.model")
    with pytest.raises(InputError, match=r"no longer there.*--images"):
        learned(tmp_path / "other.model", result, tmp_path / "a.model", images=tmp_path / "gone")
    stored = learned(screen.model, result, tmp_path / "a.model").memory
    write_csv(
        read_csv(result / "cells.csv").sort_values("row", ascending=False, kind="stable"),
        result / "cells.csv",
    )
    measured = learned(screen.model, result, tmp_path / "b.model").memory
    np.testing.assert_array_equal(*(np.sort(m.features.values, axis=0) for m in (stored, measured)))


def test_a_first_model_leaves_out_an_image_that_has_changed(screen, result, tmp_path):
    label(result, N1=NEW, N2=NEW, N3=NEW, C1="Cytosol", C2="Cytosol")
    images = copied(screen.sheet.parent, tmp_path)
    shutil.copy(images / "s1_1_protein.tif", images / "s1_9_protein.tif")
    words = [
        "learn",
        "none",
        result,
        "-o",
        tmp_path / "new.model",
        "--images",
        images / "sheet.csv",
    ]
    done = CliRunner().invoke(app, list(map(str, words)))
    assert done.exit_code == 3 and "row 9 has changed" in done.output
    model = load_model(tmp_path / "new.model")
    assert remembered(model) == {"Cytosol": 8, NEW: 8}
    assert (guesses(model, result, "N4"), guesses(model, result, "C3")) == ({NEW}, {"Cytosol"})


def test_neither_the_old_model_nor_the_labels_can_be_written_over(screen, result, tmp_path):
    with pytest.raises(InputError, match="no labelled cell"):
        protloc.learn(screen.model, result, tmp_path / "new.model")
    store = label(result, N1=NEW).store.path
    old = shutil.copy(screen.model, tmp_path)
    for out, message in ((result / ".." / "old.model", "never replaced"), (store, "no model")):
        content = out.read_bytes()
        with pytest.raises(InputError, match=message):
            protloc.learn(old, result, out, overwrite=True)
        assert out.read_bytes() == content
    done = protloc.learn(old, result, tmp_path / "new.model")
    assert "one image" in done.warnings[0]


def test_a_model_file_called_starter_is_not_the_built_in_one(screen, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(screen.model, "starter")
    label(result, N1=NEW)
    assert set(learned("starter", result, "new.model").classifier.classes_) == {*KNOWN, NEW}


def test_prototypes_learn_cells_of_a_known_class_one_at_a_time(screen, result, tmp_path):
    path = train_prototypes(screen, tmp_path)
    label(result, N1=KNOWN[0])
    old, new = load_model(path), learned(path, result, tmp_path / "new.model")
    old_points, new_points = (m.classifier.learner_.cases_[0] for m in (old, new))
    np.testing.assert_array_equal(new_points[: len(old_points)], old_points)
    shown = new.prototypes()[predict(new, result, "N1").prototype[0]]
    assert (shown.label, shown.origin[:2]) == (KNOWN[0], "s1")


def test_prototypes_keep_their_portraits_through_learning(screen, result, tmp_path):
    path = train_prototypes(screen, tmp_path)
    labelling = label(result, N1="Bodies", N2="Bodies")
    first = learned(path, result, tmp_path / "first.model")
    picked = indices_of(labelling.run, "N2")[1]
    labelling.pick([picked], True)
    labelling.rate((picked, picked - 1), 0)
    refitted = learned(tmp_path / "first.model", result, tmp_path / "refitted.model")
    assert len(refitted.memory.context.ratings) == 1

    for model in (first, refitted):
        calls = predict(model, result, "C1", "P1", "N3")
        shown = [model.prototypes()[number] for number in calls.prototype]
        assert [each.label for each in shown] == calls.best_guesses()
        assert calls.best_guesses()[::4] == [*KNOWN, "Bodies"]
        assert [each.origin[:2] for each in shown[::4]] == ["s0", "s0", "s1"]
        assert all(cv2.imdecode(np.frombuffer(each.jpeg, np.uint8), 0).any() for each in shown)
    own = refitted.prototypes()[predict(refitted, result, "N2").prototype[1]]
    field, cells, ids = labelling.run.field(picked)
    assert (own.origin, own.jpeg) == (
        labelling.run.origin(picked),
        cell_thumbnail(field, cells, ids[picked]),
    )


def test_the_report_shows_the_prototype_behind_a_call(screen, tmp_path):
    path = train_prototypes(screen, tmp_path)
    done = protloc.locate(screen.training, tmp_path / "result", model=path, jobs=1)
    report, portraits = (
        (done.path / "report.html").read_text("utf-8"),
        load_model(path).prototypes(),
    )
    for name in KNOWN:
        numbers = done.cells["prototype"][done.cells["predicted"] == name]
        assert f"Prototype of {name}" in report
        assert any(data_uri(portraits[number].jpeg) in report for number in numbers)


def starter_calls_after(training_set, tmp_path):
    """The calls for new Nucleoplasm and Vesicles fields, once the starter has been taught."""
    taught = protloc.learn("starter", training_set, tmp_path / "taught.model").path
    rows = [{"drawn": "Nucleoplasm"}, {"drawn": "Vesicles"}]
    new = write_sheet(tmp_path, rows, seed=21, radius=30, name="new.csv")
    return protloc.locate(new, tmp_path / "out", model=taught).cells["predicted"].tolist()


def test_one_stray_label_does_not_take_a_class_from_the_starter(tmp_path):
    rows = [{"drawn": "Nucleoplasm", "location": "artefact"}]
    training_set = write_sheet(tmp_path, rows, seed=20, grid=1, radius=30)
    assert starter_calls_after(training_set, tmp_path)[:4] == ["Nucleoplasm"] * 4


def test_the_starter_learns_rows_of_any_tier(tmp_path):
    training_set = write_sheet(
        tmp_path, [{"location": "Vesicles", "tier": 3}] * 3, seed=20, radius=30
    )
    assert starter_calls_after(training_set, tmp_path) == ["Nucleoplasm"] * 4 + ["Vesicles"] * 4
