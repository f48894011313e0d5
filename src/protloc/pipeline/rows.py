"""The work that every command does on a row: read it, find its cells and measure them."""

import errno
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

import numpy as np

from protloc.core.cells import Unit
from protloc.core.errors import NO_MEMORY, InputError
from protloc.core.field import Background, Field, fingerprint
from protloc.core.records import NO_RECORDS, Records, with_columns
from protloc.core.table import FeatureTable
from protloc.features.surroundings import surroundings
from protloc.io.fields import read_fields
from protloc.io.mask_files import MaskKind, MaskPage, PackedPage, encode_masks
from protloc.io.options import ReadOptions
from protloc.io.sheets.sheet import Row, Sheet
from protloc.measurement.tracks import Detections, detect, track_cells
from protloc.model.imaging import Imaging
from protloc.model.parts import feature_set
from protloc.pipeline.cache import prune_cache
from protloc.pipeline.executor import map_rows
from protloc.pipeline.features import field_features
from protloc.pipeline.segmented import Segmented
from protloc.pipeline.settings import Settings
from protloc.pipeline.where import Where

OK, NO_CELLS, NONE_KEPT, FAILED = "ok", "no cells", "no cells kept", "failed"
TRACK = "track"
SHIFTED = (
    "In some fields the protein channel lies beside the nuclear stain. "
    "It was moved onto it before measuring."
)


@dataclass(frozen=True)
class Plan:
    """What is to be done with each row. Features need `imaging`."""

    read: ReadOptions
    unit: Unit | None
    features: Sequence[str] = ()
    imaging: Imaging | None = None
    copies: Sequence[str] = ()
    with_surroundings: bool = False
    with_masks: bool = False
    #: What the plates' other fields show of the background, for a field that has no bare glass.
    backgrounds: Mapping[Hashable, Background] = field(default_factory=dict)
    where: Where | None = None

    def segmented(self, view: Field, row: Row) -> Segmented:
        if view.background is None:
            keys = background_keys(view, row)
            lent = next((self.backgrounds[key] for key in keys if key in self.backgrounds), None)
            view = replace(view, background=lent)
        return Segmented(view, self.unit, self.imaging is None or self.imaging.calibrated)


def background_keys(view: Field, row: Row) -> tuple[Hashable, Hashable]:
    """What fields must share to share a background: with its unevenness, and as one level."""
    settings = row.batch, view.stored_as, view.pixel_size_um, view.z_stack is None
    return (settings, view.shape), settings


@dataclass(frozen=True)
class Measured:
    """One row's outcome. `cells` has a record for each cell of each of its fields."""

    row: int
    #: `ok`, `no cells`, `no cells kept`, or `failed: ` and why.
    status: str
    cells: Records = field(default_factory=NO_RECORDS.copy)
    features: FeatureTable | None = None
    #: The features again, for each of the plan's `copies`.
    copies: tuple[FeatureTable, ...] = ()
    surroundings: np.ndarray | None = None
    #: The content of its label images.
    masks: dict[MaskKind, bytes] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: Its cells before `where` dropped any.
    n_found: int = 0

    def take(self, indices: np.ndarray) -> "Measured":
        return replace(
            self,
            cells=self.cells[indices],
            features=None if self.features is None else self.features.take(indices),
            copies=tuple(table.take(indices) for table in self.copies),
        )


def measure_rows(sheet: Sheet, plan: Plan, settings: Settings) -> Iterator[Measured]:
    """Each row's outcome, in order and as it comes."""
    prune_cache()
    work = partial(measure_row, plan=plan)
    return map_rows(work, sheet.rows(), len(sheet.table), settings, if_fatal=_crashed)


def measure_row(row: Row, plan: Plan) -> Measured:
    """Whatever goes wrong with a row fails that row alone."""
    try:
        return _measure(row, plan)
    except InputError as error:
        return Measured(row.number, f"{FAILED}: {error}")
    except MemoryError:
        return _failed(row, NO_MEMORY)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return _failed(row, f"{type(error).__name__}: {error}")


def _crashed(row: Row) -> Measured:
    return _failed(row, "Its worker died repeatedly. The file may be damaged, or memory too small.")


def _failed(row: Row, cause: str) -> Measured:
    files = ", ".join(path.name for path in row.files.values())
    return Measured(row.number, f"{FAILED}: {files}: {cause}")


def segment_row(row: Row, plan: Plan) -> Iterator[Segmented]:
    """The row's fields, each checked against the plan."""
    for each in read_fields(row, plan.read):
        if plan.imaging:
            plan.imaging.check(each)
        if plan.read.frame_interval:
            each = replace(each, seconds=each.frame * plan.read.frame_interval)
        yield plan.segmented(each, row)


