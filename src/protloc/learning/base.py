"""The interfaces of everything that is fitted: learners, selectors, encoders and decision rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin

from protloc.core.table import FeatureTable


class Part(BaseEstimator):
    """A scikit-learn estimator that a model file can hold.

    Its parameters, and its fitted attributes (names that end in `_`), may be only numbers, text,
    None, numeric arrays, other parts, and lists, tuples or text-keyed dicts of those. Fit with any
    library, but keep its numbers and not its objects: the file must outlive that library's version.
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
    """What is known of training lines besides their values and labels."""

    #: Lines that share a number stay on one side of any inner split.
    groups: np.ndarray
    #: The columns' names.
    names: tuple[str, ...]
    #: 1 is trusted; 2, 3... are candidate pools for semi-supervised training.
    tiers: np.ndarray
    #: Altered copies of another line of their group: train on them, but never score on them.
    copies: np.ndarray
    #: The lines that an expert picked as prototypes, as a boolean for each line.
    picked: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    #: The expert's ratings of pairs: line, line, and dissimilarity from 0 (same) to 1 (unlike).
    ratings: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))

    def __post_init__(self) -> None:
        if len(self.picked) == 0:
            object.__setattr__(self, "picked", np.zeros(len(self.groups), bool))

    @staticmethod
    def plain(X: np.ndarray) -> "Context":
        """Independent, trusted lines."""
        names = tuple(f"x{i}" for i in range(X.shape[1]))
        return Context(np.arange(len(X)), names, np.ones(len(X), int), np.zeros(len(X), bool))

    def take(self, lines: np.ndarray) -> "Context":
        """The lines picked by an index array or a boolean mask, with the ratings among them."""
        groups = self.groups[lines]
        new_number = np.full(len(self.groups), -1)
        new_number[lines] = np.arange(len(groups))
        pairs = new_number[self.ratings[:, :2].astype(int)]
        ratings = np.column_stack([pairs, self.ratings[:, 2]])[(pairs >= 0).all(axis=1)]
        return Context(
            groups, self.names, self.tiers[lines], self.copies[lines], self.picked[lines], ratings
        )

    def columns(self, columns: np.ndarray) -> "Context":
        return replace(self, names=tuple(self.names[i] for i in columns))


@dataclass(frozen=True)
class Scores:
    """A learner's answer: a column for each class, a line for each cell."""

    #: Sums to 1 over the classes, unless the labels were multi-label.
    probability: np.ndarray
    #: Higher for lines less like the training data.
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
    """Learns classes from a feature matrix, which it scales itself.

    `y` holds a class number for each line. A `multilabel` learner also takes a boolean matrix with
    a column for each class. It must fit from one line a class. Randomness comes from a parameter
    called `random_state`.
    """

    multilabel: ClassVar[bool] = False
    #: Whether it is given untrusted tiers and unlabelled lines (class -1, or an all-false line).
    semi_supervised: ClassVar[bool] = False
    #: Whether its calls point to single training samples, whose images a model then carries.
    shows_prototypes: ClassVar[bool] = False
    #: Whether `partial_fit`, if it has one, suits a class that `fit` did not see.
    partial_fit_adds_classes: ClassVar[bool] = True

    #: The sorted class numbers seen in `y`, or its column numbers.
    classes_: np.ndarray

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        raise NotImplementedError

    def scores(self, X: np.ndarray) -> Scores:
        raise NotImplementedError

    def fit_held_out(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores | None:
        """Fit, and return each line's scores from a fit that did not see its group (NaN if none).

        None makes the caller run inner folds.
        """
        self.fit(X, y, context)
        return None

    def rejects(self, X: np.ndarray) -> np.ndarray | None:
        """Which lines are unknown, if the method has its own rule. None leaves it to `novelty`."""
        return None

    def nearest(self, X: np.ndarray) -> np.ndarray | None:
        """The training line behind each call, if the method works from single examples."""
        return None

    def prototype_samples(self) -> np.ndarray:
        """The training samples that `nearest` can give."""
        return np.zeros(0, int)

    def propose(self, X: np.ndarray, limit: int = 20) -> np.ndarray:
        """Samples to show to the expert as new prototypes, the most useful first."""
        return np.zeros(0, int)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.scores(X).probability

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class SelfScoringLearner(Learner):
    """A learner that holds groups out anyway while it fits, and so defines `fit_held_out`."""

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        self.fit_held_out(X, y, context or Context.plain(X))
        return self

    def fit_held_out(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores | None:
        raise NotImplementedError


class Selector(Part):
    """Chooses features. `y` holds class numbers (for label sets, one for each distinct set)."""

    #: The chosen column numbers: at least one.
    columns_: np.ndarray

    def fit(self, X: np.ndarray, y: np.ndarray, context: Context | None = None) -> Self:
        raise NotImplementedError

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.columns_]


class Encoder(Part):
    """Turns one of `FeatureTable.arrays` into features. Its `kind` is that array's name."""

    def fit(self, arrays: Sequence[np.ndarray], images: np.ndarray) -> Self:
        """`images` says which image each cell's array is from."""
        raise NotImplementedError

    def transform(self, arrays: Sequence[np.ndarray]) -> FeatureTable:
        raise NotImplementedError


class Rule(Part):
    """Turns signed scores into label sets, both with a column for each class."""

    def fit(self, scores: np.ndarray, truth: np.ndarray) -> Self:
        """Set any parameters from held-out scores, of which there may be none."""
        return self

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """A boolean matrix with at least one label in each line."""
        raise NotImplementedError


def as_label_columns(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes of `y`, and a boolean column for each. Class -1 is no label."""
    if y.ndim == 2:
        return np.arange(y.shape[1]), y.astype(bool)
    classes = np.unique(y[y >= 0])
    return classes, y[:, None] == classes
