from dataclasses import replace

import numpy as np
from helpers.toy_learners import NearestMean

from protloc.comparison.unseen import unseen_classifiers
from protloc.core.table import FeatureTable
from protloc.learning.base import Context
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.learning.label_rules import TCriterion
from protloc.model.model import Model


def model_of(locations):
    """Four images of each protein, the last two of tier 2. The features are protein and tier."""
    numbers = np.repeat(np.arange(len(locations)), 4)
    tiers, images = np.tile([1, 1, 2, 2], len(locations)), np.arange(len(numbers)).astype(str)
    values = np.c_[numbers, tiers].astype(np.float32)
    context = replace(Context.plain(values), groups=numbers, tiers=tiers)
    labels = [frozenset([locations[number]]) for number in numbers]
    examples = Examples(FeatureTable(context.names, values), labels, images, values, context)
    proteins = {image: f"P{number}" for image, number in zip(images, numbers, strict=True)}
    classifier = Classifier(NearestMean(), TCriterion()).fit(examples)
    return Model(None, None, classifier, examples, proteins=proteins)


def test_no_protein_is_scored_by_a_classifier_that_learned_it():
    model = model_of("ab" * 6)
    classifiers, needed = unseen_classifiers(model, [*(f"p{n}" for n in range(12)), "new", ""])
    for number, classifier in enumerate(classifiers[:12]):
        assert number not in classifier.learner_.seen_[:, 0]
        assert classifier.classes_ == ("a", "b")
    assert len(set(map(id, classifiers[:12]))) == 5
    assert classifiers[12] is classifiers[13] is model.classifier and not needed


def test_the_only_protein_of_a_class_loses_its_candidates_and_is_named():
    (only, other), needed = unseen_classifiers(model_of("abb"), ["P0", "P1"])
    seen = only.learner_.seen_
    assert seen[seen[:, 0] == 0, 1].tolist() == [1, 1]
    assert 1 not in other.learner_.seen_[:, 0]
    assert needed == ["P0"]


def test_a_model_without_its_measurements_is_used_with_a_warning():
    model = replace(model_of("abab"), memory=None)
    classifiers, needed = unseen_classifiers(model, ["P2"])
    assert classifiers == [model.classifier] and needed == ["P2"]


def test_images_that_were_learned_under_no_name_are_left_out_too():
    model = model_of("abab")
    model = replace(model, proteins=dict.fromkeys(model.proteins, ""))
    assert unseen_classifiers(model, [""]) == ([model.classifier], [])
    (classifier,), needed = unseen_classifiers(model, [""], shown=dict.fromkeys("0123", ""))
    assert set(classifier.learner_.seen_[:, 0]) == {1, 2, 3} and not needed