def _measure(row: Row, plan: Plan) -> Measured:
    parts: list[Measured] = []
    found: list[MaskPage | PackedPage] = []
    for _, series in groupby(segment_row(row, plan), lambda each: each.field.series):
        measured, pages = _measure_series(row.number, series, plan)
        parts += measured
        found += [page.pack() for page in pages] if found else pages
    if any(has_tracks := [TRACK in (part.cells.dtype.names or ()) for part in parts]):
        # Beside a film in the same file, a still's cells are tracks of one frame.
        parts = [
            part if has else _with_cells(part, {TRACK: part.cells["cell"]})
            for part, has in zip(parts, has_tracks, strict=True)
        ]
    n_found = sum(part.n_found for part in parts)
    cells = np.concatenate([part.cells for part in parts])
    tables = [part.features for part in parts if part.features is not None]
    return replace(
        parts[0],
        status=OK if len(cells) else NONE_KEPT if n_found else NO_CELLS,
        n_found=n_found,
        cells=cells,
        features=FeatureTable.stack(tables) if tables else None,
        copies=tuple(map(FeatureTable.stack, zip(*(part.copies for part in parts), strict=True))),
        masks=encode_masks(found) if found else {},
    )


def _measure_series(
    row: int, fields: Iterable[Segmented], plan: Plan
) -> tuple[list[Measured], list[MaskPage | PackedPage]]:
    """The frames of a film, or a still: tracked, and with only the cells that `where` keeps."""
    parts: list[Measured] = []
    pages: list[MaskPage | PackedPage] = []
    seen: list[Detections] = []
    # A still needs no tracking, so a frame is looked at only once it is known to be a film's.
    first: Callable[[], Detections] | None = None
    for each in fields:
        parts.append(_measure_field(row, each, plan))
        if plan.with_masks:
            page = MaskPage.of(each.field, each.cells)
            pages.append(page.pack() if pages else page)
        look = partial(detect, each.cells, each.field.channels.get("nucleus"))
        if len(parts) == 1:
            first = look
        elif each.cells.unit == "cell":
            seen += [first(), look()] if first else [look()]
            first = None
    has_own_ids = each.field.mask is not None or each.field.nucleus_mask is not None
    if len(parts) == 1 and plan.where is None:
        return parts, pages
    tracks = list(track_cells(seen)) if seen else [part.cells["cell"] for part in parts]
    kept = [np.ones(len(track), bool) for track in tracks]
    if plan.where:
        kept = plan.where.holds_for_tracks([part.cells for part in parts], tracks)
    for n, (part, track, keep) in enumerate(zip(parts, tracks, kept, strict=True)):
        ids = part.cells["cell"] if has_own_ids else track
        if pages:
            pages[n] = pages[n].renumber(part.cells["cell"], ids * keep)
        columns = {"cell": ids} | ({TRACK: track} if len(parts) > 1 else {})
        order = np.argsort(ids)
        parts[n] = _with_cells(part, columns).take(order[keep[order]])
    return parts, pages


def _with_cells(part: Measured, columns: Mapping[str, np.ndarray]) -> Measured:
    return replace(part, cells=with_columns(part.cells, columns))


def _measure_field(row: int, segmented: Segmented, plan: Plan) -> Measured:
    view = segmented.field
    origin = {
        "row": row,
        "series": view.series + 1,
        "frame": view.frame + 1,
        "seconds": np.nan if view.seconds is None else view.seconds,
        "fingerprint": fingerprint(view),
    }
    if view.tile:
        x, y = view.tile.on_slide(segmented.measurements["x"], segmented.measurements["y"])
        origin |= {"slide_x": x, "slide_y": y}
    tables = []
    if plan.imaging and plan.features:
        copies = None, *enumerate(plan.copies)
        tables = [field_features(segmented, plan.features, plan.imaging, copy) for copy in copies]
    return Measured(
        row,
        OK,
        with_columns(segmented.measurements, origin),
        n_found=len(segmented.measurements),
        features=tables[0] if tables else None,
        copies=tuple(tables[1:]),
        surroundings=surroundings(view, segmented.cells, plan.imaging.roles)
        if plan.with_surroundings and plan.imaging
        else None,
        notes=(
            *view.notes,
            *[SHIFTED] * any(segmented.cells.shift),
            *(note for name in plan.features for note in feature_set(name).notes(segmented.cells)),
        ),
    )
