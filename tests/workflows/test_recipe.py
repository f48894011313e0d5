import pytest

import protloc
from protloc.workflows.recipe import load_recipe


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
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(protloc.InputError, match=f"mine.toml.*{cause}"):
        load_recipe(tmp_path / "mine.toml")
