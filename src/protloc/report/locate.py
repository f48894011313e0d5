"""The report of `locate`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.cells import FIELD
from protloc.core.colours import GRADE_COLOURS, NOT_SCORED, call_colours
from protloc.core.locations import NO_SIGNAL, UNKNOWN
from protloc.core.records import evenly_spaced, spread_evenly
from protloc.core.stains import GRADE_CUTOFFS, GRADES
from protloc.io.rendering import data_uri
from protloc.measurement.catalogue import TISSUE_SCORES
from protloc.measurement.ratio import CYTOPLASMIC, NUCLEAR
from protloc.measurement.tissue_scores import PARTS
from protloc.model.portraits import Portrait
from protloc.report import wording
from protloc.report.cards import MAX_CARDS, CardPainter
from protloc.report.compare_wording import amount
from protloc.report.figures.files import Plot
from protloc.report.galleries import from_many_images, outlined_fields, preview, with_thumbnails
from protloc.report.histograms import histogram
from protloc.report.locate_answers import CARD_CELLS, answers, cells_behind
from protloc.report.outlines import RATIO_LABEL, flag_counts
from protloc.report.page import Run, write_page
from protloc.report.similarities import Similarities

GALLERY = 6
MAX_GALLERIES = 14
MONTAGE_BYTES = 250_000


def write_locate_report(
    run: Run,
    images: pd.DataFrame,
    cells: pd.DataFrame,
    proteins: pd.DataFrame,
    pools: np.ndarray,
    frames: pd.DataFrame,
    figures: Sequence[Plot],
    score: Sequence[str],
    prototypes: Mapping[int, Portrait],
    attention: Sequence[dict[str, Any]] = (),
    similarities: Similarities | None = None,
) -> None:
    """`pools` has each row's line of `proteins`, from 0."""
    cells = cells.assign(
        card=pools[cells["row"].to_numpy(int) - 1] + 1,
        user_label=cells["user_label"].fillna("") if "user_label" in cells else "",
    )
    if run.model is None:
        # Without a model the compartment is the only call, so it is what the colours show.
        calls = cells["compartment"].replace("", UNKNOWN)
        cells["predicted"] = calls.where(cells["user_label"] == "", cells["user_label"])
    run = replace(run, names=wording.row_captions(images, run.names))
    counts = cells["predicted"].value_counts()
    of_model = call_colours([*(run.model["classes"] if run.model else ()), *counts.index])
    colours = {call: colour for call, colour in of_model.items() if call in counts}
    grading = _grading(run, cells) if "grade" in cells else None
    # A tissue's cells have no call of their own to check but their grade, unless a model made one.
    has_calls = grading is None or run.model is not None or bool(cells["n_scored"].isna().any())
    fields = outlined_fields(run, cells, colours) if has_calls else []
    places = {field["place"] for field in (*fields, *(grading["fields"] if grading else ()))}
    behind = cells_behind(cells) if len(cells) else cells
    write_page(
        "locate.html",
        run,
        images,
        found=wording.cells_found(images, run.unit),
        tally=wording.tally(proteins) if len(proteins) > wording.MAX_SENTENCES else {},
        answers=_answers(run, proteins.head(MAX_CARDS), cells, behind, colours, has_calls),
        used=behind["predicted"].value_counts().to_dict(),
        n_answers=len(proteins),
        colours=colours,
        counts=counts.to_dict(),
        score=score,
        warnings=(*run.cautions, *wording.locate_warnings(proteins)),
        limits=(CYTOPLASMIC, NUCLEAR),
        fields=fields,
        calls={place: _field_call(place, images, frames, cells) for place in places},
        has_calls=has_calls,
        grading=grading,
        is_scored="n_scored" in images,
        cutoffs=GRADE_CUTOFFS,
        grade_colours=GRADE_COLOURS,
        figures=[preview(plot, MONTAGE_BYTES) for plot in figures],
        is_film=run.unit == "cell" and bool((frames["frame"] > 1).any()),
        puncta=_puncta(run, cells),
        galleries=_galleries(run, cells, list(counts.index[:MAX_GALLERIES]) * has_calls),
        prototypes=prototypes,
        attention=attention,
        similarities=similarities,
        data_uri=data_uri,
        amount=amount,
        plots=_distributions(run, cells, colours) if has_calls else {},
        flags=flag_counts(cells),
    )


def _answers(
    run: Run,
    proteins: pd.DataFrame,
    cells: pd.DataFrame,
    behind: pd.DataFrame,
    colours: Mapping[str, str],
    has_calls: bool,
) -> list[dict[str, Any]]:
    if cells.empty:
        return []
    if not has_calls:
        cells, behind, colours = _by_grade(cells), _by_grade(behind), GRADE_COLOURS
    painter = CardPainter(run, cells, len(proteins), CARD_CELLS, colours, of_nuclei=not has_calls)
    return list(answers(run, proteins, behind, painter))


