"""What `compare` found, as its sentences, plots and report take it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from protloc.comparison.design import TIME_LABELS
from protloc.core.cells import Unit
from protloc.stats.changes import AMOUNT
from protloc.stats.comparisons import Sides
from protloc.stats.replicates import WHOLE_COURSE

#: A row of one of the tables.
Record = Mapping[str, Any]
_TIME_SYMBOLS = {label: symbol for symbol, label in TIME_LABELS.items()}


@dataclass(frozen=True)
class Findings:
    """The tables of a comparison. A missing dose or time is 0 in all of them."""

    control: str
    #: "seconds", "minutes", "hours", "days", "frame", or "time" for numbers with no unit.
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
    #: What one measurement is of, and the rows of the sheet that took part.
    unit: Unit
    rows: list[int]
    #: Each tissue image's scores, with the design's columns.
    graded: pd.DataFrame | None = None
    #: The unit of each condition's doses, where the sheet gives one.
    dose_units: Mapping[str, str] = field(default_factory=dict)

    def dose_unit(self, condition: str) -> str:
        """Such as "nM"; "" if it is not known."""
        return self.dose_units.get(condition, "")

    def place_measures(self) -> list[str]:
        """Those whose change is a move."""
        return self.changes.loc[self.changes["kind"] != AMOUNT, "measure"].unique().tolist()

    def changes_of(self, move: Record) -> list[Record]:
        """Each measure's change for one protein and condition."""
        return self._changes[move["protein"], move["condition"]]

    def curves_of(self, move: Record) -> pd.DataFrame:
        doses = self.doses
        return doses[
            (doses["protein"] == move["protein"]) & (doses["condition"] == move["condition"])
        ]

    def cells_of(self, change: Record) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The control's and the treated."""
        return self._cells.of(change)

    def replicates_of(self, change: Record) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The two sides' values: the means over time if it is of those, or else the rest."""
        return self._replicates[change["measure"], change["time"] == WHOLE_COURSE].of(change)

    @cached_property
    def _changes(self) -> dict[tuple[str, str], list[Record]]:
        found = defaultdict(list)
        for change in self.changes.to_dict("records"):
            found[change["protein"], change["condition"]].append(change)
        return found

    @cached_property
    def _cells(self) -> Sides:
        return Sides(self.cells, self.control)

    @cached_property
    def _replicates(self) -> dict[Any, Sides]:
        groups = self.replicates.groupby(["measure", self.replicates["time"] == WHOLE_COURSE])
        return {key: Sides(values, self.control) for key, values in groups}

    @cached_property
    def _has_times(self) -> bool:
        return bool(self.cells["time"].any())

    def level(self, record: Record) -> str:
        """The dose and time that a record is about, or ""."""
        dose = ""
        if record["dose"] and pd.notna(record["dose"]):
            unit = self.dose_unit(record["condition"])
            dose = f"{record['dose']:g} {unit}" if unit else f"dose {record['dose']:g}"
        time = ""
        if record["time"] == WHOLE_COURSE:
            time = "mean over time"
        elif pd.notna(record["time"]) and self._has_times:
            number, symbol = f"{record['time']:g}", _TIME_SYMBOLS.get(self.time_label)
            time = f"{number} {symbol}" if symbol else f"{self.time_label} {number}"
        return ", ".join(filter(None, [dose, time]))
