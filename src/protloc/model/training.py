"""Training a new model on labelled cells, or adding them to an existing one."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from sklearn.base import clone

from protloc.core.errors import InputError
from protloc.core.locations import parse_label_sets
from protloc.io.options import Unmixing
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.learning.teaching import (
    find_superseded,
    join_examples,
    learns_incrementally,
    oversample,
    update_classifier,
)
from protloc.model.imaging import Imaging
from protloc.model.model import Model
from protloc.model.portraits import Portrait
from protloc.model.recipe import Recipe

#: After this many cells of the user's, a class no longer counts as the starter model's.
OWN_CELLS = 10
#: The most cells of one label set that a model stores; fewer if each has a thumbnail.
REMEMBERED_CELLS = 3000
PORTRAYED_CELLS = 300
REMEMBERED_BYTES = 2**29


@dataclass(frozen=True)
class TrainingSet:
    examples: Examples
    #: The protein of each image, or "", by its fingerprint.
    proteins: Mapping[str, str] = field(default_factory=dict)
    #: One for each sample if the model shows prototypes, and otherwise none.
    portraits: tuple[Portrait, ...] = ()

    def take(self, indices: np.ndarray) -> "TrainingSet":
        indices = np.arange(len(self.examples))[indices]
        portraits = tuple(self.portraits[i] for i in indices) if self.portraits else ()
        examples = self.examples.take(indices)
        fingerprints = set(examples.images.tolist())
        proteins = {image: name for image, name in self.proteins.items() if image in fingerprints}
        return TrainingSet(examples, proteins, portraits)

    def counts(self) -> Counter[str]:
        """The cells of each class."""
        real = compress(self.examples.labels, ~self.examples.context.copies)
        return Counter(name for labels in real for name in labels)

    def describe(self) -> str:
        """Such as `Cytosol (12), Nucleoli (10)`."""
        return ", ".join(f"{name} ({count})" for name, count in sorted(self.counts().items()))


@dataclass(frozen=True)
class Trainer:
    """What training starts from: an existing model, or only a recipe."""

    recipe: Recipe
    imaging: Imaging
    unmixing: Unmixing
    model: Model | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "recipe", self.recipe.for_imaging(self.imaging))

    @staticmethod
    def of(model: Model) -> "Trainer":
        return Trainer(model.recipe, model.imaging, model.unmixing, model)

    @property
    def shows_prototypes(self) -> bool:
        if self.model:
            return self.model.classifier.learner_.shows_prototypes
        return self.recipe.classifier().learner.shows_prototypes

    def parse_labels(self, texts: list[str]) -> list[frozenset[str]]:
        """Label sets in which a class that the model knows has the model's spelling."""
        return parse_label_sets(texts, self.model.classifier.named_classes if self.model else ())

    def cautions(self, training_set: TrainingSet) -> list[str]:
        """A warning about new classes whose cells all come from a single image."""
        known = self.model.classifier.named_classes if self.model else ()
        examples = training_set.examples
        single = [
            name
            for name in examples.classes()
            if name not in known
            and len(set(examples.images[[name in labels for labels in examples.labels]])) == 1
        ]
        caution = (
            f"All cells of {', '.join(single)} come from one image each, so the model may have "
            "learned the image and not the pattern. Label such cells in other images too."
        )
        return [caution] if single else []

    def teach(self, training_set: TrainingSet, seed: int = 0) -> Model:
        """A new model that has also learned the training set."""
        if self.shows_prototypes:  # A copy would be shown with its original's thumbnail.
            training_set = training_set.take(~training_set.examples.context.copies)
        if self.model is not None:
            taught = _extend_model(self.model, training_set, seed)
            return replace(taught, name=Model.name, sha256="", path=None)
        classifier = self.recipe.classifier(seed)
        if not classifier.learner.semi_supervised:
            training_set = training_set.take(
                np.array(list(map(bool, training_set.examples.labels)), bool)
            )
        classifier.fit(training_set.examples)
        about = f"Trained with recipe {self.recipe.name} on these cells: {training_set.describe()}."
        model = Model(self.recipe, self.imaging, classifier, None, self.unmixing, (about,))
        return _with_memory(
            model, _number_portraits(training_set), np.zeros(len(training_set.examples), bool), seed
        )


