"""What the label store says of a run's cells, and new decisions about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from threading import RLock

import pandas as pd

from protloc.core.errors import InputError
from protloc.core.locations import (
    ARTEFACT,
    NO_SIGNAL,
    UNKNOWN,
    format_label_set,
    label_key,
    parse_label_sets,
)
from protloc.runs.finished import FinishedRun, matching_cells
from protloc.runs.labels.store import FILE_NAME, Event, Kind, LabelStore, Place, standing

MAX_NAME = 60


@dataclass
class Decisions:
    """What stands after all events. A cell is its line of the run."""

    #: In the order of their first use.
    classes: dict[str, None] = field(default_factory=dict)
    #: Label sets as `a;b`, oldest first.
    labels: dict[int, str] = field(default_factory=dict)
    picked: set[int] = field(default_factory=set)
    ratings: dict[tuple[int, int], float] = field(default_factory=dict)
    #: The labels of cells that this run does not have.
    elsewhere: dict[Place, str] = field(default_factory=dict)
    #: The event that undoing would take back.
    last: Event | None = None


class Labelling:
    """It may be used from several threads, and sees what other processes add to the store."""

    def __init__(self, run: FinishedRun) -> None:
        self.run, self.store = run, LabelStore(run.path / FILE_NAME)
        self._lines_of_picture = run.cells.groupby("fingerprint").indices
        # A picture that is in the run twice has its labels, and is reviewed, where it comes first.
        fields = pd.Series(run.field_numbers)
        self.repeated = (
            fields != fields.groupby(run.cells["fingerprint"]).transform("first")
        ).to_numpy()
        self._events: list[Event] = []
        self._line: dict[Place, int] = {}
        self._decisions = Decisions()
        self._lock = RLock()

    def decisions(self) -> Decisions:
        """The present state. Later events leave it as it is."""
        with self._lock:
            if new := self.store.events(self._events[-1].id if self._events else 0):
                self._find({place for event in new for place in event.places} - self._line.keys())
                self._events += new
                self._decisions = self._replay()
            return self._decisions

    def _find(self, places: set[Place]) -> None:
        self._line |= dict.fromkeys(places, -1)
        table = pd.DataFrame(list(places), columns=Place._fields)
        outlines = self.run.cells[["x", "y", "area"]]
        for picture, sought in table.groupby("fingerprint"):
            if (lines := self._lines_of_picture.get(picture)) is not None:
                lines = lines[~self.repeated[lines]]
                found = matching_cells(sought, outlines.iloc[lines])
                for place, at in zip(sought.itertuples(index=False), found, strict=True):
                    self._line[Place(*place)] = int(lines[at]) if at >= 0 else -1

    def _replay(self) -> Decisions:
        state = Decisions()
        for event in standing(self._events):
            state.last = event
            lines = [self._line[place] for place in event.places]
            if event.kind in ("class", "label") and event.value:
                state.classes |= dict.fromkeys(event.value.split(";"))
            if event.kind == "label":
                for place, line in zip(event.places, lines, strict=True):
                    if line < 0:
                        state.elsewhere[place] = event.value
                    else:
                        state.labels.pop(line, None)
                        state.labels[line] = event.value
            elif event.kind == "prototype":
                state.picked = (set.union if event.value == "yes" else set.difference)(
                    state.picked, lines
                )
            elif event.kind == "rating":
                state.ratings[min(lines), max(lines)] = float(event.value)
        state.labels = {line: text for line, text in state.labels.items() if text}
        state.elsewhere = {place: text for place, text in state.elsewhere.items() if text}
        state.picked &= state.labels.keys()
        state.ratings = {
            (a, b): value
            for (a, b), value in state.ratings.items()
            if a != b and a in state.labels and b in state.labels
        }
        return state

    def classes(self) -> list[str]:
        """The model's classes, then those made here, then `artefact`."""
        known = self.run.model_summary.get("classes", [])
        names = [name for (name,) in parse_label_sets([*known, *self.decisions().classes], known)]
        return [*dict.fromkeys(name for name in names if name != ARTEFACT), ARTEFACT]

    def add_class(self, name: str) -> str:
        """Give the name as it is spelled from now on."""
        with self._lock:
            (name,) = self._spelled([name])
            if name not in self.classes():
                self._add("class", name)
            return name

    def label(self, lines: Sequence[int], names: Sequence[str]) -> None:
        """Give the cells this label set in place of any other. No names take their labels away."""
        with self._lock:
            labels = self._spelled(names)
            if ARTEFACT in labels and len(labels) > 1:
                raise InputError("An artefact cannot have a location too")
            self._add("label", format_label_set(labels), lines)

    def pick(self, lines: Sequence[int], picked: bool) -> None:
        self._need_labels(lines, "Only a labelled cell can be a prototype")
        self._add("prototype", "yes" if picked else "no", lines)

    def rate(self, pair: tuple[int, int], dissimilarity: float) -> None:
        self._need_labels(pair, "Only labelled cells can be compared")
        if pair[0] == pair[1] or not 0 <= dissimilarity <= 1:
            raise InputError("A rating is of two cells, and from 0 to 1")
        self._add("rating", repr(float(dissimilarity)), pair)

    def undo(self, event: int) -> None:
        """Take back the last decision, if it is this one: another page may have added to it."""
        with self._lock:
            last = self.decisions().last
            if last is None or last.id != event:
                raise InputError("The labels have changed meanwhile, so nothing was undone")
            self._add("undo", str(event))

    def table(self) -> pd.DataFrame:
        """A line for each labelled cell. Those that this run does not have come last."""
        state = self.decisions()
        lines = sorted(state.labels)
        own = pd.DataFrame(self._places(lines), lines, Place._fields).assign(
            **{
                name: self.run.cells[name][lines].astype("Int64")
                for name in ("row", "series", "frame", "cell")
            },
            protein=self.run.of_rows("protein")[lines],
            location=[state.labels[line] for line in lines],
            prototype=["yes" if line in state.picked else "" for line in lines],
        )
        others = pd.DataFrame(list(state.elsewhere), columns=Place._fields)
        others["location"] = list(state.elsewhere.values())
        first = ["image", "row", "series", "frame", "cell", "x", "y", "area", "protein"]
        table = pd.concat([own, others], ignore_index=True) if len(others) else own
        return table[[*first, "location", "prototype", "fingerprint"]].astype({"area": int})

    def _spelled(self, names: Iterable[str]) -> frozenset[str]:
        for name in names:
            if not name.strip() or len(name) > MAX_NAME or ";" in name or not name.isprintable():
                raise InputError(f"A class needs a name of 1 to {MAX_NAME} characters, without `;`")
            if label_key(name) in (label_key(UNKNOWN), label_key(NO_SIGNAL)):
                raise InputError(f"`{name}` is an answer of protloc's own", "Choose another name.")
        return parse_label_sets([";".join(names)], self.classes())[0]

    def _need_labels(self, lines: Sequence[int], cause: str) -> None:
        if not self.decisions().labels.keys() >= set(lines):
            raise InputError(cause, "Sort the cells into classes first.")

    def _places(self, lines: Sequence[int]) -> list[Place]:
        cells = self.run.cells.iloc[list(lines)][["fingerprint", "x", "y", "area", "row"]]
        return [
            Place(picture, x, y, area, self.run.names[row - 1])
            for picture, x, y, area, row in cells.itertuples(index=False)
        ]

    def _add(self, kind: Kind, value: str, lines: Sequence[int] = ()) -> None:
        if not all(0 <= line < len(self.run.cells) for line in lines):
            raise InputError("There is no such cell")
        self.store.append(kind, value, self._places(lines))
