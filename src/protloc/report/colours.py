"""One colour for each call, the same in a report's outlines, bars and legends."""

from collections.abc import Iterable
from itertools import cycle

from protloc.core.locations import NO_SIGNAL, UNKNOWN

#: Okabe and Ito's palette for colour-blind readers, then further ones that show on black.
PALETTE = (
    *("#e69f00", "#56b4e9", "#cc79a7", "#009e73", "#d8cb2a", "#d55e00", "#3d8fd1"),
    *("#a98be8", "#8fce5a", "#f08f8f", "#45c4c0", "#b5895a"),
)
FIXED = {UNKNOWN: "#b9bec6", NO_SIGNAL: "#6b7280"}


def call_colours(calls: Iterable[str]) -> dict[str, str]:
    """Locations in the order given, then `unknown` and `no signal`."""
    distinct = dict.fromkeys(calls)
    named = dict(zip((call for call in distinct if call not in FIXED), cycle(PALETTE)))
    return named | {call: colour for call, colour in FIXED.items() if call in distinct}


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour.removeprefix("#")))
