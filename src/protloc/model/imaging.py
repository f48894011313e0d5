"""What kind of images a run or a model is about: channels, unit, stain and magnification."""

from collections.abc import Sequence
from dataclasses import dataclass

from protloc.core.cells import Cells, Unit
from protloc.core.errors import SetupError
from protloc.core.field import ROLES, Field, Role
from protloc.core.stains import STAINS

#: Cell size varies this much at one magnification, so a smaller difference is left alone.
SAME_SCALE = 1.5


@dataclass(frozen=True)
class Imaging:
    #: The channels that features are taken from.
    roles: Sequence[Role]
    #: None for a model that takes cells or whole images, with whatever channels they have.
    unit: Unit | None
    #: A key of `STAINS`.
    stain: str
    #: The user's nucleus masks stand in for a nuclear stain.
    nucleus_from_mask: bool
    pixel_size_um: float | None
    #: The typical `Cells.scale`, and the typical longer side of a field, in pixels.
    scale: float
    side: float

    def check(self, field: Field) -> None:
        """Raise if the field lacks what the features need."""
        if field.stain.name != self.stain:
            raise SetupError(
                f"This is {field.stain.title}, but the model or the other rows are "
                f"{STAINS[self.stain].title}",
                "Use a model trained on this kind of image.",
            )
        has = set(field.channels)
        if self.nucleus_from_mask and field.nucleus_mask is not None:
            has.add("nucleus")
        for role in self.roles:
            if role not in has:
                raise missing_role(role)

    def roles_in(self, field: Field) -> Sequence[Role]:
        """The channels of this field that features are taken from."""
        if self.unit:
            return self.roles
        outlined: list[Role] = [] if field.nucleus_mask is None else ["nucleus"]
        return [role for role in ROLES if role in (*field.channels, *outlined)]

    @property
    def is_tissue(self) -> bool:
        return STAINS[self.stain].is_tissue

    @property
    def calibrated(self) -> bool:
        """False for whole images learned without a pixel size: one would change their outlines."""
        return bool(self.pixel_size_um) or self.unit != "image" or self.is_tissue

    def scale_of(self, field: Field, cells: Cells) -> float:
        """`Cells.scale`, or where nothing in the image gives one, this scale carried over."""
        is_carried = self.unit and has_no_scale(cells)
        return self.scale / self.zoom(field, cells) if is_carried else cells.scale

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
