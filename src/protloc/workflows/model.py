"""The model, and its file."""

import hashlib
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from protloc.core.errors import InputError, SetupError
from protloc.core.locations import format_label_set, parse_label_sets
from protloc.core.table import FeatureTable
from protloc.io.options import Unmixing
from protloc.learning.base import Context
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.report.portraits import Portrait
from protloc.workflows.catalog import feature_set
from protloc.workflows.imaging import Imaging
from protloc.workflows.recipe import Recipe
from protloc.workflows.settings import Settings
from protloc.workflows.storage import MANIFEST, decode, read_manifest, write_archive

FORMAT = "protloc model"
FORMAT_VERSION = 1
STARTER = Path(__file__).parent / "starter.model"
#: What a damaged archive or manifest raises on the way to a model.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    imaging: Imaging
    classifier: Classifier
    #: The measurements that `learn` builds on, in place of the original images.
    memory: Examples | None = None
    #: How tissue pictures were unmixed for training.
    unmixing: Unmixing = "density"
    #: Sentences for the reports of its results: what it was trained on, its credit and limits.
    about: tuple[str, ...] = ()
    #: The protein of each training picture, or "", by the picture's fingerprint.
    proteins: Mapping[str, str] = field(default_factory=dict)
    #: How many of the memory's lines, its last ones, were added by `learn`.
    n_taught: int = 0
    #: For a model of prototypes: one for each line of the memory, since any may become one.
    portraits: tuple[Portrait, ...] = ()
    #: The classes that it still knows mainly from the starter model's cells.
    starter_classes: tuple[str, ...] = ()
    #: The name and SHA-256 of the file that it was read from.
    name: str = field(default="", compare=False)
    sha256: str = field(default="", compare=False)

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

    def pictures(self) -> set[str]:
        """The fingerprints of the pictures that it learned from."""
        return {*self.proteins, *(self.memory.images.tolist() if self.memory else ())}

    def prototypes(self) -> dict[int, Portrait]:
        """The portraits, by the number that calls have in `prototype`."""
        return {each.line: each for each in self.portraits if each.line is not None}


def new_model_path(out: Path | str, settings: Settings) -> Path:
    """Where a model may be written: over no file but a model, and only if that was asked for."""
    path = Path(out).absolute()
    if path.is_dir():
        raise SetupError(
            "This is a folder, and a model is one file", f"Try -o {path / 'my.model'}.", path
        )
    if path.exists() and not is_model_file(path):
        raise SetupError("This file exists, and is no model", "Choose another name with -o.", path)
    settings.check_writable(path)
    return path


def save_model(model: Model, path: Path) -> Model:
    """Write the file atomically, and give the model as it is known from now on."""
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": version("protloc"),
        "recipe": asdict(model.recipe),
        "feature_versions": feature_versions(model.recipe),
        "imaging": asdict(model.imaging),
        "unmixing": model.unmixing,
        "about": model.about,
        "classifier": model.classifier,
        "memory": None if model.memory is None else _examples_as_data(model.memory),
        "proteins": dict(model.proteins),
        "n_taught": model.n_taught,
        "starter_classes": model.starter_classes,
        "portraits": [
            vars(each) | {"jpeg": np.frombuffer(each.jpeg, np.uint8)} for each in model.portraits
        ],
    }
    write_archive(content, path)
    return _named(model, path)


def load_model(path: Path | str | None = None) -> Model:
    """A model file, or the starter model if there is no path or it is the word `starter`."""
    path = model_path(path)
    if not path.is_file():
        raise InputError("There is no such model file", "`protloc train` makes one.", path)
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = read_manifest(archive, path)
            _check_format(manifest, path)
            content = decode(manifest, archive)
        model = _model_of(content)
        _check_features(model.recipe, content["feature_versions"], path)
    except DAMAGE as error:
        raise InputError(
            f"This is not a protloc model, or it is damaged ({error})",
            "Copy it again, or make it again with `protloc train`.",
            path,
        ) from None
    return _named(model, path)


def is_starter(path: Path | str) -> bool:
    """The word `starter` stands for the starter model, unless a file has that name."""
    return str(path) == "starter" and not Path(path).is_file()


def model_path(path: Path | str | None) -> Path:
    return STARTER if path is None or is_starter(path) else Path(path)


def is_model_file(path: Path) -> bool:
    path = model_path(path)
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def _named(model: Model, path: Path) -> Model:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if path == STARTER:
        model = replace(model, starter_classes=model.classifier.named_classes)
    return replace(model, name="starter" if path == STARTER else path.name, sha256=sha256)


def _check_format(manifest: dict[str, Any], path: Path) -> None:
    if manifest["format"] != FORMAT:
        raise ValueError("its manifest is of something else")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"This model was written by a newer protloc ({manifest['written_by']})",
            "Upgrade protloc.",
            path,
        )


def feature_versions(recipe: Recipe) -> dict[str, dict[str, Any]]:
    sets = {name: feature_set(name) for name in recipe.features}
    return {name: {"version": s.version, "revision": s.revision()} for name, s in sets.items()}


def _check_features(recipe: Recipe, trained_on: dict[str, Any], path: Path) -> None:
    for name, now in feature_versions(recipe).items():
        if trained_on[name] != now:
            raise InputError(
                f"This model was trained on features `{name}` {trained_on[name]}, "
                f"but here they are {now}",
                "Use the same protloc and weights as for training, or train again.",
                path,
            )


def _model_of(content: dict[str, Any]) -> Model:
    if not isinstance(content["classifier"], Classifier):
        raise ValueError("it holds no classifier")
    model = Model(
        Recipe(**content["recipe"]),
        Imaging(**content["imaging"]),
        content["classifier"],
        None if content["memory"] is None else _examples_of(content["memory"]),
        content["unmixing"],
        content["about"],
        content["proteins"],
        content["n_taught"],
        tuple(Portrait(**each | {"jpeg": each["jpeg"].tobytes()}) for each in content["portraits"]),
        tuple(content.get("starter_classes", ())),
    )
    model.summary()  # Touches what every command needs, so that damage shows now.
    return model


def _examples_as_data(examples: Examples) -> dict[str, Any]:
    return {
        "values": examples.features.values,
        "arrays": {name: list(each) for name, each in examples.features.arrays.items()},
        "labels": np.array([format_label_set(labels) for labels in examples.labels], str),
        "images": np.asarray(examples.images, str),
        "positions": examples.positions,
        "context": dict(vars(examples.context)),
    }


def _examples_of(data: dict[str, Any]) -> Examples:
    context = Context(**data["context"])
    values = data["values"].astype(np.float32, copy=False)
    return Examples(
        FeatureTable(context.names, values, data["arrays"]),
        parse_label_sets(data["labels"].tolist()),
        data["images"],
        data["positions"],
        context,
    )
