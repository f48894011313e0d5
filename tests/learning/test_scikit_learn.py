"""The scikit-learn half of the contract, for every learner and selector."""

import importlib
import pickle
import pkgutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
    parametrize_with_checks,
)

import protloc.learning
from protloc.learning.base import Context, ImageLearner, IncrementalLearner, Learner, Part, Selector
from protloc.learning.default import DefaultLearner
from protloc.learning.fusion import Fusion
from protloc.learning.pretrained import Pretrained
from protloc.learning.semi_supervised import SemiSupervised
from protloc.learning.svm import Svm
from protloc.model.parts import part_class

for module in pkgutil.iter_modules(protloc.learning.__path__):
    importlib.import_module(f"protloc.learning.{module.name}")

NAMES = np.array(["Nucleoli", "Cytosol", "Golgi"])
NETWORKS = ("fine-tuned", "plcnn")
#: Settings that make the checks quick. Ensembles would otherwise tune each of their SVMs.
QUICK = {
    "per-label": {"learner": Svm(C=8.0, gamma=0.2)},
    "semi-supervised": {"learner": DefaultLearner()},
    "fine-tuned": {"epochs": 3, "batch_size": 12, "learning_rate": 0.05},
    "plcnn": {"epochs": 1, "width": 1 / 32},
}
EXEMPTIONS = {
    "semi-supervised": {
        "check_classifiers_classes": "It uses -1 as a class, which here means unlabelled. "
        "scikit-learn spares its own semi-supervised classifiers this, by their names."
    },
    "fine-tuned": {
        "check_methods_subset_invariance": "It wants agreement to 1e-7, and the rounding of "
        "32-bit convolutions depends on the size of the batch. A test below allows for that."
    },
}


def kinds(base):
    """Those that need no torch."""
    return sorted(
        kind
        for kind, part in Part.kinds.items()
        if issubclass(part, base) and part.__module__.startswith("protloc.learning.")
    )


def quick(kind, **settings):
    return clone(part_class(kind, Part)(**QUICK.get(kind, {}), **settings))


