"""Feature sets and fitted parts by name."""

import importlib
import pkgutil
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import TypeVar

from protloc.core.errors import SetupError
from protloc.features.base import FeatureSet
from protloc.features.registry import FEATURE_SETS, feature_class
from protloc.learning.base import Part

PartType = TypeVar("PartType", bound=Part)

#: What the extra `deep` installs.
DEEP_LIBRARIES = ("torch", "torchvision", "timm", "safetensors", "huggingface_hub")
#: The class of each feature set in `neural`, whose module has the set's name.
DEEP_SETS = {"embedding": "Embedding", "pixels": "Pixels", "subcell": "SubCell"}


def _modules(package: str) -> list[str]:
    spec = find_spec(f"protloc.{package}")
    found = pkgutil.iter_modules(spec.submodule_search_locations) if spec else []
    return [module.name for module in found]


def _import_neural(module: str) -> ModuleType:
    if not all(map(find_spec, DEEP_LIBRARIES)):
        raise SetupError(
            "Embeddings and neural networks need protloc's extra `deep`, which is not installed",
            'In the folder of protloc\'s source, run: pip install ".[deep]"',
        )
    return importlib.import_module(f"protloc.neural.{module}")


@cache
def feature_set(text: str) -> FeatureSet:
    """The set that `name` or `name:option` stands for."""
    name, _, option = text.partition(":")
    if name in FEATURE_SETS:
        return feature_class(name)(option)
    if name in DEEP_SETS:
        return getattr(_import_neural(name), DEEP_SETS[name])(option)
    raise SetupError(
        f"There is no feature set `{name}`",
        f"Choose from: {', '.join(sorted([*FEATURE_SETS, *DEEP_SETS]))}.",
    )


def part_class(kind: str, base: type[PartType]) -> type[PartType]:
    """The learner, selector, encoder or rule of that kind. Only protloc's own code is imported."""
    if kind not in Part.kinds:
        for module in _modules("learning"):
            importlib.import_module(f"protloc.learning.{module}")
    if kind not in Part.kinds and kind.replace("-", "_") in _modules("neural"):
        _import_neural(kind.replace("-", "_"))
    found = Part.kinds.get(kind)
    if found is None or not issubclass(found, base):
        known = sorted(name for name, each in Part.kinds.items() if issubclass(each, base))
        raise SetupError(
            f"There is no {base.__name__.lower()} `{kind}`", f"Choose from: {', '.join(known)}."
        )
    return found
