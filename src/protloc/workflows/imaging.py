"""What kind of pictures a run or a model is about: channels, unit, stain and magnification."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from protloc.core.cells import Cells, Unit
from protloc.core.errors import InputError, SetupError
from protloc.core.field import ROLES, Field, Role
from protloc.io.fields import read_fields
from protloc.io.sheet import Sheet
from protloc.workflows.catalog import feature_set
from protloc.workflows.segmenting import Segmented
from protloc.workflows.settings import Settings

SURVEYED_ROWS = 5
#: Cell size varies this much at one magnification, so a smaller difference is left alone.
SAME_SCALE = 1.5
STAIN_NAMES = {"fluorescence": "fluorescence", "ihc": "immunohistochemistry"}


@dataclass(frozen=True)
class Imaging:
    #: The channels that features are taken from.
    roles: Sequence[Role]
    unit: Unit
    stain: str
    #: The user's nucleus masks stand in for a nuclear stain.
    nucleus_from_mask: bool
    pixel_size_um: float | None
    #: The typical `Cells.scale`, and the typical longer side of a field, in pixels.
    scale: float
    side: float

    def check(self, field: Field) -> None:
        """Raise if the field lacks what the features need."""
        if field.stain != self.stain:
            raise SetupError(
                f"This is {STAIN_NAMES[field.stain]}, but the model or the other rows are "
                f"{STAIN_NAMES[self.stain]}",
                "Use a model trained on this kind of image.",
            )
        has = set(field.channels)
        if self.nucleus_from_mask and field.nucleus_mask is not None:
            has.add("nucleus")
        for role in self.roles:
            if role not in has:
                raise missing_role(role)

    @property
    def calibrated(self) -> bool:
        """False for whole images learned without a pixel size: one would change their outlines."""
        return bool(self.pixel_size_um) or self.unit == "cell" or self.stain == "ihc"

    def scale_of(self, field: Field, cells: Cells) -> float:
        """`Cells.scale`, or where nothing in the picture gives one, this scale carried over."""
        return self.scale / self.zoom(field, cells) if has_no_scale(cells) else cells.scale

    def zoom(self, field: Field, cells: Cells) -> float:
        """The factor that brings a field to this magnification."""
        if field.pixel_size_um and self.pixel_size_um:
            return field.pixel_size_um / self.pixel_size_um
        factor = self.side / max(field.shape) if has_no_scale(cells) else self.scale / cells.scale
        return 1.0 if 1 / SAME_SCALE < factor < SAME_SCALE else factor


def has_no_scale(cells: Cells) -> bool:
    """A whole image without nuclei shows nothing whose size does not follow the pattern."""
    return cells.unit == "image" and cells.nuclei is None


def missing_role(role: Role) -> SetupError:
    return SetupError(
        f"A {role} channel is needed, and there is none",
        f"Give it in a `{role}_image` column or with --channels {role}=..., "
        "or use a model trained without one.",
    )


def sample_fields(sheet: Sheet, settings: Settings) -> list[Field]:
    """The first fields of a few rows spread over the sheet. Raises if no row can be read."""
    spread = set(np.linspace(1, len(sheet.table), SURVEYED_ROWS).round().astype(int).tolist())
    fields: list[Field] = []
    errors: list[InputError] = []
    for in_spread in (True, False):
        for row in sheet.rows():
            if (row.number in spread) == in_spread and (in_spread or not fields):
                try:
                    fields.append(next(iter(read_fields(row, settings.read))))
                except InputError as error:
                    errors.append(error)
        setup_errors = [error for error in errors if isinstance(error, SetupError)]
        if fields:
            return fields
        if setup_errors:
            raise setup_errors[0]
    raise errors[0]


def survey(sheet: Sheet, settings: Settings, features: Sequence[str]) -> Imaging:
    """How most of a sample of the rows were imaged. It sees no label."""
    fields = sample_fields(sheet, settings)
    usual = _usual_roles(sheet, fields)
    nucleus_from_mask = "nucleus" not in usual and "nucleus_mask" in sheet.table
    if nucleus_from_mask:
        usual.add("nucleus")
    sets = [feature_set(name) for name in features]
    for role in (role for each in sets for role in each.needs if role not in usual):
        raise missing_role(role)
    wanted = {role for each in sets for role in (*each.needs, *each.uses)}
    cells = [Segmented(field, settings.unit).cells for field in fields]
    sizes = [field.pixel_size_um for field in fields if field.pixel_size_um]
    return Imaging(
        roles=tuple(role for role in ROLES if role in usual and role in wanted),
        unit=Counter(each.unit for each in cells).most_common(1)[0][0],
        stain=Counter(field.stain for field in fields).most_common(1)[0][0],
        nucleus_from_mask=nucleus_from_mask,
        pixel_size_um=median_low(sizes) if sizes else None,
        scale=median_low(each.scale for each in cells),
        side=median_low(max(field.shape) for field in fields),
    )


def _usual_roles(sheet: Sheet, fields: list[Field]) -> set[Role]:
    counts = Counter(role for field in fields for role in field.channels)
    roles = {role for role, count in counts.items() if 2 * count >= len(fields)}
    # A further marker that only some rows have is left out, so that every row can be measured.
    for role in ("body", "reference", "brightfield"):
        if f"{role}_image" in sheet.table and (sheet.table[f"{role}_image"] == "").any():
            roles.discard(role)
    return roles
