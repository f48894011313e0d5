"""What `compare` found, as its sentences, plots and report take it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from protloc.stats.replicates import WHOLE_COURSE

#: A line of one of the tables.
Line = Mapping[str, Any]


@dataclass(frozen=True)
class Findings:
    """The tables of a comparison. A missing dose or time is 0 in all of them."""

    control: str
    #: "minutes", "frame", or "time" for the sheet's own numbers.
    time_label: str
    #: The cells that count, with the design's columns.
    cells: pd.DataFrame
    #: Rows that were left out because an earlier one of their kind has the same picture.
    repeated_rows: list[int]
    changes: pd.DataFrame
    moves: pd.DataFrame
    levels: pd.DataFrame
    replicates: pd.DataFrame
    courses: pd.DataFrame
    doses: pd.DataFrame
    #: The correlations of normal and cancer tissue; None for fluorescence.
    tissue: pd.DataFrame | None

    def of(self, table: pd.DataFrame, move: Line) -> pd.DataFrame:
        """A table's lines about one protein and condition."""
        return table[
            (table["protein"] == move["protein"]) & (table["condition"] == move["condition"])
        ]

    def level(self, line: Line) -> str:
        """The dose and time that a line is about, or ""."""
        dose = f"dose {line['dose']:g}" if line["dose"] and pd.notna(line["dose"]) else ""
        time = ""
        if line["time"] == WHOLE_COURSE:
            time = "mean over time"
        elif pd.notna(line["time"]) and self.cells["time"].any():
            number = f"{line['time']:g}"
            time = (
                f"{number} min" if self.time_label == "minutes" else f"{self.time_label} {number}"
            )
        return ", ".join(filter(None, [dose, time]))
