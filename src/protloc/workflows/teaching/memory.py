"""Which training lines a model keeps, so that `learn` needs none of the original images."""

import numpy as np

from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.learning.prototypes import Prototypes

#: The most cells of one label set; fewer where each carries a picture.
REMEMBERED_CELLS = 3000
PORTRAYED_CELLS = 300
REMEMBERED_BYTES = 2**29


def remembered_lines(
    examples: Examples, classifier: Classifier, taught: np.ndarray, numbers: np.ndarray, seed: int
) -> np.ndarray | None:
    """A sample of each label set, with its copies, in order. None if too bulky to keep.

    Prototypes and rated lines all stay, and `taught` lines before others. `numbers` says which of
    the classifier's training examples each line is; only a model of prototypes needs it.
    """
    context, sets = examples.context, examples.set_numbers()
    needed = context.picked.copy()
    needed[context.ratings[:, :2].astype(int)] = True
    usable, most = np.ones(len(examples), bool), REMEMBERED_CELLS
    if isinstance(classifier.learner_, Prototypes):
        needed |= np.isin(numbers, classifier.lines_[classifier.learner_.cases_[2]])
        usable, most = np.array(list(map(bool, examples.labels))), PORTRAYED_CELLS
    order = np.random.default_rng(seed).permutation(np.flatnonzero(usable & ~context.copies))
    order = order[np.argsort(~taught[order], kind="stable")]
    for number in np.unique(sets):
        needed[order[sets[order] == number][:most]] = True
    cells = examples.by_cell().context.groups
    lines = np.flatnonzero(needed | (context.copies & np.isin(cells, cells[needed])))
    bulk = sum(a.nbytes for each in examples.features.take(lines).arrays.values() for a in each)
    return lines if bulk <= REMEMBERED_BYTES else None
