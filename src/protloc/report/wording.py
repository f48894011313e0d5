"""Results as sentences, for the report and the terminal alike."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from protloc.core.locations import NO_SIGNAL, UNKNOWN

COMPARTMENTS = {
    "nuclear": "Mostly in the nucleus",
    "cytoplasmic": "Mostly in the cytoplasm",
    "both": "In both nucleus and cytoplasm",
}
MAX_SENTENCES = 12


def percent(share: float | None) -> str:
    """Never 100% or 0% by rounding alone."""
    if share is None or pd.isna(share):
        return "n/a"
    if 0.995 <= share < 1 or 0 < share <= 0.005:
        return ">99%" if share > 0.5 else "<1%"
    return f"{share:.0%}"


def number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None or pd.isna(value) else f"{value:.{digits}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def subject(line: Mapping[str, Any]) -> str:
    """What to call a line of `proteins.csv`."""
    levels = [f"{name} {line[name]}" for name in ("dose", "time") if line.get(name)]
    return ", ".join(text for text in (line["protein"], line["condition"], *levels) if text)


def answer(line: Mapping[str, Any]) -> str:
    """The location, or else the compartment, which needs no model."""
    if not line["predicted"]:
        return "No cell was measured"
    if line["predicted"] == NO_SIGNAL:
        return "No signal"
    if line["predicted"] == UNKNOWN:
        return COMPARTMENTS.get(line["compartment"], "Unknown pattern")
    return " and ".join(line["predicted"].split(";"))


def locate_summary(proteins: pd.DataFrame) -> tuple[str, ...]:
    lines = proteins.to_dict("records")
    unsure = {True: " (finer pattern unknown)", False: ""}
    answers = [
        answer(line) + unsure[line["predicted"] == UNKNOWN and line["compartment"] != ""]
        for line in lines
    ]
    if len(lines) <= MAX_SENTENCES:
        return tuple(f"{subject(line)}: {text}" for line, text in zip(lines, answers, strict=True))
    counts = pd.Series(answers).value_counts()
    return tuple(f"{text}: {count:,} of {len(lines):,}" for text, count in counts.items())


def cells_found(images: pd.DataFrame, unit: str) -> str:
    read = counted(int((images["n_cells"] > 0).sum()), "image")
    if unit == "image":
        return f"Measured {read}, each as a whole."
    return f"Found {counted(int(images['n_cells'].sum()), 'cell')} in {read}."
