"""What the Python functions return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from protloc.model.model import Model
from protloc.pipeline.rows import FAILED

#: The rows of a table that a notebook shows.
SHOWN_ROWS = 30


@dataclass(frozen=True, repr=False)
class Result:
    """What a command found. With `out`, the same tables are in `path`, as files.

    Attributes
    ----------
    path : Path or None
        The result folder or the model file; None without `out`.
    images, cells, proteins, changes : DataFrame
        The tables. One that the command does not make is empty.
    features : DataFrame
        A row for each row of `cells`: `Metadata_` columns, then the features as `Cells_` columns.
    masks : sequence of dict
        For each row of `images`, label images under `"cell"` and `"nucleus"`, whose values are the
        ids in `cells["cell"]`. A film's are TYX, and a row of several series has a list of them.
    metrics : dict
        What `evaluate` measured.
    model : Model or None
        What `train` or `learn` made.
    summary, warnings : tuple of str
        The answer in a few sentences, and what must be known before it is believed.
    notes : tuple of str
        What was decided in reading the input, such as which channel is which.
    """

    path: Path | None
    images: pd.DataFrame
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    proteins: pd.DataFrame = field(default_factory=pd.DataFrame)
    changes: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: dict[str, Any] = field(default_factory=dict)
    summary: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    masks: Sequence[dict[str, Any]] = ()
    model: Model | None = None
    #: A plate's features fill gigabytes, so they are loaded when they are asked for.
    _load_features: Callable[[], pa.Table] | None = None

    @cached_property
    def features(self) -> pd.DataFrame:
        return self._load_features().to_pandas() if self._load_features else pd.DataFrame()

    @property
    def failed(self) -> pd.DataFrame:
        """The rows of `images` that could not be read or measured."""
        return self.images[self.images["status"].str.startswith(FAILED)]

    def _sentences(self) -> list[str]:
        failures = self.failed["status"]
        failed = [f"{len(failures)} of {len(self.images)} rows {s}" for s in failures.head(1)]
        warnings = [f"Mind: {text}" for text in (*self.warnings, *failed)]
        return [*self.summary, *warnings, *(f"Note: {text}" for text in self.notes)]

    def __repr__(self) -> str:
        return "\n  ".join([f"Result in {self.path or 'memory'}", *self._sentences()])

    def _repr_html_(self) -> str:
        table = next((t for t in (self.changes, self.proteins) if len(t)), self.images)
        # One column for each class would push the answer out of sight.
        table = table.loc[:, ~table.columns.str.match("score_|share_|frequency_|cells_")]
        paragraphs = "".join(f"<p>{escape(text)}</p>" for text in self._sentences())
        return paragraphs + table.to_html(index=False, max_rows=SHOWN_ROWS, na_rep="")
