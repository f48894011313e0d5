"""One, two or three classifiers that pick further training samples for each other.

Xu, Yang, Zhang and Shen (2015), section 2.3.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr

from protloc.learning.base import Context, Learner, Rule, Scores, set_numbers
from protloc.learning.label_rules import top_label
from protloc.learning.per_label import clone_with_tuning

#: The probability that each of the other classifiers must give to an unlabelled sample's labels.
SURE = 0.9
MAX_ROUNDS = 20


@dataclass(frozen=True)
class Task:
    """All samples, trusted or not, with a boolean column of `truth` for each class."""

    X: np.ndarray
    truth: np.ndarray
    context: Context
    #: What turns scores into label sets; None where a sample has exactly one class.
    rule: Rule | None

    def select_columns(self, columns: np.ndarray) -> "Task":
        return replace(self, X=self.X[:, columns], context=self.context.columns(columns))

    def decide(self, scores: Scores) -> np.ndarray:
        if self.rule is not None:
            return self.rule.decide(scores.signed())
        return top_label(scores.probability)


@dataclass(frozen=True)
class Member:
    """A fitted classifier, and its training labels: all false for a sample that it did not use."""

    learner: Learner
    labels: np.ndarray

    @property
    def training_mask(self) -> np.ndarray:
        return np.asarray(self.labels.any(axis=1))

    @staticmethod
    def fit(learner: Learner, labels: np.ndarray, task: Task) -> "Member":
        samples = np.flatnonzero(labels.any(axis=1))
        y = labels[samples] if task.rule is not None else labels[samples].argmax(axis=1)
        return Member(learner.fit(task.X[samples], y, task.context.take(samples)), labels)


def cotrain(
    first: Member,
    mode: int,
    pools: dict[str, np.ndarray],
    task: Task,
    stop_below: float,
    rng: np.random.Generator,
) -> tuple[list[Member], list[dict[str, Any]]]:
    """`mode` classifiers after they have been through the pools, and a record of each round.

    `first` has learned all trusted samples. Two or three classifiers start from bootstrap samples.
    """
    members = [first]
    if mode > 1:
        bootstraps = [_bootstrap(first.labels, rng) for _ in range(mode)]
        members = [
            Member.fit(clone_with_tuning(first.learner), labels, task) for labels in bootstraps
        ]
    rounds: list[dict[str, Any]] = []
    real = ~task.context.copies
    for name, pool in pools.items():
        n_candidates = int((pool & real).sum())
        for _ in range(MAX_ROUNDS):
            before, members = members, _round(members, pool, task)
            pairs = list(zip(before, members, strict=True))
            added = float(
                np.mean(
                    [(new.training_mask & ~old.training_mask & real).sum() for old, new in pairs]
                )
            )
            p = float(np.mean([_p_value(old, new, task) for old, new in pairs]))
            effect = added / n_candidates / max(p, 1e-12)  # equation 1
            rounds.append(
                {
                    "mode": mode,
                    "pool": name,
                    "round": len(rounds) + 1,
                    "candidates": n_candidates,
                    "added": added,
                    "p": p,
                    "effect": effect,
                }
            )
            if effect < stop_below:
                break
    return members, rounds


def _round(members: list[Member], pool: np.ndarray, task: Task) -> list[Member]:
    """Each classifier takes the candidates on which the others, or it alone, agree."""
    samples = np.flatnonzero(pool)
    votes = [_confirm_labels(member, samples, task) for member in members]
    updated = []
    for trainer, member in enumerate(members):
        peers = np.array(votes[:trainer] + votes[trainer + 1 :] or votes)
        agreed = (peers == peers[0]).all(axis=(0, 2)) & peers[0].any(axis=1)
        new = agreed & ~member.training_mask[samples]
        if new.any():
            labels = member.labels.copy()
            labels[samples[new]] = peers[0, new]
            member = Member.fit(clone_with_tuning(member.learner), labels, task)
        updated.append(member)
    return updated


def _confirm_labels(member: Member, samples: np.ndarray, task: Task) -> np.ndarray:
    """Predicted label sets that match the annotation or, without one, are sure; else all false."""
    scores, truth = member.learner._scores(task.X[samples]), task.truth[samples]
    called = task.decide(scores)
    sure = np.where(called, scores.probability, 1 - scores.probability).min(axis=1) >= SURE
    return called & np.where(truth.any(axis=1), (called == truth).all(axis=1), sure)[:, None]


def _p_value(old: Member, new: Member, task: Task) -> float:
    """Student's p between two rounds' scores of their shared samples, averaged over labels."""
    if new is old:
        return 1.0
    X = task.X[old.training_mask & ~task.context.copies]
    a, b = (each.learner._scores(X).signed() for each in (old, new))
    freedom = max(len(a) - 1, 1)
    error = np.sqrt((a.var(axis=0) + b.var(axis=0)) / freedom) + 1e-9
    return float(np.mean(2 * stdtr(2 * freedom, -np.abs(a.mean(axis=0) - b.mean(axis=0)) / error)))


def _bootstrap(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws with replacement, each sample kept once; by label set, so that none is lost."""
    samples = np.flatnonzero(labels.any(axis=1))
    sets = set_numbers(labels[samples])
    drawn = np.zeros(len(labels), bool)
    for number in range(sets.max() + 1):
        own = samples[sets == number]
        drawn[rng.choice(own, len(own))] = True
    return labels & drawn[:, None]
