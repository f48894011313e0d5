"""The images of one entry of a report's table: a thumbnail, a field and some cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from protloc.core.cells import FIELD
from protloc.core.locations import NO_SIGNAL
from protloc.core.records import evenly_spaced, spread_evenly
from protloc.io.rendering import CELL_SIDE, FIELD_SIDE, data_uri, jpeg_within, render_cell
from protloc.report.galleries import draw_field, field_name, signal_white
from protloc.report.page import Run

#: A table is cut after the wells of the largest plate.
MAX_CARDS = 1536
#: The images of up to `PLATE` cards share these bytes, which keeps a plate's page under 20 MB.
IMAGE_BYTES, PLATE = 8_000_000, 384
#: The shares of a card's bytes that go to its field, its cells and its thumbnail.
FIELD_SHARE, CELLS_SHARE, THUMBNAIL_SHARE = 0.5, 0.44, 0.06
THUMBNAIL_SIDE = 96
#: Reading a field again is slow, so only in a short table does a card draw on several.
MOST_FIELDS, SHORT_TABLE = 3, 24


@dataclass
class CardImages:
    """Empty where there is no cell, or its file can no longer be read."""

    thumbnail: str = ""
    overview: str = ""
    overview_name: str = ""
    #: Records of `cells.csv`, each with a `thumbnail` and a `name`.
    cells: list[dict[str, Any]] = field(default_factory=list)


class CardPainter:
    """Draws the cards of one table. Each card reads each of its fields once."""

    def __init__(
        self,
        run: Run,
        cells: pd.DataFrame,
        n_cards: int,
        n_cells: int,
        colours: Mapping[str, str],
        of_nuclei: bool = False,
        share: float = 1,
    ) -> None:
        """`cells` are all the run's. Each painting has `n_cells`, and `share` of a card's bytes."""
        self.run, self.n_cells, self.colours, self.of_nuclei = run, n_cells, colours, of_nuclei
        self.bytes = share * IMAGE_BYTES / min(max(n_cards, 1), PLATE)
        self.n_fields = MOST_FIELDS if n_cards <= SHORT_TABLE and not run.tissue else 1
        self.cells, self.in_field = cells, cells.groupby(FIELD).indices
        self.white, self.last = signal_white(cells), cells[FIELD].groupby("row").max()

    def paint(self, cells: pd.DataFrame, is_typical: pd.Series | None = None) -> CardImages:
        """`cells` are those behind an answer, in the order in which examples are spread over them.

        The field is the one with most typical cells, and the thumbnail is the middle one of those.
        """
        card = CardImages()
        if cells.empty:
            return card
        typical = cells[is_typical] if is_typical is not None and is_typical.any() else cells
        main = typical.groupby(FIELD).size().idxmax()
        by_field = dict(list(cells.groupby(FIELD)))
        others = pd.DataFrame([place for place in by_field if place != main])
        places = [main, *map(tuple, evenly_spaced(others, self.n_fields - 1).to_numpy().tolist())]
        examples = self._examples(cells[cells.set_index(FIELD).index.isin(places)])
        for place in places:
            row, series, frame = map(int, place)
            own = [cell for cell in examples if tuple(cell[key] for key in FIELD) == place]
            if not (own or place == main) or not (seen := self.run.load_field(row, series, frame)):
                continue
            name = field_name(self.run, row, series, frame, self.last.loc[row])
            for cell in own:
                image = render_cell(*seen, cell["cell"], self._white(cell), CELL_SIDE)
                cell |= {"thumbnail": self._uri(image, CELLS_SHARE / self.n_cells), "name": name}
            if place == main:
                face = _middle(typical[typical.index.isin(by_field[main].index)])
                image = render_cell(*seen, face["cell"], self._white(face), THUMBNAIL_SIDE)
                card.thumbnail = self._uri(image, THUMBNAIL_SHARE)
                # About the side that its bytes can hold, so that outlines are drawn at that scale.
                side = int(np.clip(3 * (self.bytes * FIELD_SHARE) ** 0.5, 128, FIELD_SIDE))
                outlined = self.cells.iloc[self.in_field[main]]
                image = draw_field(*seen, outlined, self.colours, self.white, self.of_nuclei, side)
                card.overview, card.overview_name = self._uri(image, FIELD_SHARE), name
        card.cells = [cell for cell in examples if "thumbnail" in cell]
        return card

    def _examples(self, cells: pd.DataFrame) -> list[dict[str, Any]]:
        """Spread over the cells. Those that the user labelled get up to half the places."""
        labelled = cells[cells["user_label"] != ""] if "user_label" in cells else cells[:0]
        first = evenly_spaced(labelled, self.n_cells // 2)
        rest = spread_evenly(cells.drop(first.index), self.n_cells - len(first))
        return cells.loc[[*first.index, *rest.index]].to_dict("records")

    def _white(self, cell: Mapping[str, Any]) -> float:
        return self.white if cell["compartment"] == NO_SIGNAL else -np.inf

    def _uri(self, image: np.ndarray, share: float) -> str:
        return data_uri(jpeg_within(image, self.bytes * share))


def _middle(cells: pd.DataFrame) -> dict[str, Any]:
    whole = cells[cells["flags"] == ""]
    cells = whole if len(whole) else cells
    return dict(cells.iloc[len(cells) // 2])
