import json
import shutil

import numpy as np
import pytest
import tifffile
from helpers.sheets import edit_sheet, write_sheet
from sklearn.metrics import accuracy_score, f1_score

import protloc
from protloc.evaluation.folds import ALWAYS_TRAINS, main_split
from protloc.evaluation.novelty import novelty_experiment
from protloc.io.inputs import open_input
from protloc.learning.artmap import Artmap
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings


def split_of(sheet, change):
    edited = open_input(edit_sheet(sheet, "edited.csv", change))
    return main_split(Dataset.measure(edited, load_recipe(), Settings.of({})), seed=0)


@pytest.fixture(scope="module")
def evaluation(labelled_sheet, tmp_path_factory):
    return protloc.evaluate(labelled_sheet, tmp_path_factory.mktemp("evaluation"))


def test_whole_proteins_are_held_out(evaluation):
    assert (evaluation.images.groupby("protein")["test_fold"].nunique() == 1).all()
    metrics = json.loads((evaluation.path / "metrics.json").read_text())
    assert metrics["split"] == "protein"
    assert metrics["accuracy"] == metrics["subset_accuracy"] == metrics["harmonic_accuracy"] == 1
    assert metrics["per_image"]["n_images"] == 18
    assert metrics["shortcut"]["suspected"] is False
    # Nine proteins without an error do not show that there would never be one.
    assert metrics["intervals"]["accuracy"][0] < 0.8


def test_labels_that_follow_the_protein_but_not_the_pattern_cannot_score(tmp_path):
    """Each protein has a look of its own, so only a split that leaks proteins gets them right."""
    looks = {
        "Nucleoplasm": "A",
        "Nucleoli": "B",
        "Cytosol": "A",
        "Vesicles": "B",
        "Mitochondria": "B",
        "Cytosol;Nucleoli": "B",
    }
    rows = [
        {"drawn": look, "protein": look, "location": label} for look, label in looks.items()
    ] * 4
    result = protloc.evaluate(write_sheet(tmp_path, rows, seed=2), tmp_path / "out")
    truth, guessed = result.images["location"], result.images["best_guess"]
    assert result.metrics["per_image"]["accuracy"] > 0.9
    assert result.metrics["accuracy"] == pytest.approx(accuracy_score(truth, guessed))
    assert result.metrics["accuracy"] < 0.8
    assert result.metrics["macro_f1"] == pytest.approx(f1_score(truth, guessed, average="macro"))


def test_a_background_that_gives_the_class_away_heads_the_report(tmp_path):
    sheet = write_sheet(
        tmp_path, [{"location": name} for name in ["Cytosol", "Nucleoli"] * 6], seed=3
    )
    for number in range(1, 13, 2):
        path = tmp_path / f"s3_{number}_protein.tif"
        tifffile.imwrite(path, tifffile.imread(path) + 60)
    result = protloc.evaluate(sheet, tmp_path / "out")
    assert (
        result.metrics["shortcut"] | {"accuracy": 1, "suspected": True}
        == result.metrics["shortcut"]
    )
    page = (result.path / "report.html").read_text("utf-8")
    assert page.index("background alone predicts") < page.index("were placed")
    assert "names no proteins" in page


def test_one_image_under_two_names_stays_in_one_fold(labelled_sheet):
    original = tifffile.imread(labelled_sheet.with_name("s0_1_protein.tif"))
    tifffile.imwrite(labelled_sheet.with_name("copy.tif"), original.astype(np.float32) / 4095)
    shutil.copy(labelled_sheet.with_name("s0_1_nucleus.tif"), labelled_sheet.with_name("dna.tif"))

    def with_copy(table):
        table.loc[1, ["protein_image", "nucleus_image"]] = "copy.tif", "dna.tif"
        return table.drop(columns="protein").assign(fold=list("01") * 9)

    split = split_of(labelled_sheet, with_copy)
    assert list(split.folds[:4]) == [0, 0, 0, 1]
    assert any("repeat an image" in caveat for caveat in split.caveats)


def test_the_sheets_folds_are_kept_unless_they_cut_a_protein(labelled_sheet):
    whole = split_of(labelled_sheet, lambda table: table.assign(fold=list("001122") * 3))
    assert list(whole.folds) == [0, 0, 1, 1, 2, 2] * 3
    cutting = split_of(labelled_sheet, lambda table: table.assign(fold=list("01") * 9))
    assert (cutting.folds[::2] == cutting.folds[1::2]).all()
    assert any("new folds" in caveat for caveat in cutting.caveats)


