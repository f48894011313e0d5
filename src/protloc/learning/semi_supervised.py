"""The semi-supervised ensemble of Xu, Yang, Zhang and Shen (2015), around any learner."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from protloc.core.errors import SetupError
from protloc.learning.base import (
    Context,
    Learner,
    Rule,
    Scores,
    Selector,
    set_numbers,
)
from protloc.learning.cotraining import Member, Task, cotrain
from protloc.learning.examples import most_trusted
from protloc.learning.label_rules import RULE_FOLDS, DCriterion
from protloc.learning.per_label import PerLabel
from protloc.learning.svm import Svm
from protloc.learning.tuning import TUNING_FOLDS, scored_splits
from protloc.learning.validation import check_positive

WAVELET = re.compile(r"ihc_(db\d+)_")


class SemiSupervised(Learner):
    """Learns the trusted samples, then those candidates whose labels it can confirm, tier by tier.

    Each wavelet of the `ihc` features gets its own `selection`, made on the trusted samples, and
    its own classifiers for each of `modes`. Scores are averaged within a mode, then over all.
    `rule` (the D-criterion by default) gives the label sets that must agree; `learner` is an SVM by
    default. A pool is left once a round's effect is under `stop_below`. A label of -1, or a row of
    a label matrix with no label, marks an unlabelled sample.
    """

    kind = "semi-supervised"
    multilabel = True
    semi_supervised = True

    def __init__(
        self,
        learner: Learner | None = None,
        selection: Selector | None = None,
        rule: Rule | None = None,
        modes: Sequence[int] = (1, 2, 3),
        stop_below: float = 0.01,
        random_state: int = 0,
    ) -> None:
        self.learner, self.selection, self.rule = learner, selection, rule
        self.modes, self.stop_below, self.random_state = modes, stop_below, random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, context: Context) -> Scores:
        """Held-out scores are of the trusted samples, from classifiers that learned only those."""
        self._check_parameters()
        truth = self._label_matrix(y)
        trusted = most_trusted(truth, context.tiers)
        pools = _pools(truth, context.tiers, trusted)
        labels, rng = truth & trusted[:, None], np.random.default_rng(self.random_state)
        #: For each wavelet and mode: the columns that it sees, and its classifiers.
        self.committees_: list[tuple[np.ndarray, list[Learner]]] = []
        #: A record of each round of each wavelet and mode. `added` is the mean of its classifiers.
        self.rounds_: list[dict[str, Any]] = []
        rule = None if y.ndim == 1 else self.rule or DCriterion()
        held_out = []
        for wavelet, columns in wavelet_columns(context.names).items():
            task = Task(X, truth, context, rule).select_columns(columns)
            held_out.append(self._inner_scores(labels, task))
            if rule is not None:
                task = replace(task, rule=clone(rule).fit(held_out[-1].signed(), labels))
            first, chosen = self._fit_supervised(labels, task)
            for mode in self.modes if pools else (1,):
                members, rounds = cotrain(
                    first, mode, pools, task.select_columns(chosen), self.stop_below, rng
                )
                self.committees_.append((columns[chosen], [each.learner for each in members]))
                self.rounds_ += [{"wavelet": wavelet} | each for each in rounds]
        return _mean(held_out)

    def _scores(self, X: np.ndarray) -> Scores:
        return _mean(
            [
                _mean([learner._scores(X[:, columns]) for learner in learners])
                for columns, learners in self.committees_
            ]
        )

    def _predicts_label_sets(self) -> bool:
        _, learners = self.committees_[0]
        return learners[0]._predicts_label_sets()

    def _check_parameters(self) -> None:
        check_positive(self, "stop_below")
        listed = set(self.modes) if isinstance(self.modes, tuple | list) else set()
        if not listed or listed - {1, 2, 3}:
            raise SetupError(
                f"`modes` of `{self.kind}` cannot be {self.modes}", "List some of 1, 2 and 3."
            )

    def _fit_supervised(self, labels: np.ndarray, task: Task) -> tuple[Member, np.ndarray]:
        """A classifier of the samples that have `labels`, and the columns selected for it."""
        samples, columns = np.flatnonzero(labels.any(axis=1)), np.arange(task.X.shape[1])
        if self.selection is not None:
            selection = clone(self.selection)
            selection.fit(task.X[samples], set_numbers(labels[samples]), task.context.take(samples))
            columns = selection.columns_
        learner = clone(self.learner or Svm(random_state=self.random_state))
        if task.rule is not None and not learner.multilabel:
            learner = PerLabel(learner)
        return Member.fit(learner, labels, task.select_columns(columns)), columns

    def _inner_scores(self, labels: np.ndarray, task: Task) -> Scores:
        """From a selection and a classifier that did not see the sample's group; else NaN."""
        probability, margin = np.full((2, *labels.shape), np.nan)
        novelty, samples = np.full(len(labels), np.nan), np.flatnonzero(labels.any(axis=1))
        sets = set_numbers(labels[samples])
        n_folds = TUNING_FOLDS if task.rule is None else RULE_FOLDS
        for _, test in scored_splits(sets, task.context.take(samples), self.random_state, n_folds):
            groups, test = task.context.groups, samples[test]
            outside = ~np.isin(groups, groups[test])
            member, columns = self._fit_supervised(labels & outside[:, None], task)
            scores = member.learner._scores(task.X[np.ix_(test, columns)])
            probability[test], margin[test] = scores.probability, scores.signed()
            novelty[test] = scores.novelty
        return Scores(probability, novelty, margin)


def wavelet_columns(names: Sequence[str]) -> dict[str, np.ndarray]:
    """Each wavelet's own columns with those of no wavelet. Without wavelets, "" has them all."""
    wavelet_of = [found[1] if (found := WAVELET.match(name)) else "" for name in names]
    wavelets = [name for name in dict.fromkeys(wavelet_of) if name] or [""]
    return {name: np.flatnonzero(np.isin(wavelet_of, ["", name])) for name in wavelets}


def _pools(truth: np.ndarray, tiers: np.ndarray, trusted: np.ndarray) -> dict[str, np.ndarray]:
    """The candidates of each tier in order; then samples of tier 1 that have no label."""
    pools = {f"tier {tier}": (tiers == tier) & ~trusted for tier in np.unique(tiers[tiers > 1])}
    pools["unlabelled"] = (tiers <= 1) & ~truth.any(axis=1)
    return {name: pool for name, pool in pools.items() if pool.any()}


def _mean(answers: Sequence[Scores]) -> Scores:
    shares = [answer.shares for answer in answers if answer.shares is not None]
    return Scores(
        np.mean([answer.probability for answer in answers], axis=0),
        np.mean([answer.novelty for answer in answers], axis=0),
        np.mean([answer.signed() for answer in answers], axis=0),
        np.mean(shares, axis=0) if shares else None,
    )
