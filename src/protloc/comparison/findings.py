"""What `compare` found, as its sentences, plots and report take it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from protloc.stats.replicates import WHOLE_COURSE

#: A row of one of the tables.
Record = Mapping[str, Any]


@dataclass(frozen=True)
class Findings:
    """The tables of a comparison. A missing dose or time is 0 in all of them."""

    control: str
    #: "minutes", "frame", or "time" for the sheet's own numbers.
    time_label: str
    #: The cells that count, with the design's columns.
    cells: pd.DataFrame
    #: Rows that were left out because an earlier one of their kind has the same image.
    repeated_rows: list[int]
    #: Each protein and condition whose change in the ratio bleed-through could explain.
    bleeding: list[tuple[str, str]]
    changes: pd.DataFrame
    moves: pd.DataFrame
    levels: pd.DataFrame
    replicates: pd.DataFrame
    courses: pd.DataFrame
    doses: pd.DataFrame
    #: The correlations of normal and cancer tissue; None for fluorescence.
    tissue: pd.DataFrame | None

    def of(self, table: pd.DataFrame, move: Record) -> pd.DataFrame:
        """A table's records about one protein and condition."""
        return table[
            (table["protein"] == move["protein"]) & (table["condition"] == move["condition"])
        ]

    def level(self, record: Record) -> str:
        """The dose and time that a record is about, or ""."""
        dose = f"dose {record['dose']:g}" if record["dose"] and pd.notna(record["dose"]) else ""
        time = ""
        if record["time"] == WHOLE_COURSE:
            time = "mean over time"
        elif pd.notna(record["time"]) and self.cells["time"].any():
            number = f"{record['time']:g}"
            time = (
                f"{number} min" if self.time_label == "minutes" else f"{self.time_label} {number}"
            )
        return ", ".join(filter(None, [dose, time]))
