"""Models of every released format still open, and answer as they did when they were written.

`starter-v1.model` is the starter model of release 0.1.0, and `taught-starter-v1.model` was taught
from it. The others were trained on simulated fields. `answers-v1.csv` has their calls for the cells
of `field-v1.ome.tif`, which is simulated too, and `field-v1_*.tif` has the outlines that release
0.1.0 found in it. Never write these files again to make a test pass.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import protloc
from protloc.core.field import Field, fingerprint
from protloc.io.simulation import simulate_field

STORED = Path(__file__).parents[1] / "stored"
ANSWERS = pd.read_csv(STORED / "answers-v1.csv")
MODELS = [
    pytest.param(name, marks=[pytest.mark.deep] * name.startswith(("deep", "plcnn")))
    for name in ANSWERS["model"].unique()
]


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_answers_as_it_did(name, tmp_path):
    files = {"image": ".ome", "mask": "_cell", "nucleus_mask": "_nucleus"}
    row = {column: STORED / f"field-v1{suffix}.tif" for column, suffix in files.items()}
    cells = protloc.locate(row, tmp_path, model=STORED / name).cells
    expected = ANSWERS[ANSWERS["model"] == name]
    assert list(cells["best_guess"]) == list(expected["best_guess"])
    assert list(cells["confidence"]) == pytest.approx(list(expected["confidence"]), abs=0.02)
    assert list(cells["novelty"]) == pytest.approx(list(expected["novelty"]), rel=0.05, abs=0.05)


@pytest.mark.parametrize(
    "name", ["starter-v1.model", "taught-starter-v1.model", "default-v1.model"]
)
def test_a_stored_model_is_accurate_on_todays_outlines(name):
    model, rng = protloc.load_model(STORED / name), np.random.default_rng(0)
    known = [
        each for each in ("Cytosol", "Nucleoplasm", "Nucleoli") if each in model.classifier.classes_
    ]
    fields = [simulate_field(each, rng) for each in known]
    sheet = pd.DataFrame({"protein": each.protein, "nucleus": each.nucleus} for each in fields)
    cells = protloc.locate(sheet, model=model).cells
    assert len(cells) == 9 * len(known) > 9
    assert (cells["best_guess"] == np.take(known, cells["row"] - 1)).mean() >= 0.95


def test_an_image_keeps_the_fingerprint_that_stored_labels_know_it_by():
    image = (np.arange(35, dtype=np.float32) ** 2 % 11).reshape(5, 7)
    assert fingerprint(Field({"protein": image})) == "289e696e8032eaf2"


@pytest.mark.parametrize(
    "name", ["default-v1.model", "starter-v1.model", "taught-starter-v1.model"]
)
def test_a_stored_model_can_still_learn(name, tmp_path):
    (tmp_path / "new.csv").write_text(f"image,location\n{STORED / 'field-v1.ome.tif'},New\n")
    taught = protloc.learn(STORED / name, tmp_path / "new.csv", tmp_path / "new.model")
    before, after = (protloc.inspect(p)["model"]["classes"] for p in (STORED / name, taught.path))
    assert after == sorted([*before, "New"])
