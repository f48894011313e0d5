import numpy as np
import pytest
from helpers.sheets import write_sheet

import protloc
from protloc.learning.visual_words import VisualWords
from protloc.model.file import load_model

KNOWN = ["Cytosol", "Nucleoplasm"]


def sheet_of(folder, locations, seed):
    return write_sheet(folder, [{"location": each} for each in locations], seed)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return sheet_of(tmp_path_factory.mktemp("surf"), KNOWN * 3, 0)


@pytest.mark.parametrize("features", [None, "baseline", "surf,surf-ref"])
def test_a_stored_model_locates_and_learns_a_new_class(training, tmp_path, features):
    model = tmp_path / "old.model"
    protloc.train(training, model, recipe="surf-ref", features=features, jobs=1)
    training_set = sheet_of(tmp_path / "training", ["Nucleoli"] * 2, 1)
    taught = protloc.learn(model, training_set, tmp_path / "new.model", jobs=1).path
    unseen = sheet_of(tmp_path / "unseen", [*KNOWN, "Nucleoli"], 2)
    images = protloc.locate(unseen, tmp_path / "out", model=taught, jobs=1).images
    assert list(images["best_guess"]) == list(images["location"])
    encoders = load_model(taught).classifier.encoders_
    assert [each.kind for each in encoders] == [
        name for name in (features or "surf-ref").split(",") if name != "baseline"
    ]


def test_each_fold_finds_its_words_without_the_images_that_it_tests(tmp_path, monkeypatch):
    rows = [{"location": each, "fold": fold} for fold in (1, 2) for each in KNOWN]
    seen, fit = [], VisualWords.fit
    monkeypatch.setattr(VisualWords, "fit", lambda *given: seen.append(given[2]) or fit(*given))
    sheet = write_sheet(tmp_path, rows)
    cells = protloc.evaluate(sheet, tmp_path / "out", recipe="surf-ref", jobs=1).cells
    folds = [set(cells["fingerprint"][np.isin(cells["row"], own)]) for own in ([3, 4], [1, 2])]
    # Inner folds fit further vocabularies, each from a part of the same training images.
    within = [[set(images) <= fold for fold in folds].index(True) for images in seen]
    assert within == sorted(within)
    assert set(within) == {0, 1}
