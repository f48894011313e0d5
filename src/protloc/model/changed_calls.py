"""Which calls teaching changed. A new class can take over a known one, and still test well."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from protloc.core.locations import UNKNOWN
from protloc.core.table import FeatureTable
from protloc.core.text import count_of
from protloc.learning.predictions import call_columns
from protloc.model.model import Model

MAX_LISTED = 6
#: A class that loses fewer cells than this was not taken over, however few it had.
LEAST_LOST = 3


@dataclass(frozen=True)
class ChangedCalls:
    #: The number of cells for each earlier and later call.
    counts: Counter[tuple[str, str]]

    @staticmethod
    def between(before: Iterable[str], after: Iterable[str]) -> "ChangedCalls":
        """A cell that lacks either call is left out."""
        return ChangedCalls(Counter(filter(all, zip(before, after, strict=True))))

    @staticmethod
    def of_models(old: Model, new: Model, tables: Iterable[FeatureTable]) -> "ChangedCalls":
        counts: Counter[tuple[str, str]] = Counter()
        for table in tables:
            calls = (call_columns(m.classifier.predict(table))["predicted"] for m in (old, new))
            counts += ChangedCalls.between(*calls).counts
        return ChangedCalls(counts)

    def _changes(self) -> list[tuple[str, str, int]]:
        return [(old, new, n) for (old, new), n in self.counts.most_common() if old != new]

    def sentences(self) -> list[str]:
        changes = self._changes()
        sentences = [
            f"{count_of(n, 'cell')} that {'was' if n == 1 else 'were'} {_format_call(old)} "
            f"{'is' if n == 1 else 'are'} now {_format_call(new)}."
            for old, new, n in changes[:MAX_LISTED]
        ]
        if rest := sum(n for *_, n in changes[MAX_LISTED:]):
            sentences.append(f"{count_of(rest, 'other call')} changed.")
        return sentences or (["No call changed."] if self.counts else [])

    def warnings(self) -> list[str]:
        """One for each known class that lost most of its cells."""
        warnings, changes = [], self._changes()
        for name in dict.fromkeys(old for old, _, _ in changes if old != UNKNOWN):
            new_calls = {new: n for old, new, n in changes if old == name}
            lost, kept, commonest = (
                sum(new_calls.values()),
                self.counts[name, name],
                next(iter(new_calls)),
            )
            if lost > kept and lost >= LEAST_LOST:
                advice = " If the two are one pattern, give it one name." * (commonest != UNKNOWN)
                warnings.append(
                    f"{_format_call(name)} lost {lost:,} of its {lost + kept:,} cells, "
                    f"{new_calls[commonest]:,} of them to {_format_call(commonest)}. "
                    "If the earlier calls were right, label some of "
                    f"those cells as {_format_call(name)}.{advice}"
                )
        return warnings


def _format_call(call: str) -> str:
    return call.replace(";", " + ")
