"""Fitting a model to the input at hand: which model applies, and how rows are measured for it."""

from dataclasses import replace
from pathlib import Path
from statistics import median_low, mode

import numpy as np

from protloc.core.errors import SetupError
from protloc.core.field import Field
from protloc.core.table import FeatureTable
from protloc.io.sheet import Sheet
from protloc.segmentation.cells import default_unit
from protloc.workflows.featuring import field_features
from protloc.workflows.imaging import Imaging, has_no_scale, sample_fields
from protloc.workflows.measuring import Plan
from protloc.workflows.model import Model, load_model
from protloc.workflows.segmenting import Segmented
from protloc.workflows.settings import Settings


def model_and_plan(
    path: Path | str | None, sheet: Sheet, settings: Settings
) -> tuple[Model | None, Plan, tuple[str, ...]]:
    """The named model, which must suit the images, or else the starter model where it does.

    With them come cautions for the top of the report.
    """
    if path is None and all("ihc_image" in row.files for row in sheet.rows() if row.files):
        return None, plan_for(None, sheet, settings), ()
    model = load_model(path)
    try:
        plan = plan_for(model, sheet, settings)
    except SetupError as error:
        if path is not None:
            raise
        return (
            None,
            plan_for(None, sheet, settings),
            (f"No location is named. {error.cause}. {error.fix}",),
        )
    if plan.imaging == model.imaging:
        return model, plan, ()
    caution = (
        "These images differ in size from the model's, and no pixel size says why. They look most "
        "like its own at the same magnification, and were read so. To be sure, give "
        "`pixel_size_um` both for training and here."
    )
    return model, plan, (caution,)


def plan_for(model: Model | None, sheet: Sheet, settings: Settings) -> Plan:
    """Measure as the model's training images were. Raises if the input cannot suit it."""
    if model is None:
        usual = mode(default_unit(field) for field in sample_fields(sheet, settings))
        return Plan(settings.read, settings.unit or usual)
    imaging = model.imaging
    if settings.unit not in (None, imaging.unit):
        raise SetupError(
            f"The model {model.name} calls one {imaging.unit} at a time",
            f"Leave out --unit, or train a model with --unit {settings.unit}.",
        )
    read = replace(settings.read, unmixing=model.unmixing)
    fields = sample_fields(sheet, replace(settings, read=read))
    suitable, errors = [], []
    for field in fields:
        try:
            imaging.check(field)
            suitable.append(field)
        except SetupError as error:
            errors.append(error)
    if not suitable:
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
    return Plan(read, imaging.unit, model.recipe.features, _likeliest_imaging(model, suitable))


def _likeliest_imaging(model: Model, fields: list[Field]) -> Imaging:
    """Pictures of another size may be magnified or merely cropped. Novelty tells which."""
    imaging = model.imaging
    if imaging.unit == "cell":
        return imaging
    views = [Segmented(field, imaging.unit, imaging.calibrated) for field in fields]
    views = [view for view in views if has_no_scale(view.cells) and len(view.table)]
    if not views:
        return imaging
    cropped = replace(imaging, side=median_low(max(view.field.shape) for view in views))
    if all(cropped.zoom(v.field, v.cells) == imaging.zoom(v.field, v.cells) for v in views):
        return imaging

    def novelty(reading: Imaging) -> float:
        tables = [field_features(view, model.recipe.features, reading) for view in views]
        return float(np.median(model.classifier.predict(FeatureTable.stack(tables)).novelty))

    return min(imaging, cropped, key=novelty)
