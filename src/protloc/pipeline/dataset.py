"""A whole sheet's measurements in memory, as training and evaluation need them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from protloc.core.errors import InputError, SetupError
from protloc.core.locations import NO_SIGNAL, UNKNOWN, LabelSet, label_key, parse_label_sets
from protloc.core.table import FeatureTable
from protloc.io.sheets.sheet import Sheet
from protloc.learning.base import Context
from protloc.learning.examples import Examples, classes_in, label_matrix, most_trusted
from protloc.model.imaging import Imaging
from protloc.model.recipe import Recipe
from protloc.pipeline.backgrounds import with_backgrounds
from protloc.pipeline.calls import counted_cells
from protloc.pipeline.planning import survey
from protloc.pipeline.rows import Measured, Plan, measure_rows
from protloc.pipeline.settings import Settings
from protloc.stats.splits import link_groups


def sheet_labels(sheet: Sheet, known: tuple[str, ...] = ()) -> list[LabelSet]:
    """Each row's known locations. `unknown` and `no signal` are results, never classes."""
    answers = {label_key(UNKNOWN), label_key(NO_SIGNAL)}
    parsed = parse_label_sets(sheet.texts("location"), known)
    labels = [frozenset(name for name in each if label_key(name) not in answers) for each in parsed]
    if not any(labels):
        raise SetupError(
            "No row says where its protein is",
            "Fill in a `location` column, or sort the images into one folder for each location.",
            sheet.source,
        )
    return labels


def sheet_tiers(sheet: Sheet) -> np.ndarray:
    """Each row's tier; trusted where the sheet does not say."""
    tiers = np.nan_to_num(sheet.numbers("tier"), nan=1)
    for row in np.flatnonzero((tiers < 1) | (tiers % 1 != 0)):
        raise InputError(f"The `tier` of row {row + 1} is not 1, 2, 3...", file=sheet.source)
    return tiers.astype(int)


@dataclass(frozen=True)
class Dataset:
    sheet: Sheet
    plan: Plan
    imaging: Imaging
    #: One of each for every row of the sheet.
    rows: list[Measured]
    labels: list[LabelSet]
    tiers: np.ndarray

    @staticmethod
    def measure(
        sheet: Sheet,
        recipe: Recipe,
        settings: Settings,
        imaging: Imaging | None = None,
        known: tuple[str, ...] = (),
        with_surroundings: bool = False,
        with_masks: bool = False,
    ) -> "Dataset":
        """`imaging` and the `known` classes are a model's, if the cells are to join it."""
        labels, tiers = sheet_labels(sheet, known), sheet_tiers(sheet)
        imaging = imaging or survey(sheet, settings, recipe.features)
        plan = Plan(
            settings.read,
            imaging.unit or settings.unit,
            recipe.for_imaging(imaging).features,
            imaging,
            recipe.copies,
            with_surroundings,
            with_masks,
        )
        plan = with_backgrounds(plan, sheet, settings)
        return Dataset(
            sheet, plan, imaging, list(measure_rows(sheet, plan, settings)), labels, tiers
        )

    def groups(self, **columns: pd.Series) -> np.ndarray:
        """A number for each row, shared by duplicates and by rows equal in any of `columns`."""
        images = (
            (row.row - 1, image)
            for row in self.rows
            if len(row.cells)
            for image in np.unique(row.cells["fingerprint"]).tolist()
        )
        named = (
            (index, (name, label_key(text)))
            for name, column in columns.items()
            for index, text in enumerate(column)
            if text.strip()
        )
        return link_groups(len(self.rows), [*images, *named])

    @cached_property
    def strict_groups(self) -> np.ndarray:
        """Whole proteins and groups, except proteins that a class could not be learned without."""
        proteins = self.sheet.texts("protein")
        spared = {
            name for each in self.proteins_by_class.values() if len(each) == 1 for name in each
        }
        proteins = proteins.mask(proteins.map(label_key).isin(spared), "")
        return self.groups(protein=proteins, group=self.sheet.texts("group"))

    @cached_property
    def proteins_by_class(self) -> dict[str, set[str]]:
        """The proteins that show each class. A row that names none stands for its own."""
        found: dict[str, set[str]] = {}
        proteins = self.sheet.texts("protein")
        for row, labels, protein in zip(self.rows, self.labels, proteins, strict=True):
            for name in labels if len(row.cells) else ():
                found.setdefault(name, set()).add(label_key(protein) or f"row {row.row}")
        return found

    def trusted(self) -> np.ndarray:
        """Which rows may be scored: those with a label, in its most trusted tier."""
        return most_trusted(label_matrix(self.labels, classes_in(self.labels)), self.tiers)

    def lost_classes_warning(self, examples: Examples) -> list[str]:
        lost = ", ".join(name for name in classes_in(self.labels) if name not in examples.classes())
        return [f"No cell with signal was found for {lost}, so none was learned."] if lost else []

    def examples(self) -> tuple[Examples, np.ndarray]:
        """The cells that count in each row, with their altered copies; and each sample's row."""
        tables, rows, images, positions, copies = [], [], [], [], []
        for row in self.rows:
            if row.features is None or not len(row.cells):
                continue
            counted = counted_cells(row.cells)
            where = np.column_stack([row.cells["x"], row.cells["y"]])[counted]
            for copy, table in enumerate([row.features, *row.copies]):
                tables.append(table.take(counted))
                images.append(row.cells["fingerprint"][counted])
                positions.append(where)
                rows += [row.row - 1] * len(where)
                copies += [copy > 0] * len(where)
        if not rows:
            statuses = sorted({row.status for row in self.rows})
            raise InputError(
                f"No cell with signal was found (rows are: {'; '.join(statuses[:3])})",
                "Check the channels, and the outlines that `protloc segment` draws.",
                self.sheet.source,
            )
        features = FeatureTable.stack(tables)
        context = Context(
            self.strict_groups[rows], features.names, self.tiers[rows], np.array(copies)
        )
        labels = [self.labels[row] for row in rows]
        examples = Examples(
            features, labels, np.concatenate(images), np.concatenate(positions), context
        )
        return examples, np.array(rows)
