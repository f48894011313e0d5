"""Results as sentences, for the report and the terminal alike."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from protloc.core.locations import COMPARTMENTS, NO_SIGNAL, UNKNOWN, contradicts
from protloc.core.text import count_of, some_of
from protloc.measurement.flags import NO_BACKGROUND

#: A best guess of lower confidence is not put into words.
LEAST_GUESS = 0.3
MAX_SENTENCES = 12
CHANGING = "Changes over time"
USE_COMPARE = (
    "The tables' other results pool all frames, so they hide this. "
    "`protloc compare` gives the time course and tests it."
)


def subject(record: Mapping[str, Any]) -> str:
    """What to call a row of `proteins.csv`."""
    levels = [f"{name} {record[name]}" for name in ("dose", "time") if record.get(name)]
    name = ", ".join(text for text in (record["protein"], record["condition"], *levels) if text)
    given = record.get("location")
    return f"{name} (labelled {given})" if given and f"{given}/" not in name else name


def answer(record: Mapping[str, Any]) -> str:
    """The location, or else why there is none. Without a model it is the compartment."""
    if record.get("over_time"):
        return CHANGING
    if not record["predicted"]:
        return "No cell was measured"
    if record["predicted"] == NO_SIGNAL:
        return "No signal"
    if record["predicted"] != UNKNOWN:
        return " and ".join(record["predicted"].split(";"))
    if is_clipped(record):
        return "Too saturated to tell"
    if record["best_guess"] or not record["compartment"]:
        return "Unknown pattern"
    return COMPARTMENTS[record["compartment"]]


def is_clipped(record: Mapping[str, Any]) -> bool:
    is_open = record["predicted"] == UNKNOWN and not record["compartment"]
    return is_open and record.get("flags") == "saturated"


def is_contradictory(record: Mapping[str, Any]) -> bool:
    return not record.get("over_time") and contradicts(record["predicted"], record["compartment"])


def remark(record: Mapping[str, Any]) -> str:
    """What must be read with the answer, as sentences."""
    if record.get("over_time"):
        return f"{record['over_time']}."
    if is_clipped(record):
        return "Take the images again with less exposure or gain."
    coarse = COMPARTMENTS.get(record["compartment"], "").lower()
    if is_contradictory(record):
        return f"In doubt: the nuclear ratio puts it {coarse}."
    if record["predicted"] != UNKNOWN or not record["best_guess"]:
        return ""
    guess = f"The closest known one, only a guess, is {record['best_guess'].replace(';', ' and ')}."
    if record["confidence"] < LEAST_GUESS:
        guess = "No known one comes close."
    return f"{guess} The nuclear ratio, a coarse measure, puts it {coarse}." if coarse else guess


def brief_answer(record: Mapping[str, Any]) -> str:
    """The answer, with the compartment where that is all there is to go by."""
    text = answer(record)
    if text == "Unknown pattern" and record["compartment"]:
        return f"{text} ({COMPARTMENTS[record['compartment']].lower()})"
    return text


def locate_summary(proteins: pd.DataFrame) -> tuple[str, ...]:
    records = proteins.to_dict("records")
    if len(records) <= MAX_SENTENCES:
        return tuple(
            f"{subject(record)}: " + ". ".join(filter(None, (answer(record), remark(record))))
            for record in records
        )
    counts = pd.Series([brief_answer(record) for record in records]).value_counts()
    total = f"{len(records):,} proteins or images"
    return tuple(f"{text}: {count:,} of {total}" for text, count in counts.items())


def locate_warnings(proteins: pd.DataFrame) -> tuple[str, ...]:
    records, warnings = proteins.to_dict("records"), []
    if changing := [subject(record) for record in records if record.get("over_time")]:
        warnings.append(f"The frames disagree for {some_of(changing, 3)}. {USE_COMPARE}")
    if doubted := [subject(record) for record in records if is_contradictory(record)]:
        warnings.append(
            f"The model's location and the nuclear ratio contradict each other for "
            f"{some_of(doubted, 3)}. Look at the images before you believe either."
        )
    return tuple(warnings)


def measuring_warnings(images: pd.DataFrame) -> tuple[str, ...]:
    """What keeps some rows' nuclear ratios from being the true ones."""
    warnings, flags = [], images["flags"]
    if rows := images.loc[flags.str.contains(NO_BACKGROUND), "row"].astype(str).tolist():
        warnings.append(
            f"No background is known for {_rows(rows)}: no bare glass shows there, and no other "
            "field of the plate has one that fits. Nothing was subtracted, so those nuclear ratios "
            "have the right sign, but lie too near 0. Give the camera's offset, or an image with "
            "no cells, with `--background`."
        )
    clipped = (flags == "saturated") & (images["compartment"] == "")
    if rows := images.loc[clipped, "row"].astype(str).tolist():
        warnings.append(
            f"The protein channel is saturated in {_rows(rows)}, so far that clipping could have "
            "made the result. No compartment or location is given."
        )
    return tuple(warnings)


def _rows(numbers: list[str]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {some_of(numbers)}"


def cells_in(n_cells: int, n_images: int, n_frames: int) -> str:
    """A film shows the same cells again in each frame, so they are not added up."""
    images = count_of(n_images, "image")
    if n_frames <= n_images:
        return f"{count_of(n_cells, 'cell')} in {images}"
    each = count_of(round(n_cells / n_frames), "cell")
    return f"about {each} a frame in {count_of(n_frames, 'frame')} of {images}"


def cells_found(images: pd.DataFrame, unit: str) -> str:
    read = int((images["n_cells"] > 0).sum())
    if unit == "image":
        return f"Measured {count_of(read, 'image')}, each as a whole."
    n_cells, n_frames = map(int, images[["n_cells", "n_frames"]].sum())
    return f"Found {cells_in(n_cells, read, n_frames)}."
