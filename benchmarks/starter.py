"""The starter model on real images."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

import protloc
from protloc.core.locations import LOCATIONS, NO_SIGNAL, UNKNOWN
from protloc.core.table import FeatureTable
from protloc.features.locations import Locations
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions
from protloc.learning.predictions import call_columns
from protloc.model.file import load_model
from protloc.pipeline.rows import Plan, segment_row
from protloc.runs.result import Result
from training.starter.calibration import HELD_OUT, judge
from training.starter.sources import parent_locations

#: The Murphy lab's and RandTag's names, in the Atlas's words.
SYNONYMS = {
    **dict.fromkeys(("Lysosome", "lysosome", "endosome"), "Vesicles"),
    **dict.fromkeys(("Nucleolus", "nucleolus"), "Nucleoli"),
    **dict.fromkeys(("DNA", "nuclear"), "Nucleoplasm"),
    **{"Golgi": "Golgi apparatus", "mitochondria": "Mitochondria", "cytoplasmic": "Cytosol"},
}
WITH_DNA = {"hpa-showcase": "protein=green,nucleus=blue,body=red", "other-labs": None}
ALONE = ("cho", "hela", "randtag")
#: Reporters that are in the cytosol, the nucleoplasm or both.
DIFFUSE = {"bbbc014/images": "protein=1,nucleus=2", "ktr-timelapse/ktr.tif": "nucleus=1,protein=2"}
HEADER = (
    "| Set | Fields | Top location right | Named calls right | With every name right "
    "| Fields with a right named call | Candidates hold the truth | Candidates a field |"
)


def _names(text: str) -> set[str]:
    return set(text.split(";")) - {"", UNKNOWN, NO_SIGNAL}


def outcomes(images: pd.DataFrame) -> pd.Series:
    """Summed over the rows. One with no cell or no signal has no top location, and is wrong."""
    scores = images.filter(like="score_").rename(columns=lambda name: name.removeprefix("score_"))
    tops = scores.fillna(0).idxmax(axis=1).where(scores.notna().any(axis=1), "")
    truths = images["location"].replace(SYNONYMS).map(parent_locations)
    calls = (images[name].map(_names) for name in ("predicted", "candidates"))
    return pd.DataFrame(map(judge, tops, *calls, truths)).sum()


def _line(name: str, found: pd.Series) -> str:
    n, named = found["fields"], found["named"]
    return (
        f"| {name} | {n} | {found['top_right'] / n:.2f} "
        f"| {found['named_right']} of {named} ({found['named_right'] / max(named, 1):.2f}) "
        f"| {found['all_right']} | {found['named_right'] / n:.2f} | {found['covered'] / n:.2f} "
        f"| {found['candidates'] / n:.1f} |"
    )


def _by_location(sides: list[pd.Series]) -> list[str]:
    def cells(found: pd.Series, name: str) -> str:
        has = found[f"has {name}"]
        named = f"{found[f'found {name}']} of {has}" if has else "not tested"
        return f"{named} | {found[f'invented {name}']}"

    return [
        "| Location | With DNA: named, of the fields that have it | Named in others "
        "| Protein alone: named | Named in others |",
        "|---|---|---|---|---|",
        *(f"| {name} | {' | '.join(cells(side, name) for side in sides)} |" for name in LOCATIONS),
    ]


def accuracy(data: Path) -> list[str]:
    found = {"hpa-challenge": pd.Series(json.loads(HELD_OUT.read_text()))}
    for name, channels in (WITH_DNA | dict.fromkeys(ALONE)).items():
        found[name] = outcomes(protloc.locate(data / name / "sheet.csv", channels=channels).images)
    three, alone = (sum(found[n] for n in names) for names in (["hpa-challenge", *WITH_DNA], ALONE))
    lines = [
        _line(f"`{name}`" + ", protein alone" * (name in ALONE), found[name]) for name in found
    ]
    lines.insert(3, _line("These three", three))
    return [HEADER, "|---" * 8 + "|", *lines, "", *_by_location([three, alone])]


def known_proteins(data: Path) -> list[str]:
    lines = ["| Input | Result |", "|---|---|"]
    for source, channels in DIFFUSE.items():
        calls = protloc.locate(data / source, channels=channels).cells["predicted"]
        calls = calls[calls != NO_SIGNAL]
        others = calls.map(lambda call: bool(_names(call) - {"Cytosol", "Nucleoplasm"}))
        lines.append(
            f"| `{Path(source).parent}` | Of {len(calls):,} cells with signal, "
            f"{(calls == UNKNOWN).mean():.1%} are unknown, and {others.mean():.1%} get a location "
            "other than Cytosol or Nucleoplasm |"
        )
    field = protloc.locate(data / "hpa-fields/images").images.iloc[0]
    lines.append(f"| `hpa-fields`, a membrane protein | {field['predicted']} |")
    changes = protloc.compare(
        data / "bbbc013/sheet.csv", control="untreated", channels="protein=1"
    ).changes
    moved = changes[changes["moved"] & (changes["from"] != "")]
    move = moved.loc[moved["effect"].abs().idxmax()] if len(moved) else None
    text = (
        "No move" if move is None else f"From {move['from']} to {move['to']}, q = {move['q']:.2g}"
    )
    return [*lines, f"| `compare` on `bbbc013`, protein alone | {text} |"]


def cost(data: Path) -> str:
    network, seconds, cells = Locations(), 0.0, 0
    rows = list(open_input(data / "bbbc013-plate/sheet.csv").rows())[::4]
    for each in (next(segment_row(row, Plan(ReadOptions(), None))) for row in rows):
        channels, outlines, start = each.clean.channels, each.cells, time.process_time()
        cells += len(network.measure_field(channels, outlines))
        seconds += time.process_time() - start
    return (
        f"On {len(rows)} fields of `bbbc013-plate` the network takes {1000 * seconds / cells:.2f} "
        f"ms of CPU time a cell, or {seconds / len(rows):.2f} s a field."
    )


def _taught(sheet: pd.DataFrame, run: Result, location: str, draw: int) -> dict[str, float]:
    """Shares of the other images, once ten of this location have been taught as a new class."""
    starter, rows = load_model(), run.cells["row"].to_numpy() - 1
    labels = sheet["location"].to_numpy()[rows]
    chosen = np.random.default_rng(draw).choice(np.flatnonzero(labels == location), 10, False)
    model = protloc.learn(starter, sheet.iloc[rows[chosen]].assign(location="New")).model
    values = run.features.filter(like="Cells_").to_numpy(np.float32)
    assert starter.memory is not None
    after = call_columns(
        model.classifier.predict(FeatureTable(starter.memory.features.names, values))
    )
    truth = pd.Series(labels).replace(SYNONYMS)
    cells = pd.DataFrame({"new": after["predicted"] == "New"})
    for moment, calls in (("before", run.cells["predicted"]), ("after", after["predicted"])):
        cells[moment] = [name in _names(call) for name, call in zip(truth, calls, strict=True)]
    is_kin = truth == SYNONYMS[location]
    return {
        "recall": cells["new"][labels == location].drop(chosen).mean(),
        "kin": cells["new"][is_kin & (labels != location)].mean(),
        **cells.loc[~is_kin, ["before", "after"]].mean(),
    }


def teaching(data: Path) -> list[str]:
    lines = [
        "| Taught as a new class | Its recall (range of four draws) "
        "| Other locations named right, before | After | The other kind of vesicle, taken for it |",
        "|---|---|---|---|---|",
    ]
    for name, locations in (("hela", ("lysosome", "endosome")), ("cho", ("DNA", "Golgi"))):
        sheet = pd.read_csv(data / name / "sheet.csv")
        for column in sheet.columns.intersection(["protein_image", "mask"]):
            sheet[column] = [data / name / file for file in sheet[column]]
        run = protloc.locate(sheet)
        for location in locations:
            draws = pd.DataFrame(_taught(sheet, run, location, draw) for draw in range(4))
            mean, recalls = draws.mean(), draws["recall"]
            kin = "" if pd.isna(mean["kin"]) else f"{mean['kin']:.2f}"
            lines.append(
                f"| `{name}`: {location} | {mean['recall']:.2f} ({recalls.min():.2f} to "
                f"{recalls.max():.2f}) | {mean['before']:.3f} | {mean['after']:.3f} | {kin} |"
            )
    return lines


def run(data: Path) -> str:
    parts = accuracy(data), known_proteins(data), [cost(data)], teaching(data)
    return "\n\n".join("\n".join(part) for part in parts)
