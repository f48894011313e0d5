"""Fitting a model to the input at hand: which model applies, and how rows are measured for it."""

from dataclasses import replace
from pathlib import Path

from protloc.core.errors import SetupError
from protloc.io.sheet import Sheet
from protloc.segmentation.cells import default_unit
from protloc.workflows.imaging import sample_fields
from protloc.workflows.measuring import Plan
from protloc.workflows.model import Model, load_model
from protloc.workflows.settings import Settings


def choose_model(path: Path | str | None, sheet: Sheet, settings: Settings) -> Model | None:
    """The named model, or else the starter model. Tissue gets none unless one is named."""
    if path is None and all(field.stain == "ihc" for field in sample_fields(sheet, settings)):
        return None
    return load_model(path)


def plan_for(model: Model | None, sheet: Sheet, settings: Settings) -> Plan:
    """Measure as the model's training images were. Raises if the input cannot suit it."""
    if model is None:
        return Plan(settings.read, settings.unit or default_unit(sample_fields(sheet, settings)[0]))
    imaging = model.imaging
    if settings.unit not in (None, imaging.unit):
        raise SetupError(
            f"The model {model.name} calls one {imaging.unit} at a time",
            f"Leave out --unit, or train a model with --unit {settings.unit}.",
        )
    read = replace(settings.read, unmixing=model.unmixing)
    fields = sample_fields(sheet, replace(settings, read=read))
    errors = []
    for field in fields:
        try:
            imaging.check(field)
        except SetupError as error:
            errors.append(error)
    if len(errors) == len(fields):
        raise SetupError(
            f"The model {model.name} does not suit these images. {errors[0].cause}",
            errors[0].fix,
            sheet.source,
        )
    outlined = imaging.stain == "ihc" or any(default_unit(field) == "cell" for field in fields)
    if imaging.unit == "cell" and settings.unit is None and not outlined:
        raise SetupError(
            f"The model {model.name} calls single cells, and these images have no mask, nucleus "
            "or bright-field picture to find them by",
            "Give one, or add --unit cell to outline cells by the protein alone.",
            sheet.source,
        )
    return Plan(read, imaging.unit, model.recipe.features, imaging)
