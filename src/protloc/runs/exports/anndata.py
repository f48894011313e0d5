"""Cells as an AnnData file, for scanpy and its relatives."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from protloc.core.errors import SetupError
from protloc.core.files import atomic_path
from protloc.io.tables import distinct_names


def require_anndata() -> None:
    if find_spec("anndata") is None:
        raise SetupError(
            "Writing AnnData needs the package `anndata`",
            'Run `pip install ".[anndata]"` in the protloc folder.',
        )


def write_anndata(
    values: np.ndarray,
    features: Sequence[str],
    cells: pd.DataFrame,
    about: Mapping[str, str],
    path: Path,
) -> None:
    """`cells` has a row for each row of `values`, with `x` and `y`. Text becomes categories."""
    from anndata import AnnData

    # Text as plain objects: many releases of anndata can neither write nor read pandas' own kind.
    def plain(texts: Sequence[str]) -> pd.Index:
        return pd.Index(texts, dtype=object)

    def stored(column: pd.Series) -> np.ndarray | pd.Categorical:
        if column.dtype.kind in "biuf":
            return column.to_numpy()
        codes, texts = pd.factorize(column, sort=True)
        return pd.Categorical.from_codes(codes, plain(texts))

    # HDF5 takes a slash for a group, and AnnData keeps `_index` for itself.
    names = distinct_names(["_index", *(name.replace("/", "_") for name in cells)])[1:]
    obs = {name: stored(column) for name, (_, column) in zip(names, cells.items(), strict=True)}
    table = AnnData(
        values,
        obs=pd.DataFrame(obs, plain(cells.index)),
        var=pd.DataFrame(index=plain(features)),
        obsm={"spatial": cells[["x", "y"]].to_numpy(float)},
        uns={"protloc": dict(about)},
    )
    with atomic_path(path) as partial:
        table.write_h5ad(partial)
