"""The interfaces of everything that is fitted: learners, selectors, encoders and decision rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from protloc.core.table import FeatureTable
from protloc.learning.validation import check_features, check_images, check_labels, encode_labels

#: Which of `FeatureTable.arrays` holds the cells' images.
PIXELS = "pixels"


class Part(BaseEstimator):
    """A scikit-learn estimator that a model file can hold.

    Its parameters, and its fitted attributes (names that end in `_`), may be only numbers, text,
    None, numeric arrays, other parts, and lists, tuples or text-keyed dicts of those. Fit with any
    library, but keep its numbers and not its objects: the file must outlive that library's version.
    Fit on arrays what is to be stored: a DataFrame's column names are Python objects.
    """

    #: The name in recipes and model files. A class without one is only a base for others.
    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            Part.kinds[cls.kind] = cls


@dataclass(frozen=True)
class Context:
    """What is known of training samples besides their values and labels."""

    #: Samples that share a number stay on one side of any inner split.
    groups: np.ndarray
    #: The columns' names.
    names: tuple[str, ...]
    #: 1 is trusted; 2, 3... are candidate pools for semi-supervised training.
    tiers: np.ndarray
    #: Altered copies of another sample of their group: train on them, but never score on them.
    copies: np.ndarray
    #: Whether an expert picked each sample as a prototype.
    picked: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    #: The expert's ratings: two sample numbers, and their dissimilarity from 0 (same) to 1.
    ratings: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))

    def __post_init__(self) -> None:
        if len(self.picked) == 0:
            object.__setattr__(self, "picked", np.zeros(len(self.groups), bool))

    @staticmethod
    def plain(X: np.ndarray) -> "Context":
        """Independent, trusted samples."""
        names = tuple(f"x{i}" for i in range(X.shape[1]))
        return Context(np.arange(len(X)), names, np.ones(len(X), int), np.zeros(len(X), bool))

    def take(self, samples: np.ndarray) -> "Context":
        """The samples picked by an index array or a boolean mask, with the ratings among them."""
        groups = self.groups[samples]
        new_number = np.full(len(self.groups), -1)
        new_number[samples] = np.arange(len(groups))
        pairs = new_number[self.ratings[:, :2].astype(int)]
        ratings = np.column_stack([pairs, self.ratings[:, 2]])[(pairs >= 0).all(axis=1)]
        return Context(
            groups,
            self.names,
            self.tiers[samples],
            self.copies[samples],
            self.picked[samples],
            ratings,
        )

    def columns(self, columns: np.ndarray) -> "Context":
        return replace(self, names=tuple(self.names[i] for i in columns))


@dataclass(frozen=True)
class Scores:
    """A learner's answer: a row for each sample, a column for each class."""

    #: Sums to 1 over the classes, unless the labels were multi-label.
    probability: np.ndarray
    #: Higher for samples less like the training data.
    novelty: np.ndarray
    #: Signed scores, positive for "has this label", where log-odds are not the learner's own.
    margin: np.ndarray | None = None
    #: The estimated share of the protein in each location, from learners that can tell.
    shares: np.ndarray | None = None

    def signed(self) -> np.ndarray:
        if self.margin is not None:
            return self.margin
        return logit(np.clip(self.probability, 1e-9, 1 - 1e-9))


