"""Scoring a protein with a classifier that has never seen it.

A classifier that learned a protein's cancer images under its normal location has had the move
trained away, and one that learned only its controls scores those too well. One that was
taught the conditions apart finds them apart, whether or not anything moved.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np
from sklearn.base import clone

from protloc.core.locations import label_key
from protloc.core.progress import progress
from protloc.core.text import some_of
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples, classes_in
from protloc.model.model import Model

#: Proteins are left out in batches, so that a large screen needs about this many classifiers.
REFITS = 5
# No `label_key` has capitals, and "" is the protein of an experiment that names none.
_NOBODY = "NOBODY"


def unseen_classifiers(
    model: Model, proteins: Sequence[str], seed: int = 0, shown: Mapping[str, str] | None = None
) -> tuple[list[Classifier], list[str]]:
    """A classifier for each of `proteins`, and the proteins that could not be left out.

    `shown` is the protein of each picture under test that the model learned, whatever it was
    called then.
    """
    spelling = {label_key(name): name for name in proteins}
    named = {image: name for image, name in model.proteins.items() if name.strip()}
    owner = {image: label_key(name) for image, name in (named | dict(shown or {})).items()}
    seen = sorted(spelling.keys() & set(owner.values()))
    fitted: dict[str, Classifier] = {}
    needed = seen
    if seen and (memory := model.memory) is not None:
        owners = np.array([owner.get(image, _NOBODY) for image in memory.images])
        order = [seen[i] for i in np.random.default_rng(seed).permutation(len(seen))]
        batches, needed = _batches(order, owners, memory)
        plans = [(batch, ~np.isin(owners, batch)) for batch in batches]
        # Those that must stay lose at least the candidates, among which their cancer images are.
        keep = ~np.isin(owners, needed) | (memory.context.tiers == memory.context.tiers.min())
        if not keep.all() and _has_every_class(memory, keep):
            plans.append((needed, keep))
        for names, lines in progress(plans, len(plans), "Leaving out the proteins under test"):
            fitted |= dict.fromkeys(names, clone(model.classifier).fit(memory.take(lines)))
    classifiers = [fitted.get(label_key(name), model.classifier) for name in proteins]
    return classifiers, sorted({name for name in proteins if label_key(name) in needed})


def seen_warnings(needed: Sequence[str], circular: Collection[str]) -> list[str]:
    """On the proteins that could not be left out. The `circular` ones were learned right here."""
    warnings = []
    if circular:
        names = some_of(sorted(name or "the protein" for name in circular))
        warnings.append(
            f"The model was taught on these very pictures of {names}, so its location scores and "
            "calls repeat your labels, and are not tested. The nuclear ratio and the feature "
            "profile do not depend on labels. To test the scores, teach it on another experiment."
        )
    if others := [name for name in needed if name not in circular]:
        warnings.append(
            f"The model was trained on other pictures of {some_of(others)} and cannot do without. "
            "If those are of the same wells or patients, the location scores may hide or "
            "overstate a move."
        )
    return warnings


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
