from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import protloc
from protloc.model.imaging import Imaging
from protloc.model.recipe import load_recipe


def test_features_and_learner_replace_a_recipes_parts():
    recipe = load_recipe("artmap", features="rings, histogram", learner="svm")
    classifier = recipe.classifier(seed=7)
    assert recipe.features == ("rings", "histogram")
    assert (classifier.learner.kind, classifier.selection.kind) == ("svm", "stepwise")
    assert classifier.learner.random_state == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("features = [", "not valid TOML"),
        ('feature = ["pooled"]', "has no `feature`"),
        ('features = "pooled"', "must list"),
        ("features = 3", "must list"),
        ('features = ["poled"]', "no feature set `poled`.*pooled"),
        ('features = ["base"]', "no feature set"),
        ('learner = "svm"', "not a learner"),
        ('learner = { kind = "stepwise" }', "no learner `stepwise`.*svm"),
        ('learner = { kind = "svm", c = 1 }', "no setting `c`.*gamma"),
        ('pooling = "max"', "pooling"),
        ('copies = ["haze"]', "must list alterations.*noise"),
        ("copies = 2", "must list alterations"),
        ('small_cell_features = "locations"', "must list"),
        ('small_cell_features = ["location"]', "no feature set"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(protloc.InputError, match=f"mine.toml.*{cause}"):
        load_recipe(tmp_path / "mine.toml")


SMALL = Imaging(("protein",), "cell", "fluorescence", False, None, scale=30, side=80)


@pytest.mark.parametrize(
    "change", [{"roles": ("protein", "nucleus")}, {"unit": "image"}, {"scale": 60}]
)
def test_only_small_cells_without_references_get_the_networks_features(change):
    assert list(load_recipe().for_imaging(SMALL).features) == ["pooled-48", "locations"]
    assert list(load_recipe().for_imaging(replace(SMALL, **change)).features) == ["pooled-48"]


def test_named_features_are_the_only_ones():
    assert list(load_recipe(features="pooled").for_imaging(SMALL).features) == ["pooled"]


def test_a_model_of_small_cells_keeps_its_further_features(tmp_path):
    rng, rows = np.random.default_rng(0), []
    y, x = np.mgrid[-32:32, -32:32]
    mask = np.hypot(y, x) < 26
    for location, radius in [("Nucleoplasm", 11), ("Cytosol", 26)] * 4:
        protein = rng.poisson(20 + 10 * mask + 80 * (np.hypot(y, x) < radius)).astype(np.uint16)
        rows.append({"protein": protein, "mask": mask.astype(np.uint8), "location": location})
    sheet = pd.DataFrame(rows)
    protloc.train(sheet[:6], tmp_path / "small.model")
    model = protloc.load_model(tmp_path / "small.model")
    assert list(model.recipe.features) == ["pooled-48", "locations"]
    found = protloc.locate(sheet[6:], model=model).images
    assert list(found["best_guess"]) == list(sheet["location"][6:])


def test_altered_copies_keep_the_default_recipe_right_in_noise(data, tmp_path):
    table = pd.read_csv(data / "hela" / "sheet.csv")
    for column in ("protein_image", "mask"):
        table[column] = f"{data / 'hela'}/" + table[column]
    clean, noisy = table.groupby("location").head(15), table.groupby("location").tail(8)
    rng, paths = np.random.default_rng(0), [tmp_path / f"{n}.tif" for n in noisy.index]
    for source, path in zip(noisy["protein_image"], paths, strict=True):
        image = np.asarray(Image.open(source), np.float32)
        tifffile.imwrite(path, rng.normal(image, 0.05 * np.percentile(image, 99.9)))
    clean.to_csv(tmp_path / "clean.csv", index=False)
    noisy.assign(protein_image=paths).to_csv(tmp_path / "noisy.csv", index=False)
    (tmp_path / "plain.toml").write_text("copies = []")

    def share_right(recipe, name):
        model = protloc.train(tmp_path / "clean.csv", tmp_path / f"{name}.model", recipe=recipe)
        images = protloc.locate(tmp_path / "noisy.csv", tmp_path / name, model=model.path).images
        return (images["best_guess"] == images["location"]).mean()

    assert share_right("default", "a") > 0.9 > 0.8 > share_right(tmp_path / "plain.toml", "b")
