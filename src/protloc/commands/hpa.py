"""`protloc hpa`: Human Protein Atlas images, and their sample sheet."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from protloc.core.errors import InputError, SetupError
from protloc.core.files import atomic_path
from protloc.core.progress import progress
from protloc.io.atlas.client import SITE, Atlas
from protloc.io.atlas.download import (
    CREDIT,
    SHEET,
    download_rows,
    earlier_sheet,
    gene_entry,
    limit_rows,
    parse_genes,
    parse_tissues,
)
from protloc.io.atlas.entries import fluorescence_rows, gene_name, tissue_rows
from protloc.io.tables import write_csv


def hpa(
    genes: str | Sequence[str],
    out: Path | str,
    *,
    tissue: str | Sequence[str] | None = None,
    limit: int | None = None,
    site: str = SITE,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Download the genes' fluorescence images or, with `tissue`, normal and cancer sections.

    Returns the sheet, which is also `out/sheet.csv`; rows already there stay as they are.
    `attrs["missing"]` has a sentence for each gene or image that could not be had. `limit` is the
    most images of a gene in one cell line, normal tissue or cancer.
    """
    folder, names, tissues = Path(out).absolute(), parse_genes(genes), parse_tissues(tissue)
    if limit is not None and limit < 1:
        raise SetupError("--limit must be 1 or more")
    key = "ihc_image" if tissues else "protein_image"
    sheet = earlier_sheet(folder / SHEET, key, overwrite)
    with Atlas(site) as atlas:
        wanted, missing = [], []
        for name in progress(names, len(names), "Looking up genes"):
            entry = gene_entry(atlas, name, folder)
            rows = list(tissue_rows(entry, tissues) if tissues else fluorescence_rows(entry))
            wanted += limit_rows(rows, limit)
            if not rows:
                missing.append(f"The Atlas lists no such images of {gene_name(entry)}.")
        rows, failures = download_rows(atlas, wanted, folder)
    missing += failures
    if not rows:
        raise InputError(f"No image was downloaded. {missing[0]}")
    new = pd.DataFrame(rows).drop_duplicates(key)
    sheet = pd.concat([sheet, new[~new[key].isin(sheet[key])]], ignore_index=True).fillna("")
    with atomic_path(folder / "CREDIT.txt") as partial:
        partial.write_text(CREDIT + "\n", "utf-8")
    write_csv(sheet, folder / SHEET)
    sheet.attrs["missing"] = missing
    return sheet