def _extend_model(model: Model, training_set: TrainingSet, seed: int) -> Model:
    new = training_set.examples
    if not model.classifier.learner.semi_supervised:
        # Tiers only rank candidates for semi-supervised learning. Here every cell is to be learned.
        new = replace(new, context=replace(new.context, tiers=np.ones(len(new), int)))
    about = (
        f"Then it was taught these cells, which nothing above reflects: {training_set.describe()}."
    )
    named = {
        image: name or model.proteins.get(image, "")
        for image, name in training_set.proteins.items()
    }
    counts = training_set.counts()
    model = replace(
        model,
        about=(*model.about, about),
        proteins={**model.proteins, **named},
        starter_classes=tuple(name for name in model.starter_classes if counts[name] < OWN_CELLS),
    )
    for name in set(new.classes()) & set(model.classifier.decoys):
        raise InputError(f"This model never calls a cell `{name}`", "Give the class another name.")
    incremental = learns_incrementally(model.classifier, new)
    if model.memory is None:
        if incremental:
            return replace(model, classifier=update_classifier(model.classifier, new))
        raise InputError(
            f"The model {model.name} keeps no measurements of its training cells to add to",
            "Put all labelled images in one sheet, and use `protloc train`. "
            "Or give `none` as MODEL, to learn a reviewed folder's labels alone.",
        )
    reach = np.inf if model.imaging.unit == "image" else model.imaging.scale / 2
    kept = ~find_superseded(model.memory, new, reach)
    old = TrainingSet(model.memory, model.proteins, model.portraits).take(kept)
    taught = np.r_[np.arange(len(kept))[kept] >= len(kept) - model.n_taught, [True] * len(new)]
    # A learner cannot forget one sample, so a cell that is labelled again means fitting again.
    incremental = incremental and bool(kept.all())
    if incremental:
        classifier = update_classifier(model.classifier, new)
        training_set = _number_portraits(training_set, int(classifier.lines_[-len(new)]))
    whole = TrainingSet(
        join_examples(old.examples, new),
        model.proteins,
        old.portraits + training_set.portraits,
    )
    if not incremental:
        classifier = clone(model.classifier).fit(oversample(whole.examples, taught))
        whole = _number_portraits(whole)
    return _with_memory(replace(model, classifier=classifier), whole, taught, seed)


def _number_portraits(training_set: TrainingSet, first: int = 0) -> TrainingSet:
    portraits = (replace(each, line=n) for n, each in enumerate(training_set.portraits, first))
    return replace(training_set, portraits=tuple(portraits))


def _with_memory(model: Model, training_set: TrainingSet, taught: np.ndarray, seed: int) -> Model:
    numbers = np.array([each.line for each in training_set.portraits], int)
    indices = memory_indices(training_set.examples, model.classifier, taught, numbers, seed)
    if indices is None:
        return replace(model, memory=None, proteins=training_set.proteins, n_taught=0, portraits=())
    kept = training_set.take(indices)
    return replace(
        model,
        memory=kept.examples,
        proteins=training_set.proteins,
        n_taught=int(taught[indices].sum()),
        portraits=kept.portraits if model.classifier.learner_.shows_prototypes else (),
    )


def memory_indices(
    examples: Examples, classifier: Classifier, taught: np.ndarray, numbers: np.ndarray, seed: int
) -> np.ndarray | None:
    """The indices of a subset of each label set, with its copies. None if too large to store.

    Prototypes and rated samples are all kept, and `taught` samples are preferred. `numbers` gives
    each sample's index among the classifier's training examples; only prototypes need it.
    """
    context, sets = examples.context, examples.set_numbers()
    needed = context.picked.copy()
    needed[context.ratings[:, :2].astype(int)] = True
    usable, most = np.ones(len(examples), bool), REMEMBERED_CELLS
    if classifier.learner_.shows_prototypes:
        needed |= np.isin(numbers, classifier.lines_[classifier.learner_.prototype_samples()])
        usable, most = np.array(list(map(bool, examples.labels))), PORTRAYED_CELLS
    order = np.random.default_rng(seed).permutation(np.flatnonzero(usable & ~context.copies))
    order = order[np.argsort(~taught[order], kind="stable")]
    for number in np.unique(sets):
        needed[order[sets[order] == number][:most]] = True
    cells = examples.by_cell().context.groups
    indices = np.flatnonzero(needed | (context.copies & np.isin(cells, cells[needed])))
    bulk = sum(a.nbytes for each in examples.features.take(indices).arrays.values() for a in each)
    return indices if bulk <= REMEMBERED_BYTES else None
