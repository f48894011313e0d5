"""What every learner and selector promises. A new one is tested as soon as its file exists."""

import importlib
import pkgutil
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone

import protloc.learning
from protloc.core.errors import SetupError
from protloc.learning.base import Context, Learner, Part, Selector
from protloc.model.archive import decode, read_manifest, write_archive

for module in pkgutil.iter_modules(protloc.learning.__path__):
    importlib.import_module(f"protloc.learning.{module.name}")


def kinds(base):
    return sorted(
        kind
        for kind, part in Part.kinds.items()
        if issubclass(part, base) and part.__module__.startswith("protloc.learning.")
    )


learners = pytest.mark.parametrize("kind", kinds(Learner))
selectors = pytest.mark.parametrize("kind", kinds(Selector))
CLASSES = np.array([0, 3, 7])


def blobs(per_class=12, seed=0):
    """Three classes whose numbers have gaps, apart in the first 6 of 8 columns."""
    index = np.tile(np.arange(3), per_class)
    centres = 8 * np.eye(3)[:, [0, 0, 1, 1, 2, 2]]
    X = np.random.default_rng(seed).normal(size=(len(index), 8))
    X[:, :6] += centres[index]
    return X.astype(np.float32), CLASSES[index]


FRESH_X, FRESH_Y = blobs(seed=1)


@cache
def fitted(kind):
    return Part.kinds[kind]().fit(*blobs())


def assert_sound(scores, n_samples, n_classes):
    assert scores.probability.shape == scores.signed().shape == (n_samples, n_classes)
    assert scores.novelty.shape == (n_samples,)
    assert np.isfinite(scores.novelty).all() and np.isfinite(scores.signed()).all()
    assert (scores.probability >= 0).all()
    np.testing.assert_allclose(scores.probability.sum(axis=1), 1, rtol=1e-5)


def assert_same(first, second):
    np.testing.assert_array_equal(first.probability, second.probability)
    np.testing.assert_array_equal(first.novelty, second.novelty)


@learners
def test_it_learns_class_numbers_with_gaps(kind):
    np.testing.assert_array_equal(fitted(kind).classes_, CLASSES)
    np.testing.assert_array_equal(fitted(kind).predict(FRESH_X), FRESH_Y)
    assert_sound(fitted(kind).scores(FRESH_X), len(FRESH_X), 3)


@learners
def test_a_clone_is_unfitted_and_fits_the_same_without_touching_its_input(kind):
    twin = clone(fitted(kind))
    assert not hasattr(twin, "classes_")
    X, y = blobs()
    X.flags.writeable = y.flags.writeable = False
    assert_same(twin.fit(X, y).scores(FRESH_X), fitted(kind).scores(FRESH_X))


@learners
def test_a_sample_scores_the_same_alone_as_in_company(kind):
    alone, together = fitted(kind).scores(FRESH_X[:1]), fitted(kind).scores(FRESH_X)
    np.testing.assert_allclose(alone.probability, together.probability[:1], atol=1e-4)
    np.testing.assert_allclose(alone.novelty, together.novelty[:1], atol=1e-4)


@learners
def test_one_sample_a_class_is_enough(kind):
    learner = Part.kinds[kind]().fit(*blobs(per_class=1))
    assert_sound(learner.scores(FRESH_X), len(FRESH_X), 3)
    assert learner.score(FRESH_X, FRESH_Y) > 0.9


@learners
def test_a_class_may_lie_in_one_group(kind):
    X, y = blobs()
    context = replace(Context.plain(X), groups=np.where(y == 3, -1, np.arange(len(y))))
    learner = Part.kinds[kind]()
    held_out = learner.fit_held_out(X, y, context)
    assert learner.score(FRESH_X, FRESH_Y) > 0.9
    if held_out is not None:
        assert held_out.probability.shape == (len(X), 3)
        assert np.isfinite(held_out.probability[y != 3]).all()


@learners
def test_constant_columns_and_units_do_no_harm(kind):
    def disguised(X):
        rescaled = X * np.logspace(-3, 4, 8) + 5
        return np.c_[rescaled, np.zeros(len(X)), np.full(len(X), 0.1)].astype(np.float32)

    X, y = blobs()
    learner = Part.kinds[kind]().fit(disguised(X), y)
    assert_sound(learner.scores(disguised(FRESH_X)), len(FRESH_X), 3)
    assert learner.score(disguised(FRESH_X), FRESH_Y) > 0.95


@learners
def test_samples_that_are_all_alike_give_no_confidence(kind):
    X, y = np.ones((12, 4), np.float32), np.tile(CLASSES, 4)
    scores = Part.kinds[kind]().fit(X, y).scores(X)
    assert_sound(scores, 12, 3)
    assert scores.probability.max() < 0.6


@learners
@pytest.mark.parametrize("shift", [40, -1e5])
def test_novelty_is_higher_far_away(kind, shift):
    far = fitted(kind).scores(FRESH_X + shift)
    assert_sound(far, len(FRESH_X), 3)
    assert far.novelty.min() > fitted(kind).scores(FRESH_X).novelty.max()


@learners
def test_a_stored_learner_scores_the_same(kind, tmp_path):
    path = tmp_path / "model"
    write_archive({"learner": fitted(kind)}, path)
    with zipfile.ZipFile(path) as archive:
        loaded = decode(read_manifest(archive, path), archive)["learner"]
    assert_same(loaded.scores(FRESH_X), fitted(kind).scores(FRESH_X))


@pytest.mark.parametrize(
    "kind", [kind for kind in kinds(Learner) if hasattr(Part.kinds[kind], "partial_fit")]
)
def test_partial_fit_adds_a_class_between_the_old_ones(kind):
    X, y = blobs()
    learner = Part.kinds[kind]().fit(X[y != 3], y[y != 3]).partial_fit(X[y == 3], y[y == 3])
    np.testing.assert_array_equal(learner.classes_, CLASSES)
    assert learner.score(FRESH_X, FRESH_Y) > 0.95


@selectors
def test_selection_prefers_signal_to_noise_and_constants(kind):
    X, y = blobs()
    X = np.c_[np.ones(len(X), np.float32), X[:, ::-1]]
    selector = Part.kinds[kind]().fit(X, y)
    assert selector.columns_[0] >= 3 and 0 not in selector.columns_
    assert len(set(selector.columns_)) == selector.transform(X).shape[1] >= 2
    np.testing.assert_array_equal(clone(selector).fit(X, y).columns_, selector.columns_)


@selectors
def test_selection_from_one_sample_a_class_keeps_them_apart(kind):
    X, y = blobs(per_class=1)
    chosen = Part.kinds[kind]().fit(X, y).transform(X)
    assert all(np.abs(chosen[i] - chosen[i - 1]).max() > 4 for i in range(3))


@selectors
def test_selection_with_nothing_to_go_by_keeps_a_column(kind):
    X, y = blobs()
    assert len(Part.kinds[kind]().fit(X * 0, y).columns_) >= 1
    assert len(Part.kinds[kind]().fit(X, y * 0).columns_) >= 1


@pytest.mark.parametrize(
    "kind, name, value",
    [
        ("artmap", "vigilance", 90),
        ("artmap", "unknown_beyond", "tau3"),
        ("svm", "C", "high"),
        ("prototypes", "per_class", 0),
        ("stepwise", "enter", 3.84),
        ("wrapper", "max_features", 2.5),
        ("discriminating", "n_features", -1),
    ],
)
def test_an_impossible_setting_is_named(kind, name, value):
    with pytest.raises(SetupError, match=f"`{name}` of `{kind}`"):
        Part.kinds[kind](**{name: value}).fit(*blobs())
