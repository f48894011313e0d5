"""The options that the commands share."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, TypedDict, get_args

from protloc.core.cells import Unit
from protloc.core.errors import SetupError
from protloc.io.options import Projection, ReadOptions, Unmixing


class Options(TypedDict, total=False):
    """Keyword arguments of the Python functions, named as on the command line."""

    channels: str | None
    unit: Unit | None
    z: Projection
    axes: str | None
    pattern: str | None
    plate_map: str | Path | None
    unmixing: Unmixing
    jobs: int | None
    scheduler: str | None
    seed: int
    overwrite: bool


@dataclass(frozen=True)
class Settings:
    read: ReadOptions
    unit: Unit | None = None
    seed: int = 0
    #: None uses every core, when there are enough rows to pay for starting workers.
    jobs: int | None = None
    #: The address of a Dask scheduler, whose workers are used in place of local ones.
    scheduler: str | None = None
    overwrite: bool = False

    @staticmethod
    def of(options: Options) -> "Settings":
        given: dict[str, Any] = {k: v for k, v in options.items() if v is not None}
        if unknown := sorted(given.keys() - Options.__annotations__):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        for name, kind in (("unit", Unit), ("z", Projection), ("unmixing", Unmixing)):
            choices = get_args(kind)

            if given.get(name, choices[0]) not in choices:
                raise SetupError(
                    f"`{name}` cannot be `{given[name]}`", f"Choose from: {', '.join(choices)}."
                )
        if given.get("jobs", 1) < 1 or given.get("seed", 0) < 0:
            raise SetupError("`jobs` must be at least 1, and `seed` at least 0")
        if "plate_map" in given:
            given["plate_map"] = str(Path(given["plate_map"]).absolute())
        reading = {
            each.name: given.pop(each.name) for each in fields(ReadOptions) if each.name in given
        }
        return Settings(ReadOptions(**reading), **given)

    def record(self) -> dict[str, Any]:
        """The settings that can change a result."""
        return {**asdict(self.read), "unit": self.unit, "seed": self.seed}