class Learner(ClassifierMixin, Part):
    """A scikit-learn classifier that also scores novelty. It scales the features itself.

    `X` is an array, a list or a DataFrame. `y` holds a name or an integer for each sample or, for a
    `multilabel` learner, a matrix of 0 and 1 with a column for each label.

    The public methods validate their input, and a subclass defines their private twins: at least
    `_fit` and `_scores`. It must fit from one sample a class, and take its randomness from a
    parameter called `random_state`.
    """

    multilabel: ClassVar[bool] = False
    #: Whether it is given untrusted tiers and unlabelled samples (label -1, or an all-false row).
    semi_supervised: ClassVar[bool] = False
    #: Whether its calls point to single training samples, whose images a model then carries.
    shows_prototypes: ClassVar[bool] = False

    #: The sorted labels seen in `y`, or its column numbers.
    classes_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike, context: Context | None = None) -> Self:
        """Learn the labels. Without a `context`, samples are independent and trusted."""
        self.fit_held_out(X, y, context)
        return self

    def fit_held_out(
        self, X: ArrayLike, y: ArrayLike, context: Context | None = None
    ) -> Scores | None:
        """Fit, and return each sample's scores from a fit without its group (NaN if there is none).

        A learner that holds nothing out returns None, which leaves inner folds to the caller.
        """
        X = self._check_samples(X, reset=True)
        y = self._check_labels(y, len(X))
        context = _check_context(self, X, context)
        self.classes_, y = encode_labels(y, self.semi_supervised)
        self.multilabel_ = y.ndim == 2
        return self._fit(X, y, context)

    def scores(self, X: ArrayLike) -> Scores:
        """Each sample's class probabilities and novelty."""
        return self._scores(self._check_samples(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_`."""
        return self.scores(X).probability

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each sample's class; after fitting on a label matrix, a matrix of 0 and 1."""
        scores = self.scores(X)
        if self._predicts_label_sets():
            return (scores.signed() > 0).astype(int)
        return self.classes_[scores.probability.argmax(axis=1)]

    def rejects(self, X: ArrayLike) -> np.ndarray | None:
        """Which samples are unknown, if the method has its own rule. None leaves it to novelty."""
        return self._rejects(self._check_samples(X))

    def nearest(self, X: ArrayLike) -> np.ndarray | None:
        """The training sample behind each call, if the method works from single samples."""
        return self._nearest(self._check_samples(X))

    def prototype_samples(self) -> np.ndarray:
        """The training samples that `nearest` can give."""
        check_is_fitted(self, "classes_")
        return self._prototype_samples()

    def propose(self, X: ArrayLike, limit: int = 20) -> np.ndarray:
        """Samples to show to the expert as new prototypes, the most useful first."""
        return self._propose(self._check_samples(X), limit)

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores | None:
        """`y` holds indices into `classes_`, or is a boolean matrix. Return any held-out scores."""
        raise NotImplementedError

    def _scores(self, X: np.ndarray) -> Scores:
        """An ensemble calls this on its members, so that `X` is validated only once."""
        raise NotImplementedError

    def _rejects(self, X: np.ndarray) -> np.ndarray | None:
        return None

    def _nearest(self, X: np.ndarray) -> np.ndarray | None:
        return None

    def _prototype_samples(self) -> np.ndarray:
        return np.zeros(0, int)

    def _propose(self, X: np.ndarray, limit: int) -> np.ndarray:
        return np.zeros(0, int)

    def _predicts_label_sets(self) -> bool:
        """Overridden by the learners whose released model files hold no `multilabel_`."""
        return self.multilabel and self.multilabel_

    def _label_matrix(self, y: np.ndarray) -> np.ndarray:
        """The `y` of `_fit` as a boolean column for each class."""
        return y if y.ndim == 2 else y[:, None] == np.arange(len(self.classes_))

    def _check_samples(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self, "classes_")
        return check_features(self, X, reset)

    def _check_labels(self, y: ArrayLike, n_samples: int) -> np.ndarray:
        y = check_labels(self, y, n_samples)
        if y.ndim == 2 and not self.multilabel:
            raise ValueError(
                f"{type(self).__name__} takes one label a sample, and y has shape {y.shape}. "
                "Wrap it in PerLabel to learn a label matrix."
            )
        return y

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.multilabel
        return tags


class IncrementalLearner(Learner):
    """A single-label learner that can take further samples without being fitted again."""

    #: Whether `partial_fit` works well for a class that `fit` did not see.
    partial_fit_adds_classes: ClassVar[bool] = True

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn each sample once, in order. An unfitted learner is fitted on them.

        A class joins `classes_` with its first sample, so `classes` is not needed. If it is given,
        other labels are refused.
        """
        if classes is not None and not np.isin(y, classes).all():
            raise ValueError("y has labels that are not among `classes`.")
        if not hasattr(self, "classes_"):
            return self.fit(X, y)
        X = self._check_samples(X)
        given, y = encode_labels(self._check_labels(y, len(X)))
        known, self.classes_ = self.classes_, unique_labels(self.classes_, given)
        self._partial_fit(
            X, np.searchsorted(self.classes_, given)[y], np.searchsorted(self.classes_, known)
        )
        return self

    def _partial_fit(self, X: np.ndarray, y: np.ndarray, known: np.ndarray) -> None:
        """`known` holds each earlier class's new index, since a new class can sort before it."""
        raise NotImplementedError


class ImageLearner(Learner):
    """Its `X` is a stack of square 8-bit images: sample, channel (the protein first), y, x."""

    #: The side of the training images, in pixels.
    side_: int

    def attention(self, X: ArrayLike, labels: ArrayLike) -> np.ndarray:
        """For each image, a map from 0 to 1 of where the evidence for its labels lies.

        `labels` has a boolean column for each of `classes_`.
        """
        X, labels = self._check_samples(X), np.asarray(labels, bool)
        if labels.shape != (shape := (len(X), len(self.classes_))):
            raise ValueError(f"`labels` must have shape {shape}, and has {labels.shape}.")
        return self._attention(X, labels)

    def _attention(self, X: np.ndarray, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _check_samples(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self, "classes_")
        X = check_images(self, X, reset)
        if reset:
            self.side_ = X.shape[-1]
        elif X.shape[-1] != self.side_:
            raise ValueError(
                f"X has images of {X.shape[-1]} pixels, "
                f"but {type(self).__name__} is expecting {self.side_}."
            )
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class Selector(TransformerMixin, Part):
    """A scikit-learn transformer that keeps the useful features. A subclass defines `_select`.

    `X` and `y` are as for a learner. In a label matrix, each distinct label set is a class.
    """

    #: The chosen column numbers, in the order of choice: at least one.
    columns_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike, context: Context | None = None) -> Self:
        X = check_features(self, X, reset=True)
        y = check_labels(self, y, len(X))
        y = set_numbers(y) if y.ndim == 2 else encode_labels(y)[1]
        self.columns_ = self._select(X, y, _check_context(self, X, context))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "columns_")
        return check_features(self, X, reset=False)[:, self.columns_]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The names of the chosen columns."""
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)[self.columns_]

    def _select(self, X: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
        """The column numbers to keep. `y` holds class numbers from 0."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Encoder(Part):
    """Turns one of `FeatureTable.arrays` into features. Its `kind` is that array's name."""

    def fit(self, arrays: Sequence[np.ndarray], images: np.ndarray) -> Self:
        """`images` says which image each cell's array is from."""
        raise NotImplementedError

    def transform(self, arrays: Sequence[np.ndarray]) -> FeatureTable:
        raise NotImplementedError


class Rule(Part):
    """Turns signed scores into label sets, both with a column for each class."""

    #: Whether `fit` sets anything.
    has_parameters: ClassVar[bool] = True

    def fit(self, scores: np.ndarray, truth: np.ndarray) -> Self:
        """Set any parameters from held-out scores, of which there may be none."""
        return self

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """A boolean matrix with at least one label in each row."""
        raise NotImplementedError


def set_numbers(labels: np.ndarray) -> np.ndarray:
    """A number for each row of a label matrix, the same for equal label sets."""
    return np.unique(labels, axis=0, return_inverse=True)[1].ravel()


def _check_context(part: Part, X: np.ndarray, context: Context | None) -> Context:
    """The given context, or a plain one with the column names of a DataFrame."""
    if context is None:
        context = Context.plain(X)
        return replace(context, names=tuple(getattr(part, "feature_names_in_", context.names)))
    if len(context.groups) != len(X):
        raise ValueError(f"X has {len(X)} samples, but `context` has {len(context.groups)}.")
    return context