def samples(learner, seed=0, count=24):
    """Three classes, each bright in one of four columns or of three channels."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 3
    if isinstance(learner, ImageLearner):
        noise = rng.integers(0, 50, (count, 3, 32, 32))
        return (noise + 200 * np.eye(3)[y, :, None, None]).astype(np.uint8), y
    return rng.normal(size=(count, 4)) + 12 * np.eye(3, 4)[y], y


def assert_learned(learner, predicted, truth):
    assert predicted.shape == truth.shape and set(predicted.flat) <= set(truth.flat)
    # One epoch of a network with random weights shows the interface, and learns nothing.
    if not isinstance(learner, ImageLearner):
        np.testing.assert_array_equal(predicted, truth)


@pytest.fixture(scope="module")
def backbone(weights_folder):
    return str(weights_folder("test_resnet"))


@pytest.fixture(
    params=[*kinds(Learner), *(pytest.param(kind, marks=pytest.mark.deep) for kind in NETWORKS)]
)
def learner(request):
    if request.param == "fine-tuned":
        return quick(request.param, backbone=request.getfixturevalue("backbone"))
    return quick(request.param)


@parametrize_with_checks(
    [quick(kind) for kind in kinds(Learner) + kinds(Selector)],
    expected_failed_checks=lambda estimator: EXEMPTIONS.get(estimator.kind, {}),
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.deep
def test_estimator_checks_of_a_network(backbone, monkeypatch):
    """The checks give only feature matrices, so three columns are painted as an image's channels.

    Both networks have all but their layers from `NetworkLearner`, so the quicker one stands in.
    """

    def paint(self, X, reset=False):
        X, self.side_ = Learner._check_samples(self, X, reset), 8
        colours = (128 + 127 * np.tanh(X[:, :3] / 3)).astype(np.uint8)
        return np.tile(colours[:, :, None, None], (8, 8))

    monkeypatch.setattr(ImageLearner, "_check_samples", paint)
    monkeypatch.setattr(ImageLearner, "__sklearn_tags__", Learner.__sklearn_tags__)
    results = check_estimator(
        quick("fine-tuned", backbone=backbone),
        expected_failed_checks=EXEMPTIONS["fine-tuned"],
        on_skip=None,
    )
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("kind", kinds(Learner) + kinds(Selector))
def test_the_columns_of_a_dataframe_must_keep_their_names_and_order(kind):
    check_dataframe_column_names_consistency(kind, quick(kind))


def test_names_are_learned_from_lists_and_survive_pickling(learner):
    (X, y), (fresh, truth) = samples(learner), samples(learner, seed=1)
    learner.fit(X.tolist(), NAMES[y].tolist())
    assert learner.classes_.tolist() == sorted(NAMES)
    assert_learned(learner, learner.predict(fresh.tolist()), NAMES[truth])
    copy = pickle.loads(pickle.dumps(learner))
    together = learner.predict_proba(fresh)
    np.testing.assert_array_equal(copy.predict_proba(fresh), together)
    np.testing.assert_allclose(learner.predict_proba(fresh[:1]), together[:1], atol=1e-4)


def test_minus_one_is_a_class_unless_the_learner_is_semi_supervised(learner):
    X, y = samples(learner)
    learner.fit(X, y - 1)
    assert learner.classes_.tolist() == ([0, 1] if learner.semi_supervised else [-1, 0, 1])
    labelled = np.isin(y - 1, learner.classes_)
    assert_learned(learner, learner.predict(X[labelled]), y[labelled] - 1)


def test_a_label_matrix_is_predicted_or_refused(learner):
    X, y = samples(learner)
    labels = np.array([[1, 0], [0, 1], [1, 1]])[y]
    if learner.multilabel:
        assert_learned(learner, learner.fit(X, labels).predict(X), labels)
    else:
        with pytest.raises(ValueError, match="PerLabel"):
            learner.fit(X, labels)


def test_every_method_checks_its_input(learner):
    X, y = samples(learner)
    methods = [learner.scores, learner.predict, learner.rejects, learner.nearest, learner.propose]
    if isinstance(learner, ImageLearner):
        methods.append(lambda X: learner.attention(X, np.eye(3)[y]))
    for method in [*methods, lambda _: learner.prototype_samples()]:
        with pytest.raises(NotFittedError):
            method(X)
    learner.fit(X, y)
    if isinstance(learner, IncrementalLearner):
        methods.append(lambda X: learner.partial_fit(X, y))
    for method in methods:
        with pytest.raises(ValueError, match="X has 1 features"):
            method(X[:, :1])
        with pytest.raises(ValueError, match="NaN"):
            method(X * np.nan)


def test_it_is_searched_in_a_pipeline(learner):
    X, y = samples(learner)
    pipeline = make_pipeline(FunctionTransformer(), learner)
    grid = {"functiontransformer__func": [None]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, NAMES[y])
    assert_learned(learner, search.predict(X), NAMES[y])


@pytest.mark.parametrize("kind", kinds(Selector))
def test_a_selector_names_its_columns_and_feeds_a_learner(kind):
    X, y = samples(None)
    frame = pd.DataFrame(X, columns=["a", "b", "c", "noise"])
    selector = quick(kind).set_output(transform="pandas")
    chosen = selector.fit_transform(frame, pd.Series(NAMES[y]))
    pd.testing.assert_frame_equal(chosen, frame.iloc[:, selector.columns_])
    for labels in (NAMES[y], np.array([[1, 0], [0, 1], [1, 1]])[y]):
        pipeline = make_pipeline(selector, DefaultLearner())
        assert cross_val_score(pipeline, frame, labels, cv=2, error_score="raise").min() == 1


@pytest.mark.parametrize("kind", kinds(Learner))
def test_no_samples_give_no_scores(kind):
    X, y = samples(None)
    assert quick(kind).fit(X, y).predict_proba(X[:0]).shape == (0, 3)


@pytest.mark.parametrize("kind", kinds(IncrementalLearner))
def test_partial_fit_takes_a_name_that_sorts_first_but_no_other_type(kind):
    X, y = samples(None)
    learner = quick(kind).partial_fit(X[y != 1], NAMES[y[y != 1]], classes=NAMES)
    learner.partial_fit(X[y == 1], NAMES[y[y == 1]])
    with pytest.raises(ValueError, match="string and number"):
        learner.partial_fit(X, y)
    with pytest.raises(ValueError, match="not among `classes`"):
        learner.partial_fit(X, NAMES[y], classes=NAMES[:2])
    np.testing.assert_array_equal(learner.predict(X), NAMES[y])


@pytest.mark.parametrize("container", [list, lambda labels: np.array(labels, object)])
def test_unlabelled_samples_can_stand_among_names(container):
    X, y = samples(None)
    learner = SemiSupervised().fit(X, container([*NAMES[y[:18]].tolist(), *[-1] * 6]))
    assert learner.classes_.tolist() == sorted(NAMES)
    assert learner.rounds_[0]["candidates"] == 6


def test_a_dataframe_names_the_feature_families():
    X, y = samples(None)
    frame = pd.DataFrame(X, columns=["a", "embedding_0", "b", "embedding_1"])
    assert [each.tolist() for each in Fusion().fit(frame, y).columns_] == [[0, 2], [1, 3]]


def test_pretrained_networks_work_with_names_and_dataframes():
    X, y = samples(None)
    network = np.array([[0.0] * 4, [1] * 4]), np.eye(5, 3)
    scores = cross_val_score(Pretrained((network,)), pd.DataFrame(X), NAMES[y], cv=2)
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    "y, context, message",
    [
        (["a", "b", None], None, "none missing"),
        ([[0, 2], [1, 0], [0, 1]], None, "only 0 and 1"),
        ([0, 1], None, "y has 2"),
        ([0, 1, 2], Context.plain(np.eye(4)), "`context` has 4"),
    ],
)
def test_wrong_labels_are_named(y, context, message):
    with pytest.raises(ValueError, match=message):
        DefaultLearner().fit(np.eye(3), y, context)


@pytest.mark.deep
def test_wrong_images_are_named(backbone):
    learner = quick("fine-tuned", backbone=backbone)
    X, y = samples(learner)
    learner.fit(X, y)
    for wrong, message in [
        (X[:, 0, 0], "learns from images"),
        (X[..., :16], "square"),
        (X[..., :16, :16], "16 pixels"),
        (X / 255, "8-bit"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.scores(wrong)
    with pytest.raises(ValueError, match="`labels` must have shape"):
        learner.attention(X, np.eye(3))
