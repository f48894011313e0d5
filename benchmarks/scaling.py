"""How the time and memory of each command grow with its input."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import scaled_inputs as inputs
from benchmarks.cost import Cost, command_cost, protloc_cost

#: `IN` stands for the input, `OUT` for a new path, and `LAST` for the `OUT` of the command before.
LOCATE, EXPORT = "locate IN -o OUT", "export LAST --to anndata,geojson"
ON_ARRAY = (
    "import sys, protloc, tifffile; getattr(protloc, sys.argv[1])("
    "tifffile.imread(sys.argv[2]), axes=sys.argv[3], channels={'nucleus': 1, 'protein': 2})"
)


@dataclass(frozen=True)
class Case:
    title: str
    write: Callable[[Path, int, Path], Path]
    sizes: tuple[int, int]
    #: One that starts with `array` names a Python function, and the axes of its array.
    commands: tuple[str, ...]


CASES = (
    Case(
        "A field of {} and {} cells",
        inputs.field,
        (100, 1024),
        ("segment IN -o OUT", "measure IN -o OUT", LOCATE, "array measure CYX", "array locate CYX"),
    ),
    Case("A stack of {} and {} planes", inputs.stack, (10, 100), (LOCATE, "array locate ZCYX")),
    Case(
        "A film of {} and {} frames",
        inputs.film,
        (50, 500),
        ("inspect IN", LOCATE, EXPORT, "compare IN -o OUT"),
    ),
    Case("A tissue core, {} and {} pixels wide", inputs.core, (1000, 3000), (LOCATE,)),
    Case(
        "`bbbc013-plate`, {} and {} fields",
        inputs.plates,
        (44, 440),
        ("compare IN --control untreated -o OUT",),
    ),
    Case(
        "A screen of {} and {} wells",
        inputs.screen,
        (96, 384),
        ("compare IN --control control -o OUT",),
    ),
    Case(
        "{} and {} labelled fields",
        inputs.labelled,
        (20, 80),
        ("train IN -o OUT", "evaluate IN -o OUT", "learn starter IN -o OUT"),
    ),
    Case("A folder of {} and {} files", inputs.names, (2000, 20_000), ("scan IN -o OUT.csv",)),
)


def costs(case: Case, size: int, data: Path) -> list[Cost]:
    found = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "input").mkdir()
        source = case.write(folder / "input", size, data)
        for number, command in enumerate(case.commands):
            words, out = command.split(), folder / str(number)
            paths = {"IN": source, "OUT": out, "OUT.csv": out.with_suffix(".csv")}
            paths["LAST"] = folder / str(number - 1)
            found.append(
                command_cost(sys.executable, "-c", ON_ARRAY, words[1], source, words[2])
                if words[0] == "array"
                else protloc_cost(*(paths.get(word, word) for word in words))
            )
    return found


def run(data: Path) -> str:
    lines = ["| Input | Command | CPU-s | Peak memory, MB |", "|---|---|---|---|"]
    costs(Case("", inputs.field, (9, 9), (LOCATE,)), 9, data)  # Compiles what a first run must.
    for case in CASES:
        title = case.title.format(*(f"{size:,}" for size in case.sizes))
        measured = (costs(case, size, data) for size in case.sizes)
        for command, small, large in zip(case.commands, *measured, strict=True):
            first, second, *_ = command.split()
            name = f"`protloc.{second}` on an array" if first == "array" else f"`{first}`"
            lines.append(
                f"| {title} | {name} | {small.cpu:.1f} and {large.cpu:.1f} "
                f"| {small.peak_bytes / 1e6:.0f} and {large.peak_bytes / 1e6:.0f} |"
            )
            title = ""
    return "\n".join(lines) + (
        "\n\nEach runs in a new process on one core with an empty cache, and includes Python's "
        "start. The core is from `hpa-tissue`, and the ten plates are turned and shifted copies of "
        "the real one. The rest is simulated: the stack has 25 cells, and each frame, well and "
        "labelled field has nine. In the screen each drug has two wells, and one in 16 moves the "
        "protein."
    )
