"""Results as sentences, for the report and the terminal alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from protloc.core.locations import (
    ARTEFACT,
    COMPARTMENTS,
    MARKERS,
    MEMBRANE,
    NO_SIGNAL,
    UNKNOWN,
    contradicts,
)
from protloc.core.text import count_of, percent, some_of
from protloc.io.sheets.columns import PROTEIN_CHANNEL, image_columns
from protloc.io.sheets.synonyms import headers_for
from protloc.measurement.flags import NO_BACKGROUND
from protloc.measurement.pooling import marker_excess

#: A best guess of lower confidence is not put into words.
LEAST_GUESS = 0.3
MAX_SENTENCES = 12
#: A location that no more of the cells show is given with their share, if its mean probability
#: passes that share by less than `LEFT_OVER`.
MOST_CELLS, LEFT_OVER = 0.5, 0.04
#: From this edge ratio a protein is on the membrane, and from this mean count it has puncta.
ON_MEMBRANE, HAS_PUNCTA = 0.3, 1
UNKNOWN_PATTERN = "Unknown pattern"
CHANGING = "Changes over time"
TISSUE_ANSWERS = {
    "nuclear": "Nucleus",
    "cytoplasmic": "Cytoplasm",
    "both": "Nucleus and cytoplasm",
    MEMBRANE: "Membrane",
    "": "Not scored",
}
USE_COMPARE = (
    "The tables' other results pool all frames, so they hide this. "
    "`protloc compare` gives the time course and tests it."
)


def subject(record: Mapping[str, Any]) -> str:
    """What to call a row of `proteins.csv`."""
    levels = [record[name] for name in headers_for("stratum", record)] + [
        f"{name} {record[name]} {record.get(f'{name}_unit', '')}".strip()
        for name in ("dose", "time")
        if record.get(name)
    ]
    name = ", ".join(text for text in (record["protein"], record["condition"], *levels) if text)
    given = record.get("location")
    return f"{name} (labelled {given})" if given and f"{given}/" not in name else name


def row_captions(images: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Each row's protein and condition, where the sheet gives them, and then its name."""
    blank = {"protein": "", "condition": ""}
    strata = headers_for("stratum", images.columns)
    design = images.filter([*blank, *strata, "dose", "dose_unit", "time", "time_unit"])
    subjects = (
        subject(blank | {k: v for k, v in each.items() if pd.notna(v)} | {"location": ""})
        for each in design.astype("str").to_dict("index").values()
    )
    return [
        name if text in ("", name) else f"{text} ({name})"
        for text, name in zip(subjects, names, strict=True)
    ]


def is_tissue(record: Mapping[str, Any]) -> bool:
    return bool(pd.notna(record.get("n_scored")))


def tissue_score(record: Mapping[str, Any]) -> str:
    """Such as "78% positive, H-score 190"; "" where there is none."""
    if pd.isna(positive := record.get("percent_positive", pd.NA)):
        return ""
    return f"{positive:.{int(0 < positive < 10)}f}% positive, H-score {record['h_score']:.0f}"


def answer(record: Mapping[str, Any]) -> str:
    """Where the protein is and, for tissue, its score."""
    return "; ".join(filter(None, (_location(record), tissue_score(record))))


def _location(record: Mapping[str, Any]) -> str:
    """The location, or else why there is none. Without a model it is the compartment."""
    if record.get("over_time"):
        return CHANGING
    if not record["predicted"]:
        return "No cell was measured"
    if record["predicted"] == NO_SIGNAL:
        return "No signal"
    if is_all_artefacts(record):
        return "Only artefacts"
    if record["predicted"] != UNKNOWN:
        return " and ".join(_with_share(name, record) for name in record["predicted"].split(";"))
    if is_clipped(record):
        return "Too saturated to tell"
    if parts := _subpopulations(record):
        return " and ".join(_with_share(name, record) for name in parts)
    if candidates := _candidates(record):
        return " or ".join(candidates) if len(candidates) > 1 else f"Perhaps {candidates[0]}"
    if _is_unknown_pattern(record):
        return UNKNOWN_PATTERN
    if is_tissue(record):
        return TISSUE_ANSWERS.get(record["compartment"], "No location was looked for")
    return _coarse(record) or "No location was looked for"


