"""The model that ships. It never saw the demo's simulated patterns."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import protloc
from protloc.core.field import Field
from protloc.core.table import FeatureTable
from protloc.io.simulation import simulate_field
from protloc.learning.base import Context
from protloc.learning.examples import Examples
from protloc.model.file import STARTER, load_model
from protloc.model.training import Trainer, TrainingSet
from training.starter.measuring import measure

KNOWN = ("Cytosol", "Nucleoplasm", "Nucleoli", "Mitochondria")


@pytest.fixture(scope="module")
def model():
    return load_model()


@cache
def cells_of(location, seed=0, radius=30):
    drawn = simulate_field(location, np.random.default_rng(seed), radius=radius)
    channels = {"protein": drawn.protein, "nucleus": drawn.nucleus}
    return measure(Field({role: image.astype(np.float32) for role, image in channels.items()}))[0]


def image_call(model, features):
    pooled = model.classifier.pool(model.classifier.predict(features))
    return "unknown" if pooled.unknown[0] else pooled.best_guesses()[0]


def test_it_is_small_and_gives_its_credit_and_limits(model):
    assert STARTER.stat().st_size < 2_000_000
    assert model.classifier.named_classes == tuple(
        sorted([*KNOWN, "Endoplasmic reticulum", "Microtubules", "Plasma membrane"])
    )
    assert tuple(model.imaging.roles) == ("protein", "nucleus")
    assert all(words in " ".join(model.about) for words in ("Human Protein Atlas", "CC BY-SA", "%"))


def test_it_was_trained_on_the_present_features(model):
    assert model.memory.features.names == cells_of("Cytosol").names


@pytest.mark.parametrize("radius", [20, 30, 60])
@pytest.mark.parametrize("location", [*KNOWN, "Vesicles"])
def test_it_calls_the_demos_patterns_at_any_size(model, location, radius):
    expected = location if location in KNOWN else "unknown"
    assert image_call(model, cells_of(location, radius=radius)) == expected


@pytest.mark.parametrize("location", [*KNOWN, "Vesicles"])
def test_tiny_cells_are_right_or_unknown(model, location):
    assert image_call(model, cells_of(location, radius=7)) in (location, "unknown")


def test_it_learns_from_ten_cells_what_a_decoy_stood_for(model):
    ten = FeatureTable.stack([cells_of("Vesicles", seed).take(np.arange(5)) for seed in (1, 2)])
    context = replace(Context.plain(ten.values), names=ten.names)
    images, positions = np.repeat(["a", "b"], 5), np.zeros((10, 2))
    examples = Examples(ten, [frozenset(["Vesicles"])] * 10, images, positions, context)
    taught = Trainer.of(model).teach(TrainingSet(examples))
    for location in (*KNOWN, "Vesicles"):
        assert image_call(taught, cells_of(location)) == location


def test_a_real_membrane_protein_gets_no_wrong_class(data, tmp_path):
    images = protloc.locate(data / "hpa-fields/images", tmp_path / "out", jobs=1).images
    assert images["predicted"].tolist() in (["Plasma membrane"], ["unknown"])
