"""Scoring a protein with a classifier that has never seen it.

A classifier that learned a protein's cancer images under its normal location has had the move
trained away, and one that learned only its controls scores those too well.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from sklearn.base import clone

from protloc.core.locations import label_key
from protloc.core.progress import progress
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples, classes_in
from protloc.workflows.model import Model

#: Proteins are left out in batches, so that a large screen needs about this many classifiers.
REFITS = 5


def unseen_classifiers(
    model: Model, proteins: Sequence[str], seed: int = 0
) -> tuple[list[Classifier], list[str]]:
    """A classifier for each of `proteins`, and warnings on those that could not be left out."""
    spelling = {label_key(name): name for name in proteins}
    seen = sorted(spelling.keys() & {label_key(name) for name in model.proteins.values()})
    fitted: dict[str, Classifier] = {}
    needed = seen
    if seen and (memory := model.memory) is not None:
        owners = np.array([label_key(model.proteins.get(image, "")) for image in memory.images])
        order = [seen[i] for i in np.random.default_rng(seed).permutation(len(seen))]
        batches, needed = _batches(order, owners, memory)
        plans = [(batch, ~np.isin(owners, batch)) for batch in batches]
        # Those that must stay lose at least the candidates, among which their cancer images are.
        keep = ~np.isin(owners, needed) | (memory.context.tiers == memory.context.tiers.min())
        if not keep.all() and _has_every_class(memory, keep):
            plans.append((needed, keep))
        for names, lines in progress(plans, len(plans), "Leaving out the proteins under test"):
            fitted |= dict.fromkeys(names, clone(model.classifier).fit(memory.take(lines)))
    warning = (
        f"The model was trained on {', '.join(sorted(spelling[name] for name in needed))} and "
        "cannot do without, so their location scores may hide or overstate a move. "
        "Train it on other proteins."
    )
    classifiers = [fitted.get(label_key(name), model.classifier) for name in proteins]
    return classifiers, [warning] if needed else []


def _batches(
    proteins: list[str], owners: np.ndarray, memory: Examples
) -> tuple[list[list[str]], list[str]]:
    """Sets of proteins that can be left out together, and those that are all of some class."""
    batches: list[list[str]] = [[] for _ in range(REFITS)]
    needed = []
    for name in proteins:
        for batch in [*sorted(batches, key=len), []]:
            if _has_every_class(memory, ~np.isin(owners, [*batch, name])):
                if not any(batch is each for each in batches):
                    batches.append(batch)
                batch.append(name)
                break
        else:
            needed.append(name)
    return [batch for batch in batches if batch], needed


def _has_every_class(memory: Examples, lines: np.ndarray) -> bool:
    return classes_in(compress(memory.labels, lines)) == memory.classes()
