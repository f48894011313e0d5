"""The feature sets that need no torch, by name."""

from importlib import import_module

from protloc.features.base import FeatureSet

#: Each set's module and class. A module loads when it is asked for: some are slow to import.
FEATURE_SETS = {
    "baseline": ("baseline", "Baseline"),
    "fractal": ("fractal", "Fractal"),
    "histogram": ("histogram", "Histogram"),
    "ihc": ("ihc", "Ihc"),
    "locations": ("locations", "Locations"),
    "pooled": ("pooled", "Pooled"),
    "pooled-48": ("pooled", "Pooled48"),
    "random-sets": ("random_sets", "RandomSets"),
    "rings": ("rings", "Rings"),
    "spectra": ("spectra", "Spectra"),
    "surf": ("surf", "Surf"),
    "surf-ref": ("surf", "SurfRef"),
    "zernike": ("zernike", "Zernike"),
}


def feature_class(name: str) -> type[FeatureSet]:
    module, attribute = FEATURE_SETS[name]
    return getattr(import_module(f"protloc.features.{module}"), attribute)
