"""The label store: all that was decided in the review page, as events that are only ever added."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from protloc.core.errors import InputError

FILE_NAME = "labels.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"PLOC")

SCHEMA = (
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        kind TEXT NOT NULL CHECK (kind IN ('class', 'label', 'prototype', 'rating', 'undo')),
        value TEXT NOT NULL)""",
    """CREATE TABLE places (
        event INTEGER NOT NULL REFERENCES events,
        fingerprint TEXT NOT NULL,
        x REAL NOT NULL,
        y REAL NOT NULL,
        area REAL NOT NULL,
        image TEXT NOT NULL)""",
    "CREATE INDEX places_by_event ON places (event)",
    *(
        f"""CREATE TRIGGER no_{change.lower()}_of_{table} BEFORE {change} ON {table}
        BEGIN SELECT RAISE(ABORT, 'the label store is append-only'); END"""
        for table in ("events", "places")
        for change in ("UPDATE", "DELETE")
    ),
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

Kind = Literal["class", "label", "prototype", "rating", "undo"]


class Place(NamedTuple):
    """A cell's identity, which does not depend on a run's row and cell numbers."""

    #: The content hash of its field, and its centre and area there in pixels.
    fingerprint: str
    x: float
    y: float
    area: float
    #: The image's name at the time. It is for people: nothing is matched by it.
    image: str


@dataclass(frozen=True)
class Event:
    id: int
    time: str
    kind: Kind
    #: A class name; an `a;b` label set; `yes` or `no`; a dissimilarity; or the id that is undone.
    value: str
    places: tuple[Place, ...]


class LabelStore:
    """Any number of threads and processes may use one store. The first event makes the file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, kind: Kind, value: str, places: Sequence[Place] = ()) -> None:
        """Add one event. When this returns, it is on the disk."""
        time = datetime.now(UTC).isoformat(timespec="seconds")
        with self._transaction("IMMEDIATE") as database:
            if self._is_blank(database):
                for statement in SCHEMA:
                    database.execute(statement)
            event = database.execute(
                "INSERT INTO events (time, kind, value) VALUES (?, ?, ?)", (time, kind, value)
            ).lastrowid
            database.executemany(
                "INSERT INTO places VALUES (?, ?, ?, ?, ?, ?)", [(event, *p) for p in places]
            )

    def events(self, after: int = 0) -> list[Event]:
        """The events that follow the one with this id, oldest first."""
        if not self.path.exists():
            return []
        with self._transaction("DEFERRED") as database:
            if self._is_blank(database):
                return []
            places = defaultdict(list)
            for event, *place in database.execute(
                "SELECT * FROM places WHERE event > ? ORDER BY event, rowid", (after,)
            ):
                places[event].append(Place(*place))
            events = database.execute("SELECT * FROM events WHERE id > ? ORDER BY id", (after,))
            return [
                Event(number, time, kind, value, tuple(places[number]))
                for number, time, kind, value in events
            ]

    @contextmanager
    def _transaction(self, lock: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                # EXTRA also syncs the journal's removal, which is what commits.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute(f"BEGIN {lock}")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise InputError(
                f"The label store cannot be used ({error})",
                "Check that the folder can be written to and the disk is not full. "
                "If the file is damaged, put back a copy, or move it away to start anew.",
                self.path,
            ) from None

    def _is_blank(self, database: sqlite3.Connection) -> bool:
        """Raises unless it is blank or a store that this protloc understands."""
        if database.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
            return True
        if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise InputError("This is not a protloc label store", "Move it away.", self.path)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"These labels were written by a newer protloc (format {version}, "
                f"and this one reads up to {FORMAT_VERSION})",
                "Upgrade protloc.",
                self.path,
            )
        return False


def active_events(events: Sequence[Event]) -> list[Event]:
    """The decisions that have not been undone."""
    undone = {int(event.value) for event in events if event.kind == "undo"}
    return [event for event in events if event.kind != "undo" and event.id not in undone]
