"""All that a recipe fits, as one estimator: encoders, selection, learner, rule and threshold."""

from dataclasses import replace
from typing import Literal, Self, cast

import numpy as np
from sklearn.base import clone

from protloc.core.errors import InputError
from protloc.core.table import FeatureTable
from protloc.learning import visual_words  # noqa: F401  (defines the encoders)
from protloc.learning.base import (
    PIXELS,
    Encoder,
    ImageLearner,
    Learner,
    Part,
    Rule,
    Scores,
    Selector,
)
from protloc.learning.examples import Examples, label_matrix, most_trusted
from protloc.learning.label_rules import RULE_FOLDS, top_label
from protloc.learning.per_label import PerLabel, clone_with_tuning
from protloc.learning.predictions import Predictions
from protloc.learning.tuning import TUNING_FOLDS
from protloc.stats.splits import inner_splits

#: The share of held-out cells of known classes that the novelty threshold sets aside.
FALSE_ALARMS = 0.05


class Classifier(Part):
    """From feature tables to label sets. It turns multi-label by itself when its examples are.

    `decoys` are classes that stand for "none of these": they are learned but never named. A call
    whose probability is under `min_confidence` is unknown.
    """

    kind = "classifier"

    def __init__(
        self,
        learner: Learner,
        rule: Rule,
        selection: Selector | None = None,
        pooling: Literal["mean", "vote"] = "mean",
        decoys: tuple[str, ...] = (),
        min_confidence: float = 0.0,
        random_state: int = 0,
    ) -> None:
        self.learner = learner
        self.rule = rule
        self.selection = selection
        self.pooling = pooling
        self.decoys = decoys
        self.min_confidence = min_confidence
        self.random_state = random_state

    def fit(self, examples: Examples) -> Self:
        usable = np.array([self.learner.semi_supervised or bool(s) for s in examples.labels], bool)
        #: Which of the given examples the learner saw.
        self.lines_ = np.flatnonzero(usable)
        examples = examples.take(usable)
        self.classes_ = examples.classes()
        if len(self.classes_) < 2:
            raise InputError(
                f"Training needs cells with signal from at least two locations, "
                f"and has {', '.join(self.classes_) or 'none'}",
                "Check the `location` column.",
            )
        self.multilabel_ = any(len(labels) > 1 for labels in examples.labels)
        truth = label_matrix(examples.labels, self.classes_)
        held_out = self._fit_learner(examples, truth)
        one_sample = self.inputs(examples.features.take(np.arange(1)))
        needs_threshold = self.learner_.rejects(one_sample) is None
        # The learner's own held-out scores will not do after a selection that saw every sample, nor
        # for a rule if each label's learner drew a few folds of its own.
        rescore = self.selection_ is not None or (
            self._fits_rule and isinstance(self.learner_, PerLabel)
        )
        if held_out is not None and rescore:
            tuned = clone(self).set_params(learner=clone_with_tuning(self.learner_))
            signed, novelty = self._inner_scores(examples, truth, tuned)
        elif held_out is not None:
            signed, novelty = held_out.signed(), held_out.novelty
        elif needs_threshold or self.multilabel_:
            signed, novelty = self._inner_scores(examples, truth)
        else:
            signed, novelty = truth * np.nan, np.full(len(truth), np.nan)
        if needs_threshold and np.isnan(novelty).all():
            # No group can be held out, so hold out single cells. That threshold is stricter.
            signed, novelty = self._inner_scores(examples.by_cell(), truth)
        scored = np.isfinite(novelty) & ~examples.context.copies
        if self.learner.semi_supervised:
            scored &= most_trusted(truth, examples.context.tiers)
        self.threshold_ = _threshold(novelty[scored])
        self.rule_ = None
        if self.multilabel_:
            self.rule_ = clone(self.rule).fit(signed[scored], truth[scored])
        return self

    @property
    def _fits_rule(self) -> bool:
        return self.multilabel_ and self.rule.has_parameters

    def _fit_learner(self, examples: Examples, truth: np.ndarray) -> Scores | None:
        self.encoders_ = [
            self._encoder(name).fit(arrays, examples.images)
            for name, arrays in examples.features.arrays.items()
        ]
        table = self._encode(examples.features)
        context = replace(examples.context, names=table.names)
        self.learner_, self.selection_ = clone(self.learner), None
        if self.multilabel_ and not self.learner.multilabel:
            self.learner_ = clone(PerLabel(self.learner, self.selection))
        elif self.selection is not None:
            labelled = np.flatnonzero(truth.any(axis=1))
            self.selection_ = clone(self.selection).fit(
                table.values[labelled], examples.set_numbers()[labelled], context.take(labelled)
            )
            context = context.columns(self.selection_.columns_)
        y = truth if self.multilabel_ else np.where(truth.any(axis=1), truth.argmax(axis=1), -1)
        return self.learner_.fit_held_out(self._learner_input(table), y, context)

    def _encoder(self, name: str) -> Encoder:
        encoder = cast(Encoder, Part.kinds[name]())
        if "random_state" in encoder.get_params():
            encoder.set_params(random_state=self.random_state)
        return encoder

    def _inner_scores(
        self, examples: Examples, truth: np.ndarray, tuned: Self | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Signed scores and novelty from fits, selection included, that did not see the sample.

        `tuned` is fitted in place of this classifier, to spare tuning in each fold.
        """
        signed, novelty = np.full(truth.shape, np.nan), np.full(len(truth), np.nan)
        sets, groups = examples.set_numbers(), examples.context.groups
        n_folds = RULE_FOLDS if self._fits_rule else TUNING_FOLDS
        for train, test in inner_splits(sets, groups, n_folds, self.random_state):
            inner = clone(tuned or self)
            inner.multilabel_ = self.multilabel_
            inner._fit_learner(examples.take(train), truth[train])
            scores = inner.learner_.scores(inner.inputs(examples.features.take(test)))
            signed[np.ix_(test, inner.learner_.classes_)] = scores.signed()
            novelty[test] = scores.novelty
        return signed, novelty

    def _encode(self, features: FeatureTable) -> FeatureTable:
        encoded = [each.transform(features.arrays[each.kind]) for each in self.encoders_]
        return FeatureTable.join([features, *encoded]) if encoded else features

    def _learner_input(self, table: FeatureTable) -> np.ndarray:
        if self.selection_ is not None:
            return self.selection_.transform(table.values)
        if isinstance(self.learner_, ImageLearner) and PIXELS in table.arrays:
            return np.array(table.arrays[PIXELS])
        return table.values

    def inputs(self, features: FeatureTable) -> np.ndarray:
        """The matrix, or the stack of images, that the learner sees."""
        return self._learner_input(self._encode(features))

    @property
    def named_classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.classes_ if name not in self.decoys)

    def predict(self, features: FeatureTable) -> Predictions:
        """Calls for one or more cells."""
        X = self.inputs(features)
        scores = self.learner_.scores(X)
        novel = self.learner_.rejects(X)
        if novel is None:
            novel = scores.novelty > (np.inf if self.threshold_ is None else self.threshold_)
        # Columns follow the learner's classes, of which semi-supervised training can miss some.
        seen = tuple(self.classes_[number] for number in self.learner_.classes_)
        named = np.array([name not in self.decoys for name in seen])
        novel = novel | ~named[scores.probability.argmax(axis=1)]
        nearest = self.learner_.nearest(X)
        calls = self._decide(
            tuple(name for name in seen if name not in self.decoys),
            scores.probability[:, named],
            scores.signed()[:, named],
            # A cell that looks like "none of these" is novel, however familiar it is.
            scores.novelty + scores.probability[:, ~named].sum(axis=1),
            novel,
        )
        return replace(
            calls,
            shares=None if scores.shares is None else scores.shares[:, named],
            prototype=None if nearest is None else self.lines_[nearest],
        ).over(self.named_classes)

    def pool(self, members: Predictions) -> Predictions:
        """One call for several cells or images: unknown if most of them are."""

        def mean(matrix: np.ndarray) -> np.ndarray:
            return matrix.mean(axis=0, keepdims=True)

        probability = mean(members.probability)
        if self.pooling == "vote" and len(members) > 1:
            voters = members if members.unknown.all() else members.take(~members.unknown)
            # The mean probability only breaks ties.
            probability = (1 - 1e-6) * mean(voters.labels) + 1e-6 * probability
        pooled = self._decide(
            members.classes,
            probability,
            np.median(members.signed, axis=0, keepdims=True),
            np.median(members.novelty, keepdims=True),
            mean(members.unknown) > 0.5,
        )
        # A call that most members make by themselves stands, however unsure the others are.
        agree = ~members.unknown & (members.labels == pooled.labels).all(axis=1)
        return replace(
            pooled,
            unknown=pooled.unknown & (agree.mean() <= 0.5),
            shares=None if members.shares is None else mean(members.shares),
        )

    def _decide(
        self,
        classes: tuple[str, ...],
        probability: np.ndarray,
        signed: np.ndarray,
        novelty: np.ndarray,
        novel: np.ndarray,
    ) -> Predictions:
        if self.rule_ is None:
            labels = top_label(probability)
            confidence = probability.max(axis=1)
        else:
            labels = self.rule_.decide(signed)
            confidence = np.where(labels, probability, 1 - probability).prod(axis=1)
        unknown = novel | (confidence < self.min_confidence)
        return Predictions(classes, probability, signed, labels, confidence, novelty, unknown)


def _threshold(novelty: np.ndarray) -> float | None:
    """The novelty that held-out known cells rarely pass. None if nothing could be held out."""
    if len(novelty) == 0:
        return None
    # The conformal rank: a plain quantile of few scores would set too many cells aside.
    rank = int(np.ceil((len(novelty) + 1) * (1 - FALSE_ALARMS)))
    return float(np.sort(novelty)[min(rank, len(novelty)) - 1])
