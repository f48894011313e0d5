"""Feature sets and fitted parts by name."""

import importlib
import pkgutil
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import TypeVar

from protloc.core.errors import SetupError
from protloc.features.base import FeatureSet
from protloc.learning.base import Part

PartType = TypeVar("PartType", bound=Part)

#: What the extra `deep` installs, and the feature sets that cannot be listed without it.
DEEP_LIBRARIES = ("torch", "torchvision", "timm", "safetensors", "huggingface_hub")
DEEP_SETS = ("embedding", "pixels")


def _modules(package: str) -> list[str]:
    spec = find_spec(f"protloc.{package}")
    found = pkgutil.iter_modules(spec.submodule_search_locations) if spec else []
    return [module.name for module in found]


def _imported(package: str, module: str) -> ModuleType:
    if package == "neural" and not all(map(find_spec, DEEP_LIBRARIES)):
        raise SetupError(
            "Embeddings and neural networks need protloc's extra `deep`, which is not installed",
            'In the folder of protloc\'s source, run: pip install ".[deep]"',
        )
    return importlib.import_module(f"protloc.{package}.{module}")


def _sets_in(package: str, module: str) -> dict[str, type[FeatureSet]]:
    members = vars(_imported(package, module)).values()
    classes = [each for each in members if isinstance(each, type) and issubclass(each, FeatureSet)]
    return {each.name: each for each in classes if hasattr(each, "name")}


@cache
def feature_set(text: str) -> FeatureSet:
    """The set that `name` or `name:option` stands for."""
    name, _, option = text.partition(":")
    module = name.replace("-", "_")
    for package in ("features", "neural"):
        if module in _modules(package) and name in (sets := _sets_in(package, module)):
            return sets[name](option)
    known = {name for module in _modules("features") for name in _sets_in("features", module)}
    raise SetupError(
        f"There is no feature set `{name}`",
        f"Choose from: {', '.join(sorted([*known, *DEEP_SETS]))}.",
    )


def part_class(kind: str, base: type[PartType]) -> type[PartType]:
    """The learner, selector, encoder or rule of that kind. Only protloc's own code is imported."""
    if kind not in Part.kinds:
        for module in _modules("learning"):
            importlib.import_module(f"protloc.learning.{module}")
    if kind not in Part.kinds and kind.replace("-", "_") in _modules("neural"):
        _imported("neural", kind.replace("-", "_"))
    found = Part.kinds.get(kind)
    if found is None or not issubclass(found, base):
        known = sorted(name for name, each in Part.kinds.items() if issubclass(each, base))
        raise SetupError(
            f"There is no {base.__name__.lower()} `{kind}`", f"Choose from: {', '.join(known)}."
        )
    return found
