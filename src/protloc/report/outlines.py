"""The report of `segment` and `measure`: what was taken for a cell."""

from collections import Counter

import pandas as pd

from protloc.report.galleries import outlined_fields
from protloc.report.histograms import histogram
from protloc.report.page import Run, write_page
from protloc.report.wording import cells_found

RATIO_LABEL = "log2 nucleus / cytoplasm"


def flag_counts(cells: pd.DataFrame) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for flags, count in cells["flags"].value_counts().items():
        counts.update(dict.fromkeys(filter(None, flags.split(";")), count))
    return dict(counts.most_common())


def write_outline_report(run: Run, images: pd.DataFrame, cells: pd.DataFrame) -> None:
    columns = {"area": "area in pixels", "nuclear_ratio": RATIO_LABEL}
    write_page(
        "outlines.html",
        run,
        images,
        found=cells_found(images, run.unit),
        fields=outlined_fields(run, cells, {}),
        plots={
            text: histogram(cells, name, text, {})
            for name, text in columns.items()
            if name in cells
        },
        flags=flag_counts(cells),
    )
