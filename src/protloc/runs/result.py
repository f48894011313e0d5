"""What the Python functions return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from protloc.pipeline.rows import FAILED


@dataclass(frozen=True)
class Result:
    """What a command found. The same tables are in `path`, as files."""

    #: The result folder, or the model file.
    path: Path
    images: pd.DataFrame
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    proteins: pd.DataFrame = field(default_factory=pd.DataFrame)
    changes: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: dict[str, Any] = field(default_factory=dict)
    #: The answer in a few sentences, and what must be known before it is believed.
    summary: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def failed(self) -> pd.DataFrame:
        """The lines of `images` that could not be read or measured."""
        return self.images[self.images["status"].str.startswith(FAILED)]
