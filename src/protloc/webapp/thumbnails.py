"""Images of cells on demand, from small caches of fields and thumbnails."""

from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from threading import Lock

from protloc.core.errors import InputError
from protloc.runs.finished import FinishedRun
from protloc.webapp.views import View, Viewer

THUMBNAIL_SIDE, CELL_SIDE, FIELD_SIDE = 200, 560, 800
KEPT_FIELDS, KEPT_THUMBNAILS = 3, 300


class Thumbnails:
    def __init__(self, run: FinishedRun) -> None:
        self.run = run
        #: The cells of the page in view. They are cut together, so that a field is read once.
        self._expected: frozenset[int] = frozenset()
        self._thumbnails: OrderedDict[int, View] = OrderedDict()
        self._open = lru_cache(KEPT_FIELDS)(self._read)
        self._lock = Lock()
        # Several fields may be read at once, but never the same one twice.
        self._field_locks = [Lock() for _ in range(16)]

    def expect(self, indices: Iterable[int]) -> None:
        self._expected = frozenset(indices)

    def thumbnail(self, index: int) -> View:
        with self._field_lock(index):
            if (view := self._thumbnails.get(index)) is not None:
                return view
            viewer, ids = self._field_of(index)
            indices = {index} | (self._expected & ids.keys())
            views = {each: viewer.of_cell(ids[each], THUMBNAIL_SIDE) for each in indices}
            with self._lock:
                self._thumbnails.update(views)
                while len(self._thumbnails) > KEPT_THUMBNAILS:
                    self._thumbnails.popitem(last=False)
            return views[index]

    def cell(self, index: int) -> View:
        with self._field_lock(index):
            viewer, ids = self._field_of(index)
        return viewer.of_cell(ids[index], CELL_SIDE)

    def field(self, index: int) -> View:
        with self._field_lock(index):
            viewer, ids = self._field_of(index)
        return viewer.of_field(ids[index], FIELD_SIDE)

    def _field_lock(self, index: int) -> Lock:
        return self._field_locks[self.run.field_numbers[index] % len(self._field_locks)]

    def _field_of(self, index: int) -> tuple[Viewer, dict[int, int]]:
        viewer, ids = self._open(self.run.field_numbers[index])
        if index not in ids:
            raise InputError("This cell was not found again in its image", "Run protloc again.")
        return viewer, ids

    def _read(self, number: int) -> tuple[Viewer, dict[int, int]]:
        field, cells, ids = self.run.field(int((self.run.field_numbers == number).argmax()))
        return Viewer(field, cells), ids
