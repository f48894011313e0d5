import importlib
import inspect
import pkgutil

import protloc.features
from protloc.features.base import FeatureSet
from protloc.features.registry import FEATURE_SETS, feature_class


def test_every_set_is_registered_under_its_own_name():
    defined = {
        each.name: each
        for module in pkgutil.iter_modules(protloc.features.__path__)
        for each in vars(importlib.import_module(f"protloc.features.{module.name}")).values()
        if inspect.isclass(each) and issubclass(each, FeatureSet) and hasattr(each, "name")
    }
    assert defined == {name: feature_class(name) for name in FEATURE_SETS}
