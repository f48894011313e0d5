"""A segmented field's features, through the cache."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from protloc.core.caching import digest
from protloc.core.cells import Crop
from protloc.core.field import Image, Role, fingerprint
from protloc.core.table import FeatureTable
from protloc.features.alterations import ALTERATIONS
from protloc.features.base import FieldFeatureSet
from protloc.model.imaging import Imaging
from protloc.model.parts import feature_set
from protloc.pipeline.cache import Arrays, load_or_compute
from protloc.pipeline.segmented import Segmented

#: An altered copy's number, and the name of its alteration.
Copy = tuple[int, str]
#: So many cells of a field are cut out at a time.
BATCH = 1000


def field_features(
    segmented: Segmented, names: Sequence[str], imaging: Imaging, copy: Copy | None = None
) -> FeatureTable:
    """A row for each cell."""
    return FeatureTable.join([_one_set(segmented, name, imaging, copy) for name in names])


def _one_set(segmented: Segmented, name: str, imaging: Imaging, copy: Copy | None) -> FeatureTable:
    features = feature_set(name)
    roles = features.roles_among(imaging.roles_in(segmented.field))
    zoom = 1.0 if features.scale_free else imaging.zoom(segmented.field, segmented.cells)
    scale = imaging.scale_of(segmented.field, segmented.cells)

    def measure() -> Arrays:
        if isinstance(features, FieldFeatureSet) and not copy:
            channels = _field_channels(segmented, roles, imaging)
            values = features.measure_field(channels, replace(segmented.cells, scale=scale))
            return _flatten(FeatureTable(features.names(roles), values))
        crops = (
            replace(_with_roles(crop, roles, imaging), scale=scale)
            for crop in segmented.iter_crops()
        )
        if copy:
            number, alteration = copy
            rng = np.random.default_rng([number, int(fingerprint(segmented.field), 16)])
            crops = (ALTERATIONS[alteration](crop, rng) for crop in crops)
        tables = []
        while batch := [crop.zoom(zoom) for crop in islice(crops, BATCH)]:
            tables.append(features.measure(batch, roles))
        return _flatten(FeatureTable.stack(tables or [features.measure([], roles)]))

    identity = (name, features.version, features.revision())
    key = digest(segmented.key, identity, roles, imaging.nucleus_from_mask, zoom, scale, copy)
    return _restore(load_or_compute(key, measure), features.names(roles))


def _field_channels(
    segmented: Segmented, roles: tuple[Role, ...], imaging: Imaging
) -> dict[Role, Image]:
    channels = {role: image for role, image in segmented.clean.channels.items() if role in roles}
    nuclei = segmented.cells.nuclei
    from_mask = imaging.nucleus_from_mask or "nucleus" not in channels
    if "nucleus" in roles and nuclei is not None and from_mask:
        channels["nucleus"] = (nuclei > 0).astype(np.float32)
    if segmented.field.isolated:
        channels["protein"] = channels["protein"] * (segmented.cells.labels > 0)
    return channels


def _with_roles(crop: Crop, roles: tuple[str, ...], imaging: Imaging) -> Crop:
    """The crop with only the channels that the model knows, so that extra ones change nothing."""
    channels = {role: image for role, image in crop.channels.items() if role in roles}
    if "nucleus" not in roles:
        return replace(crop, channels=channels, nucleus=None)
    if imaging.nucleus_from_mask and crop.nucleus is not None:
        channels["nucleus"] = crop.nucleus.astype(np.float32)
    return replace(crop, channels=channels)


def _flatten(table: FeatureTable) -> Arrays:
    flat = {"values": table.values, "arrays": np.array(list(table.arrays), str)}
    return flat | {f"{k} {i}": a for k, each in table.arrays.items() for i, a in enumerate(each)}


def _restore(flat: Arrays, names: tuple[str, ...]) -> FeatureTable:
    indices = range(len(flat["values"]))
    arrays = {name: [flat[f"{name} {i}"] for i in indices] for name in flat["arrays"].tolist()}
    return FeatureTable(names, flat["values"], arrays)
