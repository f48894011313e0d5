"""Learning a new class from ten cells, the time of `learn`, and the review page on a large run."""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import protloc
from benchmarks.large_run import write_large_run
from protloc.evaluation.validation import call_rows
from protloc.io.inputs import open_input
from protloc.io.sheets.sheet import Sheet
from protloc.io.tables import write_csv
from protloc.learning.classifier import Classifier
from protloc.model.file import load_model, write_model
from protloc.model.model import Model
from protloc.model.recipe import load_recipe
from protloc.model.training import Trainer
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings
from protloc.pipeline.training_set import sheet_training_set
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.labelling import Labelling
from protloc.webapp.review import serving
from protloc.webapp.session import Session

NEW, CELLS, DRAWS = "Nucleoli", 10, 4
#: True once the thumbnails that are in the window have arrived.
IN_VIEW_LOADED = """() => {
    const images = [...document.querySelectorAll('.tile img')];
    return images.length > 0 && images.every(
        image => image.getBoundingClientRect().top > innerHeight || image.naturalWidth > 0);
}"""


def _right(dataset: Dataset, rows: np.ndarray, classifier: Classifier) -> pd.DataFrame:
    """Whether each row's two calls are right. A row with no cell is wrong."""
    calls = call_rows(dataset, rows, classifier)
    table = pd.DataFrame([calls[row].image if row in calls else {} for row in rows])
    truth = dataset.sheet.table["location"].to_numpy()[rows]
    return table[["best_guess", "predicted"]].eq(truth, axis=0).assign(new=truth == NEW)


def new_class(dataset: Dataset) -> tuple[str, Model]:
    """The table, and a model that lacks the class."""
    training_set, rows = sheet_training_set(dataset, with_portraits=False)
    folds, rng = dataset.sheet.numbers("fold"), np.random.default_rng(0)
    is_new = np.array([NEW in labels for labels in training_set.examples.labels])
    before, after = [], []
    for fold in np.unique(folds):
        tested, trains = np.flatnonzero(folds == fold), folds[rows] != fold
        old = Trainer(load_recipe(), dataset.imaging, "density").teach(
            training_set.take(trains & ~is_new)
        )
        before.append(_right(dataset, tested, old.classifier))
        for draw in range(DRAWS):
            # Like reviewed cells, they come without copies.
            offered = np.flatnonzero(trains & is_new & ~training_set.examples.context.copies)
            taught = training_set.take(rng.choice(offered, CELLS, replace=False))
            new = Trainer.of(old).teach(taught)
            after.append(_right(dataset, tested, new.classifier).assign(draw=draw))
    was = pd.concat(before).groupby("new").mean()
    now = pd.concat(after).groupby(["new", "draw"]).mean()
    lines = [
        "| Call | Recall of the new class (range of draws) | Old classes before | After | Cost |",
        "|---|---|---|---|---|",
    ]
    for call in ("best_guess", "predicted"):
        recall, first, then = now[call][True], was[call][False], now[call][False].mean()
        lines.append(
            f"| `{call}` | {recall.mean():.3f} ({recall.min():.2f} to {recall.max():.2f}) "
            f"| {first:.3f} | {then:.3f} | {100 * (first - then):.1f} points |"
        )
    method = (
        f"`hpa-cells`, default recipe. For each of the sheet's folds, a model is trained on the "
        f"others without {NEW}, taught {CELLS} random {NEW} cells of those folds, and tested on "
        f"the fold; {DRAWS} draws. In `predicted`, `unknown` counts as wrong."
    )
    return "\n".join([*lines, "", method]), old


def learn_time(sheet: Sheet, old: Model, folder: Path) -> str:
    table = sheet.table[sheet.table["location"] == NEW].head(CELLS)
    files = {
        name: str(sheet.folder) + "/" + table[name] for name in table if name.endswith("_image")
    }
    write_csv(table.assign(**files), folder / "new.csv")
    write_model(old, folder / "old.model")
    lines = [
        "| `protloc learn` from | Examples in the model, copies included | Wall time | CPU time |",
        "|---|---|---|---|",
    ]
    for name, path in (("a model without the class", folder / "old.model"), ("`starter`", None)):
        out = protloc.locate(folder / "new.csv", folder / "ten", model=path, overwrite=True).path
        labelling = Labelling(FinishedRun(out))
        labelling.label(labelling.run.cells.groupby("row").head(1).index.tolist(), [NEW])
        command = [sys.executable, "-m", "protloc", "learn", path or "starter", out]
        wall, cpu = time.perf_counter(), _children_cpu()
        subprocess.run(
            [*command, "-o", folder / "new.model", "--overwrite"], check=True, capture_output=True
        )
        wall, cpu = time.perf_counter() - wall, _children_cpu() - cpu
        lines.append(
            f"| {name} | {len(load_model(path).memory or ()):,} | {wall:.1f} s | {cpu:.1f} s |"
        )
    method = (
        f"The whole command, imports included, on a reviewed folder with {CELLS} labelled cells."
    )
    return "\n".join([*lines, "", method])


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def page_latency(folder: Path) -> str:
    from playwright.sync_api import expect, sync_playwright

    out, lines = write_large_run(folder), []
    expect.set_options(timeout=600_000)

    def timed(name: str, step: Callable[[], object], repeats: int = 5) -> None:
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            step()
            seconds.append(time.perf_counter() - start)
        lines.append(f"| {name} | {np.median(seconds):.2f} s |")

    def in_page(action: Callable[[], object], images: bool = True) -> None:
        with page.expect_response(lambda response: "/gallery?" in response.url) as answer:
            action()
        answer.value.finished()
        page.evaluate("() => new Promise(requestAnimationFrame)")
        if images:
            page.wait_for_function(IN_VIEW_LOADED)

    def retrain() -> None:
        page.click("#open-retraining")
        page.click("#retrain")
        page.wait_for_selector(".score", timeout=600_000)

    desks: list[Session] = []
    timed(
        "Reading the run, once the program has started",
        lambda: desks.append(Session(FinishedRun(out))),
        1,
    )
    with serving(desks[0]) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        timed(
            "Opening the page, with the images in view",
            lambda: in_page(lambda: page.goto(address)),
            1,
        )
        timed(
            "The next page, with the images in view",
            lambda: in_page(lambda: page.keyboard.press("PageDown")),
        )
        timed(
            "Labelling 60 cells, until they are saved and replaced",
            lambda: in_page(lambda: page.keyboard.type("a1"), False),
        )
        timed("Retraining, with its test and new calls for all cells", retrain, 1)
    run = desks[0].run
    method = (
        f"A simulated run of {len(run.cells):,} cells in {len(run.names):,} fields, in headless "
        "Chromium on the same machine. Each page of the shuffled gallery reads 15 new fields. "
        "Repeated steps give the median of five."
    )
    return "\n".join(["| In the review page | Wall time |", "|---|---|", *lines, "", method])


def run(data: Path) -> str:
    settings = Settings.of({})
    sheet = open_input(data / "hpa-cells" / "sheet.csv", settings.read)
    accuracy, old = new_class(Dataset.measure(sheet, load_recipe(), settings))
    with TemporaryDirectory() as folder:
        return "\n\n".join(
            [accuracy, learn_time(sheet, old, Path(folder)), page_latency(Path(folder))]
        )
