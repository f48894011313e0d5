"""Scoring a protein with a classifier that has never seen it.

A classifier that learned a protein's cancer images under its normal location is trained to miss
the move, and one that learned only its controls scores those too well. One that learned the
conditions as different classes separates them, whether or not anything moved.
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
_NO_PROTEIN = "NOBODY"


def unseen_classifiers(
    model: Model, proteins: Sequence[str], seed: int = 0, shown: Mapping[str, str] | None = None
) -> tuple[list[Classifier], list[str]]:
    """A classifier for each of `proteins`, and the proteins that could not be left out.

    `shown` is the protein of each image under test that the model learned, whatever it was
    called then.
    """
    spelling = {label_key(name): name for name in proteins}
    named = {image: name for image, name in model.proteins.items() if name.strip()}
    owner = {image: label_key(name) for image, name in (named | dict(shown or {})).items()}
    seen = sorted(spelling.keys() & set(owner.values()))
    fitted: dict[str, Classifier] = {}
    needed = seen
    if seen and (memory := model.memory) is not None:
        owners = np.array([owner.get(image, _NO_PROTEIN) for image in memory.images])
        order = [seen[i] for i in np.random.default_rng(seed).permutation(len(seen))]
        batches, needed = _batches(order, owners, memory)
        plans = [(batch, ~np.isin(owners, batch)) for batch in batches]
        # For proteins that must stay, drop at least the lower tiers, which hold the cancer images.
        keep = ~np.isin(owners, needed) | (memory.context.tiers == memory.context.tiers.min())
        if not keep.all() and _has_every_class(memory, keep):
            plans.append((needed, keep))
        for names, samples in progress(plans, len(plans), "Leaving out the proteins under test"):
            fitted |= dict.fromkeys(names, clone(model.classifier).fit(memory.take(samples)))
    classifiers = [fitted.get(label_key(name), model.classifier) for name in proteins]
    return classifiers, sorted({name for name in proteins if label_key(name) in needed})


def seen_warnings(needed: Sequence[str], circular: Collection[str]) -> list[str]:
    """Warn of proteins that could not be left out. `circular`: learned from these very images."""
    warnings = []
    if circular:
        names = some_of(sorted(name or "the protein" for name in circular))
        warnings.append(
            f"The model was taught on these very images of {names}, so its location scores and "
            "calls repeat your labels, and are not tested. The nuclear ratio and the feature "
            "profile do not depend on labels. To test the scores, teach it on another experiment."
        )
    if others := [name for name in needed if name not in circular]:
        warnings.append(
            f"The model was trained on other images of {some_of(others)} and cannot do without. "
            "If those are of the same wells or patients, the location scores may hide or "
            "overstate a move."
        )
    return warnings


def _batches(
    proteins: list[str], owners: np.ndarray, memory: Examples
) -> tuple[list[list[str]], list[str]]:
    """Sets of proteins that can be left out together, and those that a class depends on."""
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


def _has_every_class(memory: Examples, samples: np.ndarray) -> bool:
    return classes_in(compress(memory.labels, samples)) == memory.classes()
