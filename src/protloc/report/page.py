"""What every report is made from."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from protloc.core.cells import Cells, Unit
from protloc.core.field import Field
from protloc.core.files import atomic_path
from protloc.core.text import count_of, number, percent

#: Longer lists are cut in a report, which stays small however large the run; the tables are whole.
MAX_LISTED = 100

#: Gives the field of a row, series and frame, all from 1, unless it can no longer be read.
FieldLoader = Callable[[int, int, int], tuple[Field, Cells] | None]


@dataclass(frozen=True)
class Run:
    """What a report says of the run that it belongs to."""

    path: Path
    source: str
    #: The content of `run.json`.
    record: dict[str, Any]
    #: What to call each row of the sheet.
    names: Sequence[str]
    load_field: FieldLoader
    unit: Unit
    notes: Sequence[str] = ()
    #: The experiment as it was understood: a text under each title.
    design: Mapping[str, str] = field(default_factory=dict)
    #: What may make every result wrong, and what else must be read before the answer.
    alarms: Sequence[str] = ()
    cautions: Sequence[str] = ()
    unplaced: Sequence[str] = ()
    model: dict[str, Any] | None = None
    tissue: bool = False
    #: Whether the sheet says so, as the demo's does.
    simulated: bool = False


def _prose(sentence: str) -> Markup:
    """A message as escaped HTML, with what it has in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


def templates() -> Environment:
    """All text that goes into them is escaped."""
    return Environment(
        loader=PackageLoader("protloc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_page(template: str, run: Run, images: pd.DataFrame, **context: Any) -> int:
    """Fill a template, which extends `base.html`. Gives the page's size in bytes."""
    environment = templates()
    environment.filters |= {
        "percent": percent,
        "number": number,
        "counted": count_of,
    }
    environment.filters["prose"] = _prose
    script = (files("protloc.report") / "templates" / "table.js").read_text("utf-8")
    environment.globals |= {
        "run": run,
        "max_listed": MAX_LISTED,
        "table_script": Markup(script),
        # The page's policy lets no script run but this one.
        "script_hash": Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    }
    skipped = images.loc[images["status"] != "ok", ["row", "status"]].to_dict("records")
    page = environment.get_template(template).render(skipped=skipped, n_rows=len(images), **context)
    with atomic_path(run.path) as partial:
        partial.write_text(page, "utf-8")
    return run.path.stat().st_size