def _by_grade(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.assign(predicted=cells["grade"].map(dict(enumerate(GRADES))).fillna(NOT_SCORED))


def _grading(run: Run, cells: pd.DataFrame) -> dict[str, Any]:
    """What shows a tissue's grades: fields, some cells of each grade, and a histogram."""
    cells = _by_grade(cells[cells["n_scored"].notna()])
    density = pd.Series(float("nan"), cells.index)
    for part in PARTS:
        density = density.mask(cells["scored"] == part, cells[f"{part}_mean"])
    cells["density"] = density.where(cells["grade"].notna())
    # From the fields that are drawn, so that no more of a large run is read again.
    fields = outlined_fields(run, cells, GRADE_COLOURS, of_nuclei=True)
    drawn = cells[pd.MultiIndex.from_frame(cells[FIELD]).isin([each["place"] for each in fields])]
    examples = [
        evenly_spaced(drawn[drawn["predicted"] == grade].sort_values("density"), GALLERY)
        for grade in GRADES
    ]
    return {
        "fields": fields,
        "counts": cells["predicted"].value_counts().to_dict(),
        "examples": dict(zip(GRADES, with_thumbnails(run, *examples, among=cells), strict=True)),
        "plot": histogram(cells, "density", "DAB optical density", GRADE_COLOURS, GRADE_CUTOFFS[0]),
    }


def _field_call(
    place: tuple[int, int, int], images: pd.DataFrame, frames: pd.DataFrame, cells: pd.DataFrame
) -> str:
    row = images.iloc[place[0] - 1].to_dict()
    if wording.is_tissue(row):
        # A slide's tiles are all scored on its compartment, whatever each would say alone.
        shown = cells.loc[(cells[FIELD] == list(place)).all(axis=1), list(TISSUE_SCORES)]
        return wording.answer(row | shown.mean().to_dict())
    own = frames[(frames[FIELD] == list(place)).all(axis=1)]
    record = (own.iloc[0] if len(own) else images.iloc[place[0] - 1]).to_dict()
    ratio = "" if pd.isna(record["nuclear_ratio"]) else f", ratio {record['nuclear_ratio']:+.2f}"
    return wording.brief_answer(record) + ratio


def _puncta(run: Run, cells: pd.DataFrame) -> list[dict[str, Any]]:
    """Cells with their puncta circled, from few to many, if some image has puncta."""
    if "puncta_count" not in cells:
        return []
    counted = cells[cells["counted"]]
    has_some = counted.groupby("row")["puncta_count"].transform("mean") >= wording.HAS_PUNCTA
    examples = spread_evenly(counted[has_some].sort_values("puncta_count"), 8)
    return with_thumbnails(run, examples, among=cells, with_puncta=True)[0]


def _galleries(run: Run, cells: pd.DataFrame, calls: list[str]) -> list[dict[str, Any]]:
    """For each call, the surest unflagged cells and the least sure of the others."""
    headings, tables = [], []
    for call in calls:
        for title, own in _parts(call, cells[cells["predicted"] == call]):
            headings.append({"call": call, "title": title, "count": len(own)})
            if call in (UNKNOWN, NO_SIGNAL) or run.model is None:
                tables += [evenly_spaced(own.sort_values("nuclear_ratio"), 2 * GALLERY), own[:0]]
            else:
                tables += _surest_and_least_sure(own)
    drawn = with_thumbnails(run, *tables, among=cells)
    return [
        heading | {"typical": typical, "doubtful": doubtful}
        for heading, typical, doubtful in zip(headings, drawn[::2], drawn[1::2], strict=True)
    ]


def _parts(call: str, cells: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """A call's cells under their title; unknown ones by candidate pattern, if there are several."""
    if "cluster" not in cells or cells["cluster"].nunique() < 2:
        return [(call.replace(";", " and "), cells)]
    return [(f"{call}, candidate pattern {n}", own) for n, own in cells.groupby("cluster")]


def _surest_and_least_sure(cells: pd.DataFrame) -> list[pd.DataFrame]:
    sureness = cells["confidence"].mask(cells["user_label"] != "", float("inf"))
    ranked = cells.loc[sureness.sort_values(ascending=False, kind="stable").index]
    surer = ranked[: (len(ranked) + 1) // 2]
    unflagged_first = surer.sort_values("flags", key=lambda flags: flags != "", kind="stable")
    return [
        from_many_images(each, GALLERY) for each in (unflagged_first, ranked[len(surer) :][::-1])
    ]


def _distributions(run: Run, cells: pd.DataFrame, colours: dict[str, str]) -> dict[str, str]:
    """Plots by their captions."""
    cells = cells[cells["predicted"] != NO_SIGNAL]
    plots = {
        "Nuclear ratio: 0 is equal brightness, 1 is twice as bright in the nucleus.": histogram(
            cells, "nuclear_ratio", RATIO_LABEL, colours, 0
        )
    }
    if run.model is not None:
        caption = "Confidence: the probability of the best guess, if the pattern is a known one."
        plots[caption] = histogram(cells, "confidence", "confidence", colours)
        threshold = run.model["novelty_threshold"]
        caption = "Novelty: how unlike the known patterns a cell is."
        caption += "" if threshold is None else " Right of the dotted line it is not named."
        plots[caption] = histogram(cells, "novelty", "novelty", colours, threshold)
    return plots
