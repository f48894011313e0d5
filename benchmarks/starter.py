"""The starter model on real images that it was not trained on."""

from pathlib import Path

import pandas as pd

from protloc.core.locations import NO_SIGNAL, UNKNOWN
from protloc.io.inputs import open_input
from protloc.model.file import load_model
from protloc.model.model import Model
from protloc.pipeline.planning import plan_for
from protloc.pipeline.settings import Settings
from protloc.runs.masks import MaskStore
from protloc.runs.screening import Screen, screen

PARENTS = {"Nucleoli fibrillar center": "Nucleoli"}
SHOWCASE_CHANNELS = ("protein=green,nucleus=blue,body=red", "protein=green,nucleus=blue")
#: Input, channels, and where its protein is known to be.
OTHERS = (
    ("hpa-fields/images", None, "plasma membrane"),
    ("bbbc013/sheet.csv", "protein=1,nucleus=2", "cytosol or nucleoplasm"),
    ("bbbc014/images", "protein=1,nucleus=2", "cytosol or nucleoplasm"),
    ("ktr-timelapse/ktr.tif", "nucleus=1,protein=2", "cytosol or nucleoplasm"),
)


def call(model: Model, source: Path, channels: str | None) -> Screen:
    settings = Settings.of({"channels": channels, "jobs": 1})
    sheet = open_input(source, settings.read)
    plan = plan_for(model, sheet, settings)
    return screen(sheet, plan, settings, MaskStore(None), model.classifier)


def showcase_line(model: Model, images: pd.DataFrame, channels: str) -> str:
    truth, predicted = images["location"].replace(PARENTS), images["predicted"]
    named, right = ~predicted.isin([UNKNOWN, NO_SIGNAL]), predicted == truth
    own = images["location"].isin(model.classifier.named_classes)
    wrong = (images["location"] + " as " + predicted)[named & ~right]
    return (
        f"| `{channels}` | {right.sum()} of {named.sum()} | {right[own].sum()} of {own.sum()} "
        f"| {(~named).sum()} of {len(images)} | {'; '.join(wrong) or 'none'} |"
    )


def counted(calls: pd.Series) -> str:
    return ", ".join(f"{name} {count}" for name, count in calls.value_counts().items())


def run(data: Path) -> str:
    model = load_model()
    lines = [
        "| `hpa-showcase`, channels | Right, of the images that it names | Right, of the images "
        "of its own classes | Unknown or no signal | Wrong calls |",
        "|---|---|---|---|---|",
    ]
    for channels in SHOWCASE_CHANNELS:
        images = call(model, data / "hpa-showcase/sheet.csv", channels).images
        lines.append(showcase_line(model, images, channels))
    lines += ["", "| Input | Truth | Image calls | Cell calls |", "|---|---|---|---|"]
    for source, roles, truth in OTHERS:
        found = call(model, data / source, roles)
        calls = (counted(table["predicted"]) for table in (found.images, found.cells))
        lines.append(f"| `{Path(source).parent}` | {truth} | {' | '.join(calls)} |")
    method = (
        "The built-in model with default settings. Nucleoli counts as right for their fibrillar "
        "centre. None of these images was trained on, and the thresholds come from simulated "
        "fields, but all were consulted during development, the showcase included, so the figures "
        "are not those of a blind test. The model's own account, with its figures on simulated "
        "fields:"
    )
    return "\n".join([*lines, "", method, "", *(f"> {each}" for each in model.about)])
