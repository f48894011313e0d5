"""The model file."""

import hashlib
import os
import zipfile
import zlib
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from protloc.core.errors import InputError, SetupError
from protloc.core.files import PathLike, as_path, check_writable
from protloc.core.locations import format_label_set, parse_label_sets
from protloc.core.table import FeatureTable
from protloc.learning.base import Context
from protloc.learning.classifier import Classifier
from protloc.learning.examples import Examples
from protloc.model.archive import MANIFEST, decode, read_manifest, write_archive
from protloc.model.imaging import Imaging
from protloc.model.model import Model, feature_versions
from protloc.model.portraits import Portrait
from protloc.model.recipe import Recipe
from protloc.model.subcell import is_subcell, subcell_model

FORMAT = "protloc model"
FORMAT_VERSION = 1
STARTER = Path(__file__).parent / "starter.model"
#: What a damaged archive or manifest raises on the way to a model.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


def new_model_path(out: PathLike, overwrite: bool) -> Path:
    """Where a model may be written: over no file but a model, and only if that was asked for."""
    path = as_path(out, "out")
    if path.is_dir():
        raise SetupError(
            "This is a folder, and a model is one file", f"Try -o {path / 'my.model'}.", path
        )
    if path.exists() and not is_model_file(path):
        raise SetupError("This file exists, and is no model", "Choose another name with -o.", path)
    check_writable(path, overwrite)
    return path


def save_model(model: Model, out: PathLike, *, overwrite: bool = False) -> Model:
    """Write a model to a file, such as one that `train` or `learn` made without `out`.

    Parameters
    ----------
    model : Model
        The `model` of a result, or what `load_model` returns.
    out : path
        The model file.
    overwrite : bool
        Replace a model that is there. No other kind of file is ever replaced.

    Returns
    -------
    Model
        The same model, which now knows its file.

    Examples
    --------
    >>> import protloc
    >>> model = protloc.train(protloc.example_sheet().iloc[[0, 6]], features="baseline").model
    >>> protloc.save_model(model, "my.model")
    <Model my.model: Cytosol, Nucleoli>
    """
    if not isinstance(model, Model):
        cause = f"The model is of type {type(model).__name__}"
        raise SetupError(cause, "Give the `model` of a result of `train` or `learn`.")
    return write_model(model, new_model_path(out, overwrite))


def write_model(model: Model, path: Path) -> Model:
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
    return _with_file_identity(model, path)


def load_model(path: PathLike | None = None) -> Model:
    """Read a model file once, to use it in many calls.

    Parameters
    ----------
    path : path, optional
        What `train` or `learn` wrote. None, or the word `"starter"`, gives the starter model.
        `"subcell"` or `"subcell:FOLDER"` gives the published SubCell model.

    Examples
    --------
    >>> import protloc
    >>> model = protloc.load_model()
    >>> "Nucleoli" in model.summary()["classes"]
    True
    """
    if is_subcell(str(path)):
        return subcell_model(str(path))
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
    return _with_file_identity(model, path)


def is_starter(path: PathLike) -> bool:
    """The word `starter` stands for the starter model, unless a file has that name."""
    return str(path) == "starter" and not Path(path).is_file()


def model_path(path: PathLike | None) -> Path:
    if not isinstance(path, str | os.PathLike | None):
        raise SetupError(
            f"The model is of type {type(path).__name__}",
            "Give a model file, what `load_model` returns, or the `model` of a result of `train`.",
        )
    return STARTER if path is None or is_starter(path) else Path(path).expanduser()


def as_model(model: Model | PathLike | None) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def is_model_file(path: Path) -> bool:
    path = model_path(path)
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def _with_file_identity(model: Model, path: Path) -> Model:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if path == STARTER:
        model = replace(model, starter_classes=model.classifier.named_classes)
    name = "starter" if path == STARTER else path.name
    return replace(model, name=name, sha256=sha256, path=path.absolute())


def _check_format(manifest: dict[str, Any], path: Path) -> None:
    if manifest["format"] != FORMAT:
        raise ValueError("its manifest is of something else")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"This model was written by a newer protloc ({manifest['written_by']})",
            "Upgrade protloc.",
            path,
        )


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