def _coarse(record: Mapping[str, Any]) -> str:
    """What nucleus and cytoplasm show with no model. "Mostly" is by amount, not by brightness."""
    compartment, share = record["compartment"], record.get("nuclear_fraction", float("nan"))
    brighter = COMPARTMENTS.get(compartment, "")
    if compartment not in ("nuclear", "cytoplasmic") or pd.isna(share):
        return brighter
    mostly = "in the nucleus" if share > 0.5 else "in the cytoplasm"
    return f"Mostly {mostly}" if brighter.endswith(mostly) else f"{brighter}, but mostly {mostly}"


def _candidates(record: Mapping[str, Any]) -> list[str]:
    return [name for name in record.get("candidates", "").split(";") if name not in ("", ARTEFACT)]


def _with_share(name: str, record: Mapping[str, Any]) -> str:
    if not _is_partial(name, record):
        return name
    unit = "cells" if record["n_cells"] > record["n_frames"] else "images"
    return f"{name} (in {percent(record[f'frequency_{name}'])} of {unit})"


def _is_partial(name: str, record: Mapping[str, Any]) -> bool:
    """Whether some cells show it and the others lack it, and do not merely fall just short."""
    share = record.get(f"frequency_{name}", 1)
    return bool(0 < share <= MOST_CELLS and record[f"score_{name}"] < share + LEFT_OVER)


def _subpopulations(record: Mapping[str, Any]) -> list[str]:
    """The candidates, if they are not in doubt but each sure in its own cells or images."""
    parts = [name for name in _candidates(record) if _is_partial(name, record)]
    is_split = sum(record[f"frequency_{name}"] for name in parts) >= 0.8
    return parts if is_split else []


def _settling(candidates: list[str]) -> str:
    """Which stains would decide between them."""
    stains = [f"{MARKERS[name]} for {name}" for name in candidates if MARKERS.get(name)]
    return f"A second stain would settle it: {'; '.join(stains)}." if stains else ""


def is_all_artefacts(record: Mapping[str, Any]) -> bool:
    """Whether the user has marked every cell, so that there is no result."""
    return record["predicted"] == ARTEFACT and not record.get("n_counted")


def is_clipped(record: Mapping[str, Any]) -> bool:
    is_open = record["predicted"] == UNKNOWN and not record["compartment"]
    return is_open and record.get("flags") == "saturated" and not _candidates(record)


def is_contradictory(record: Mapping[str, Any]) -> bool:
    return not record.get("over_time") and contradicts(record["predicted"], record["compartment"])


def remark(record: Mapping[str, Any]) -> str:
    """What must be read with the answer, as sentences."""
    parts = _location_remark(record), _score_remark(record), _marker_remark(record)
    return " ".join(filter(None, (*parts, _label_remark(record))))


def _label_remark(record: Mapping[str, Any]) -> str:
    count = record.get("n_labelled", 0)
    if not count > 0:
        return ""
    why = " A label does not count where there is no signal." * (record["predicted"] == NO_SIGNAL)
    return f"You labelled {int(count):,} of its cells.{why}"


def _marker_remark(record: Mapping[str, Any]) -> str:
    """Which markers it follows, each with Pearson's r and what chance would give."""
    sides: dict[bool, list[str]] = {True: [], False: []}
    for name in marker_excess(record):
        found, chance = record[f"pearson_{name}"], record[f"pearson_chance_{name}"]
        text = f"{name} (r = {found:.2f}, by chance {chance:.2f})"
        sides[name in record["follows"].split(";")].append(text)
    followed, others = " and ".join(sides[True]), " or ".join(sides[False])
    if followed:
        return f"It follows {followed}{f', and not {others}' if others else ''}."
    return f"It does not follow {others}." if others else ""


def _score_remark(record: Mapping[str, Any]) -> str:
    if not is_tissue(record):
        return ""
    if not tissue_score(record):
        return "No nuclei were found near most of the DAB, so its cells cannot be scored."
    parts = record["scored"].split(";")
    if len(parts) > 1:
        return f"Its images differ: each was scored on its own {' or '.join(parts)}."
    is_evident = not record["best_guess"] and record["compartment"] != "both"
    return "" if is_evident or not parts[0] else f"The {parts[0]} was scored."