def test_groups_hold_on_top_of_proteins(labelled_sheet):
    split = split_of(labelled_sheet, lambda table: table.assign(group=["p1", *[""] * 16, "p1"]))
    assert len(set(split.folds[[0, 1, 16, 17]])) == 1


def test_a_class_with_one_protein_is_not_scored(labelled_sheet):
    split = split_of(
        labelled_sheet, lambda t: t.assign(protein=t["protein"].mask(t.index >= 12, "only"))
    )
    assert split.kind == "protein"
    assert list(split.folds == ALWAYS_TRAINS) == [False] * 12 + [True] * 6
    assert "Nucleoli" in split.caveats[0]


def test_one_protein_for_each_class_falls_back_to_images_and_says_so(labelled_sheet):
    split = split_of(labelled_sheet, lambda table: table.assign(protein=table["location"]))
    assert split.kind == "image"
    assert "not that other proteins" in split.caveats[0]


def test_spellings_of_a_label_are_one_class(labelled_sheet, tmp_path):
    def respelt(table):
        table.loc[12:13, "location"] = ["nucleoli ", "NUCLEOLI"]
        return table

    model = protloc.train(edit_sheet(labelled_sheet, "respelt.csv", respelt), tmp_path / "m").path
    assert protloc.inspect(model)["model"]["classes"] == ["Cytosol", "Nucleoli", "Nucleoplasm"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="location"), "No row says where"),
        (lambda table: table.assign(location="Cytosol"), "two locations"),
        (lambda table: table.assign(group="one"), "cannot be split"),
        (lambda table: table.assign(fold=["", *"1" * 17]), "no `fold`"),
    ],
)
def test_sheets_that_cannot_be_evaluated_say_why(labelled_sheet, tmp_path, change, cause):
    with pytest.raises(protloc.InputError, match=cause):
        protloc.evaluate(edit_sheet(labelled_sheet, "bad.csv", change), tmp_path)


def test_recipes_novelty_and_learning_curve(labelled_sheet, tmp_path):
    (tmp_path / "plain.toml").write_text(
        'features = ["histogram"]\nlearner = { kind = "prototypes" }'
    )
    recipes = ["default", tmp_path / "plain.toml"]
    result = protloc.evaluate(
        labelled_sheet, tmp_path / "out", recipe=recipes, novelty=True, learning_curve=True
    )
    first, second = result.metrics["recipes"]
    assert second["difference"] == pytest.approx(second["accuracy"] - first["accuracy"])
    shares = [point["share"] for point in result.metrics["learning_curves"]["default"]]
    assert len(shares) > 1
    assert shares == sorted(shares)
    novelty = result.metrics["novelty"]["mean"]
    assert (
        min(novelty["auroc"], novelty["new_flagged"], novelty["new_after"], novelty["old_after"])
        > 0.9
    )
    assert novelty["known_flagged"] < 0.3
    assert "was trained again" in (result.path / "report.html").read_text("utf-8")


def test_the_cho_background_is_reported(data, tmp_path):
    table = open_input(data / "cho" / "sheet.csv").table.groupby("location").head(10)
    table = table.assign(protein_image=[data / "cho" / name for name in table["protein_image"]])
    table.drop(columns="fold").to_csv(tmp_path / "cho.csv", index=False)
    metrics = protloc.evaluate(tmp_path / "cho.csv", tmp_path / "out").metrics
    assert metrics["shortcut"]["suspected"]
    assert metrics["accuracy"] > 0.85


def test_the_novelty_experiment_scores_only_trusted_images(labelled_sheet, tmp_path):
    sheet = edit_sheet(labelled_sheet, "tiers.csv", lambda table: table.assign(tier=[1, 2] * 9))
    result = protloc.evaluate(sheet, tmp_path, features="histogram", novelty=True)
    assert [each["n_new"] for each in result.metrics["novelty"]["by_class"].values()] == [3, 3, 3]


def test_artmap_takes_a_new_location_once_with_its_parameters_fixed(labelled_sheet, monkeypatch):
    fitted, fit = [], Artmap._fit

    def counted_fit(self, X, y, context):
        fitted.append(len(self.classes_))
        fit(self, X, y, context)

    recipe = load_recipe(features="histogram", learner="artmap")
    dataset = Dataset.measure(open_input(labelled_sheet), recipe, Settings.of({"jobs": 1}))
    monkeypatch.setattr(Artmap, "_fit", counted_fit)
    found = novelty_experiment(dataset, recipe, main_split(dataset, 0), 0)
    assert set(fitted) == {2}
    assert not any(each["refitted"] for each in found["by_class"].values())
    assert min(found["mean"]["new_after"], found["mean"]["old_after"]) > 0.9
