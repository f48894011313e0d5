"""Where each protein is in the cell, which patterns are new, and which proteins moved.

Each command is a function of the same name here. They load when first used, so that
`protloc --help` does not wait for NumPy.
"""

from importlib import import_module
from typing import Any

from protloc.core.errors import InputError

_HOMES = {
    "Result": "runs.result",
    "compare": "commands.compare",
    "demo": "commands.demo",
    "evaluate": "commands.evaluate",
    "export": "commands.export",
    "hpa": "commands.hpa",
    "inspect": "commands.inspect",
    "learn": "commands.learn",
    "locate": "commands.locate",
    "measure": "commands.measure",
    "review": "webapp.review",
    "scan": "commands.scan",
    "segment": "commands.segment",
    "train": "commands.train",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'protloc' has no attribute {name!r}")
    return getattr(import_module(f"protloc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
