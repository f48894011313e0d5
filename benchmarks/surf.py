"""Table 4 of Coelho et al. (2013): global features, local features, and both."""

from dataclasses import replace
from pathlib import Path

from protloc.core.table import FeatureTable
from protloc.evaluation.folds import main_split
from protloc.evaluation.validation import Validation, cross_validate
from protloc.features.surf import LENGTH
from protloc.io.inputs import open_input
from protloc.model.recipe import load_recipe
from protloc.pipeline.dataset import Dataset
from protloc.pipeline.settings import Settings
from protloc.stats.metrics import bayesian_significance, paired_difference

SETS = ("cho", "randtag", "hpa-cells")
RECIPE = load_recipe("surf-ref")


def validate(dataset: Dataset, baseline: bool, channels: int) -> Validation:
    """Cross-validate with or without the baseline, and with the first channels' descriptors.

    `surf` is the first 64 numbers of `surf-ref`, so one measuring serves every column.
    """

    def narrowed(table: FeatureTable) -> FeatureTable:
        local = [each[:, : LENGTH * channels] for each in table.arrays["surf-ref"]]
        width = len(table.names) if baseline else 0
        arrays = {"surf-ref": local} if channels else {}
        return FeatureTable(table.names[:width], table.values[:, :width], arrays)

    rows = [replace(r, features=narrowed(r.features)) if r.features else r for r in dataset.rows]
    return cross_validate(replace(dataset, rows=rows), RECIPE, main_split(dataset, 0))


def significance(first: Validation, second: Validation) -> str:
    right = first.correct(), second.correct()
    return f"{bayesian_significance(right[0].sum(), right[1].sum(), len(right[0])):.2g}"


def accuracy(validation: Validation) -> str:
    return f"{validation.correct().mean():.3f}"


def gain(before: Validation, after: Validation) -> str:
    groups = before.split.groups[before.scored_rows()]
    right = before.correct().to_numpy(), after.correct().to_numpy()
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*paired_difference(*right, groups))


def run(data: Path) -> str:
    settings = Settings.of({})
    table = [
        "| Set | Images | Baseline | SURF | SURF-ref | Local + baseline | Significance |",
        "|---|---|---|---|---|---|---|",
    ]
    references = [
        "| Set | Descriptors of | Accuracy | Gain over SURF (95% interval) | Significance |",
        "|---|---|---|---|---|",
    ]
    for name in SETS:
        sheet = open_input(data / name / "sheet.csv", settings.read)
        dataset = Dataset.measure(sheet, RECIPE, settings)
        roles = dataset.imaging.roles
        baseline, union = validate(dataset, True, 0), validate(dataset, True, len(roles))
        surf, *with_references = (validate(dataset, False, n + 1) for n in range(len(roles)))
        cells = (
            *(name, len(union.scored_rows()), accuracy(baseline), accuracy(surf)),
            accuracy(with_references[-1]) if with_references else "",
            *(accuracy(union), significance(baseline, union)),
        )
        table.append(f"| {' | '.join(map(str, cells))} |")
        references += [
            f"| {name} | {', '.join(roles[:n])} | {accuracy(each)} | {gain(surf, each)} "
            f"| {significance(surf, each)} |"
            for n, each in enumerate(with_references, 2)
        ]
    return "\n".join(
        [
            *table,
            "",
            "Accuracy on the sheets' folds; `randtag` holds out whole clones. Local + baseline is "
            "the `surf-ref` recipe, and the significance sets it against the baseline. Only "
            "`hpa-cells` has reference channels. On `cho` the paper has 0.966, 0.969 and 0.985.",
            "",
            *references,
            "",
            "Local features alone, as the reference channels are added one by one.",
        ]
    )
