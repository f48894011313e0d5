"""Labelled cells with all that a model keeps of them, and the models that they make."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from sklearn.base import clone

from protloc.core.errors import InputError
from protloc.core.locations import parse_label_sets
from protloc.io.options import Unmixing
from protloc.learning.examples import Examples
from protloc.learning.prototypes import Prototypes
from protloc.learning.teaching import emphasised, extended, joined, learns_incrementally, superseded
from protloc.report.portraits import Portrait
from protloc.workflows.imaging import Imaging
from protloc.workflows.model import Model
from protloc.workflows.recipe import Recipe
from protloc.workflows.teaching.memory import remembered_lines

#: Taught this many cells, a class no longer rests on the starter model's.
OWN_CELLS = 10


@dataclass(frozen=True)
class Lesson:
    examples: Examples
    #: The protein of each picture, or "", by its fingerprint.
    proteins: Mapping[str, str] = field(default_factory=dict)
    #: One for each line if the model shows prototypes, and otherwise none.
    portraits: tuple[Portrait, ...] = ()

    def take(self, lines: np.ndarray) -> "Lesson":
        lines = np.arange(len(self.examples))[lines]
        portraits = tuple(self.portraits[i] for i in lines) if self.portraits else ()
        examples = self.examples.take(lines)
        pictures = set(examples.images.tolist())
        proteins = {image: name for image, name in self.proteins.items() if image in pictures}
        return Lesson(examples, proteins, portraits)

    def counts(self) -> Counter[str]:
        """The cells of each class."""
        real = compress(self.examples.labels, ~self.examples.context.copies)
        return Counter(name for labels in real for name in labels)

    def counted(self) -> str:
        """Such as `Cytosol (12), Nucleoli (10)`."""
        return ", ".join(f"{name} ({count})" for name, count in sorted(self.counts().items()))


@dataclass(frozen=True)
class Pupil:
    """What is to be taught: a model, or a recipe that has seen nothing yet."""

    recipe: Recipe
    imaging: Imaging
    unmixing: Unmixing
    model: Model | None = None

    @staticmethod
    def of(model: Model) -> "Pupil":
        return Pupil(model.recipe, model.imaging, model.unmixing, model)

    @property
    def shows_prototypes(self) -> bool:
        classifier = self.model.classifier if self.model else self.recipe.classifier()
        return isinstance(getattr(classifier, "learner_", classifier.learner), Prototypes)

    def spelled(self, texts: list[str]) -> list[frozenset[str]]:
        """Label sets in which a class that the model knows has the model's spelling."""
        return parse_label_sets(texts, self.model.classifier.named_classes if self.model else ())

    def cautions(self, lesson: Lesson) -> list[str]:
        """What must be known of the classes that rest on this lesson alone."""
        known = self.model.classifier.named_classes if self.model else ()
        examples = lesson.examples
        single = [
            name
            for name in examples.classes()
            if name not in known
            and len(set(examples.images[[name in labels for labels in examples.labels]])) == 1
        ]
        caution = (
            f"All cells of {', '.join(single)} come from one picture each, so the model may have "
            "learned the picture and not the pattern. Label such cells in other pictures too."
        )
        return [caution] if single else []

    def teach(self, lesson: Lesson, seed: int = 0) -> Model:
        """A new model that knows the lesson too."""
        if self.shows_prototypes:  # A copy would be shown with its clean cell's picture.
            lesson = lesson.take(~lesson.examples.context.copies)
        if self.model is not None:
            return _taught(self.model, lesson, seed)
        classifier = self.recipe.classifier(seed)
        if not classifier.learner.semi_supervised:
            lesson = lesson.take(np.array(list(map(bool, lesson.examples.labels)), bool))
        classifier.fit(lesson.examples)
        about = f"Trained with recipe {self.recipe.name} on these cells: {lesson.counted()}."
        model = Model(self.recipe, self.imaging, classifier, None, self.unmixing, (about,))
        return _remembering(model, _numbered(lesson), np.zeros(len(lesson.examples), bool), seed)


def _taught(model: Model, lesson: Lesson, seed: int) -> Model:
    new = lesson.examples
    if not model.classifier.learner.semi_supervised:
        # Tiers rank candidates. Whoever teaches these cells means them to be learned.
        new = replace(new, context=replace(new.context, tiers=np.ones(len(new), int)))
    about = f"Then it was taught these cells, which nothing above reflects: {lesson.counted()}."
    named = {
        image: name or model.proteins.get(image, "") for image, name in lesson.proteins.items()
    }
    counts = lesson.counts()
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
            return replace(model, classifier=extended(model.classifier, new))
        raise InputError(
            f"The model {model.name} keeps no measurements of its training cells to add to",
            "Put the old and the new images in one sheet, and use `protloc train`.",
        )
    reach = np.inf if model.imaging.unit == "image" else model.imaging.scale / 2
    kept = ~superseded(model.memory, new, reach)
    old = Lesson(model.memory, model.proteins, model.portraits).take(kept)
    taught = np.r_[np.arange(len(kept))[kept] >= len(kept) - model.n_taught, [True] * len(new)]
    # A learner cannot forget one line, so a cell that is labelled again means fitting again.
    incremental = incremental and bool(kept.all())
    if incremental:
        classifier = extended(model.classifier, new)
        lesson = _numbered(lesson, int(classifier.lines_[-len(new)]))
    whole = Lesson(
        joined(old.examples, new),
        model.proteins,
        old.portraits + lesson.portraits,
    )
    if not incremental:
        classifier = clone(model.classifier).fit(emphasised(whole.examples, taught))
        whole = _numbered(whole)
    return _remembering(replace(model, classifier=classifier), whole, taught, seed)


def _numbered(lesson: Lesson, first: int = 0) -> Lesson:
    portraits = (replace(each, line=n) for n, each in enumerate(lesson.portraits, first))
    return replace(lesson, portraits=tuple(portraits))


def _remembering(model: Model, lesson: Lesson, taught: np.ndarray, seed: int) -> Model:
    numbers = np.array([each.line for each in lesson.portraits], int)
    lines = remembered_lines(lesson.examples, model.classifier, taught, numbers, seed)
    if lines is None:
        return replace(model, memory=None, proteins=lesson.proteins, n_taught=0, portraits=())
    kept = lesson.take(lines)
    return replace(
        model,
        memory=kept.examples,
        proteins=lesson.proteins,
        n_taught=int(taught[lines].sum()),
        portraits=kept.portraits if isinstance(model.classifier.learner_, Prototypes) else (),
    )
