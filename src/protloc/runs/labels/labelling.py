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
from protloc.runs.labels.store import FILE_NAME, Event, Kind, LabelStore, Place, active_events

MAX_NAME = 60


@dataclass
class Decisions:
    """The state after all events. A cell is identified by its index in the run."""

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
        self._cells_of_image = run.cells.groupby("fingerprint").indices
        # An image that is in the run twice is labelled and reviewed where it comes first.
        fields = pd.Series(run.field_numbers)
        self.repeated = (
            fields != fields.groupby(run.cells["fingerprint"]).transform("first")
        ).to_numpy()
        self._events: list[Event] = []
        self._index_of: dict[Place, int] = {}
        self._decisions = Decisions()
        self._lock = RLock()

    def decisions(self) -> Decisions:
        """The present state. Later events leave it as it is."""
        with self._lock:
            if new := self.store.events(self._events[-1].id if self._events else 0):
                self._find(
                    {place for event in new for place in event.places} - self._index_of.keys()
                )
                self._events += new
                self._decisions = self._replay()
            return self._decisions

    def _find(self, places: set[Place]) -> None:
        self._index_of |= dict.fromkeys(places, -1)
        table = pd.DataFrame(list(places), columns=Place._fields)
        outlines = self.run.cells[["x", "y", "area"]]
        for fingerprint, sought in table.groupby("fingerprint"):
            if (indices := self._cells_of_image.get(fingerprint)) is not None:
                indices = indices[~self.repeated[indices]]
                found = matching_cells(sought, outlines.iloc[indices])
                for place, at in zip(sought.itertuples(index=False), found, strict=True):
                    self._index_of[Place(*place)] = int(indices[at]) if at >= 0 else -1

    def _replay(self) -> Decisions:
        state = Decisions()
        for event in active_events(self._events):
            state.last = event
            indices = [self._index_of[place] for place in event.places]
            if event.kind in ("class", "label") and event.value:
                state.classes |= dict.fromkeys(event.value.split(";"))
            if event.kind == "label":
                for place, index in zip(event.places, indices, strict=True):
                    if index < 0:
                        state.elsewhere[place] = event.value
                    else:
                        state.labels.pop(index, None)
                        state.labels[index] = event.value
            elif event.kind == "prototype":
                state.picked = (set.union if event.value == "yes" else set.difference)(
                    state.picked, indices
                )
            elif event.kind == "rating":
                state.ratings[min(indices), max(indices)] = float(event.value)
        state.labels = {index: text for index, text in state.labels.items() if text}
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
        """Add a class, and give its name in the spelling that is kept."""
        with self._lock:
            (name,) = self._parse_names([name])
            if name not in self.classes():
                self._add("class", name)
            return name

    def label(self, indices: Sequence[int], names: Sequence[str]) -> None:
        """Give the cells this label set in place of any other. An empty set unlabels them."""
        with self._lock:
            labels = self._parse_names(names)
            if ARTEFACT in labels and len(labels) > 1:
                raise InputError("An artefact cannot have a location too")
            self._add("label", format_label_set(labels), indices)

    def pick(self, indices: Sequence[int], picked: bool) -> None:
        self._need_labels(indices, "Only a labelled cell can be a prototype")
        self._add("prototype", "yes" if picked else "no", indices)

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
        """A row for each labelled cell. Those that this run does not have come last."""
        state = self.decisions()
        indices = sorted(state.labels)
        own = pd.DataFrame(self._places(indices), indices, Place._fields).assign(
            **{
                name: self.run.cells[name][indices].astype("Int64")
                for name in ("row", "series", "frame", "cell")
            },
            protein=self.run.of_rows("protein")[indices],
            location=[state.labels[index] for index in indices],
            prototype=["yes" if index in state.picked else "" for index in indices],
        )
        others = pd.DataFrame(list(state.elsewhere), columns=Place._fields)
        others["location"] = list(state.elsewhere.values())
        first = ["image", "row", "series", "frame", "cell", "x", "y", "area", "protein"]
        table = pd.concat([own, others], ignore_index=True) if len(others) else own
        return table[[*first, "location", "prototype", "fingerprint"]].astype({"area": int})

    def _parse_names(self, names: Iterable[str]) -> frozenset[str]:
        for name in names:
            if not name.strip() or len(name) > MAX_NAME or ";" in name or not name.isprintable():
                raise InputError(f"A class needs a name of 1 to {MAX_NAME} characters, without `;`")
            if label_key(name) in (label_key(UNKNOWN), label_key(NO_SIGNAL)):
                raise InputError(f"`{name}` is an answer of protloc's own", "Choose another name.")
        return parse_label_sets([";".join(names)], self.classes())[0]

    def _need_labels(self, indices: Sequence[int], cause: str) -> None:
        if not self.decisions().labels.keys() >= set(indices):
            raise InputError(cause, "Sort the cells into classes first.")

    def _places(self, indices: Sequence[int]) -> list[Place]:
        cells = self.run.cells.iloc[list(indices)][["fingerprint", "x", "y", "area", "row"]]
        return [
            Place(fingerprint, x, y, area, self.run.names[row - 1])
            for fingerprint, x, y, area, row in cells.itertuples(index=False)
        ]

    def _add(self, kind: Kind, value: str, indices: Sequence[int] = ()) -> None:
        if not all(0 <= index < len(self.run.cells) for index in indices):
            raise InputError("There is no such cell")
        self.store.append(kind, value, self._places(indices))
