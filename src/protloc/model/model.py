"""A trained model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from protloc.io.options import Unmixing
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.model.imaging import Imaging
from protloc.model.parts import feature_set
from protloc.model.portraits import Portrait
from protloc.model.recipe import Recipe


@dataclass(frozen=True, repr=False)
class Model:
    recipe: Recipe
    imaging: Imaging
    classifier: Classifier
    #: The measurements that `learn` builds on, in place of the original images.
    memory: Examples | None = None
    #: How tissue images were unmixed for training.
    unmixing: Unmixing = "density"
    #: Sentences for the reports of its results: what it was trained on, its credit and limits.
    about: tuple[str, ...] = ()
    #: The protein of each training image, or "", by the image's fingerprint.
    proteins: Mapping[str, str] = field(default_factory=dict)
    #: How many of the memory's samples, its last ones, were added by `learn`.
    n_taught: int = 0
    #: For a model of prototypes: one for each sample of the memory, since any may become one.
    portraits: tuple[Portrait, ...] = ()
    #: The classes that it still knows mainly from the starter model's cells.
    starter_classes: tuple[str, ...] = ()
    #: The name, SHA-256 and path of its file, if it has one.
    name: str = field(default="(not saved)", compare=False)
    sha256: str = field(default="", compare=False)
    path: Path | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Model {self.name}: {', '.join(self.classifier.named_classes)}>"

    def summary(self) -> dict[str, Any]:
        """What `inspect` and `run.json` say of it."""
        return {
            "name": self.name,
            "sha256": self.sha256,
            "recipe": self.recipe.name,
            "classes": list(self.classifier.named_classes),
            "starter_classes": list(self.starter_classes),
            "multilabel": self.classifier.multilabel_,
            "features": list(self.recipe.features),
            "feature_versions": feature_versions(self.recipe),
            **asdict(self.imaging),
            "unmixing": self.unmixing,
            "novelty_threshold": self.classifier.threshold_,
            "about": list(self.about),
        }

    def fingerprints(self) -> set[str]:
        """The fingerprints of the images that it learned from."""
        return {*self.proteins, *(self.memory.images.tolist() if self.memory else ())}

    def prototypes(self) -> dict[int, Portrait]:
        """The portraits, by the number that calls have in `prototype`."""
        return {each.line: each for each in self.portraits if each.line is not None}


def feature_versions(recipe: Recipe) -> dict[str, dict[str, Any]]:
    sets = {name: feature_set(name) for name in recipe.features}
    return {name: {"version": s.version, "revision": s.revision()} for name, s in sets.items()}