def _location_remark(record: Mapping[str, Any]) -> str:
    if record.get("over_time"):
        return f"{record['over_time']}."
    if is_clipped(record):
        return "Take the images again with less exposure or gain."
    coarse = _coarse(record).lower()
    if is_contradictory(record):
        return f"In doubt: as measured, it is {coarse}."
    if record["predicted"] != UNKNOWN or not record["best_guess"]:
        return ""
    guess = f"The closest known one, only a guess, is {record['best_guess'].replace(';', ' and ')}."
    if _subpopulations(record):
        guess = "They differ, so no location is named for all."
    elif candidates := _candidates(record):
        guess = f"The model is in doubt. {_settling(candidates)}".strip()
    elif record["confidence"] < LEAST_GUESS:
        guess = "No known one comes close."
    return f"{guess} As measured, it is {coarse}." if coarse else guess


def brief_answer(record: Mapping[str, Any]) -> str:
    """The location, with the compartment where that is all there is to go by."""
    text = _location(record)
    if _is_unknown_pattern(record) and record["compartment"]:
        return f"{text} ({_coarse(record).lower()})"
    return text


def _is_unknown_pattern(record: Mapping[str, Any]) -> bool:
    """Whether a model looked, and has no location to offer."""
    is_open = record["predicted"] == UNKNOWN and not record.get("over_time")
    return (
        is_open and bool(record["best_guess"]) and not (_candidates(record) or is_clipped(record))
    )


def _kind_of_answer(record: Mapping[str, Any]) -> str:
    """The answer without the details in which nearly every protein would differ."""
    if record["predicted"] == UNKNOWN and _candidates(record):
        return CHANGING if record.get("over_time") else "In doubt between locations"
    return brief_answer({k: v for k, v in record.items() if not k.startswith("frequency_")})


def tally(proteins: pd.DataFrame) -> dict[str, int]:
    """How many have each kind of answer, the commonest first."""
    return dict(Counter(map(_kind_of_answer, proteins.to_dict("records"))).most_common())


def locate_summary(proteins: pd.DataFrame) -> tuple[str, ...]:
    records = proteins.to_dict("records")
    if len(records) <= MAX_SENTENCES:
        return tuple(
            f"{subject(record)}: " + ". ".join(filter(None, (answer(record), remark(record))))
            for record in records
        )
    total = f"{len(records):,} proteins or images"
    return tuple(f"{text}: {count:,} of {total}" for text, count in tally(proteins).items())


def locate_warnings(proteins: pd.DataFrame) -> tuple[str, ...]:
    records, warnings = proteins.to_dict("records"), []
    if changing := [subject(record) for record in records if record.get("over_time")]:
        warnings.append(f"The frames disagree for {some_of(changing, 3)}. {USE_COMPARE}")
    if doubted := [subject(record) for record in records if is_contradictory(record)]:
        warnings.append(
            f"The location and the nuclear ratio contradict each other for "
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
    if "n_scored" in images:
        unscored = images["n_scored"].notna() & images["h_score"].isna()
        if rows := images.loc[unscored, "row"].astype(str).tolist():
            warnings.append(
                f"No score is given for {_rows(rows)}: no nuclei were found near most of the DAB. "
                "It lies outside cells, or hides them."
            )
    saturated = images[flags == "saturated"].to_dict("records")
    if rows := [str(record["row"]) for record in saturated if is_clipped(record)]:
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


def _each_image_once(images: pd.DataFrame) -> pd.DataFrame:
    """The named proteins of an image each have a row, with the same cells."""
    if PROTEIN_CHANNEL not in images:
        return images
    files = images[list(image_columns(images))]
    nth = images.groupby([*files, PROTEIN_CHANNEL], dropna=False).cumcount()
    return images[~files.assign(nth=nth).duplicated()]


def cells_found(images: pd.DataFrame, unit: str) -> str:
    images = images[images["n_cells"] > 0]
    distinct = _each_image_once(images)
    if unit == "image":
        return f"Measured {count_of(len(distinct), 'image')}, each as a whole."
    # `--where` may keep other cells for each protein.
    is_selected = "n_found" in images
    n_cells, n_frames = map(
        int, (images if is_selected else distinct)[["n_cells", "n_frames"]].sum()
    )
    if not is_selected:
        return f"Found {cells_in(n_cells, len(distinct), n_frames)}."
    again = ", all counted once for each protein" * (len(distinct) < len(images))
    return f"Kept {cells_in(n_cells, len(images), n_frames)}{again}."
