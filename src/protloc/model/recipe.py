"""Recipes: feature sets + selection + learner + decision rule, by name or from a TOML file."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from protloc.core.errors import SetupError
from protloc.core.files import PathLike, as_path
from protloc.core.text import split_names
from protloc.features.alterations import ALTERATIONS
from protloc.learning.base import Learner, Part, Rule, Selector
from protloc.learning.classifier import Classifier
from protloc.model.imaging import Imaging
from protloc.model.parts import PartType, feature_set, part_class

BUILT_IN = Path(__file__).parent / "recipes"
#: Cells are small below this `Imaging.scale`, which is about 110 pixels across.
SMALL_SCALE = 48


@dataclass(frozen=True)
class Recipe:
    name: str
    features: Sequence[str] = ("pooled-48",)
    #: A part is a table of its `kind` and its parameters, which may be parts themselves.
    learner: dict[str, Any] = field(default_factory=lambda: {"kind": "default"})
    selection: dict[str, Any] | None = None
    rule: dict[str, Any] = field(default_factory=lambda: {"kind": "t-criterion"})
    pooling: Literal["mean", "vote"] = "mean"
    #: Each training cell is measured again after each of these `ALTERATIONS`.
    copies: Sequence[str] = ()
    #: Further feature sets, for small cells that show the protein alone.
    small_cell_features: Sequence[str] = ()

    def for_imaging(self, imaging: Imaging) -> "Recipe":
        """The recipe with its feature sets settled, as a model stores it."""
        is_small = imaging.unit == "cell" and imaging.scale < SMALL_SCALE
        applies = is_small and tuple(imaging.roles) == ("protein",)
        further = [name for name in self.small_cell_features if name not in self.features]
        features = [*self.features, *further] if applies and further else self.features
        return replace(self, features=features, small_cell_features=())

    def classifier(self, seed: int = 0) -> Classifier:
        """A new, unfitted classifier."""
        classifier = Classifier(
            _part(self.learner, Learner),
            _part(self.rule, Rule),
            _part(self.selection, Selector) if self.selection else None,
            self.pooling,
        )
        seeds = [name for name in classifier.get_params() if name.endswith("random_state")]
        return classifier.set_params(**dict.fromkeys(seeds, seed))


def _part(table: Any, base: type[PartType]) -> PartType:
    if not isinstance(table, dict) or not isinstance(table.get("kind"), str):
        raise SetupError(f"`{table}` is not a {base.__name__.lower()}", 'Write { kind = "name" }.')
    kind = part_class(table["kind"], base)
    parameters = {name: _parameter(value) for name, value in table.items() if name != "kind"}
    known = kind._get_param_names()
    if unknown := sorted(parameters.keys() - known):
        raise SetupError(
            f"`{kind.kind}` has no setting `{unknown[0]}`", f"It has: {', '.join(known) or 'none'}."
        )
    return kind(**parameters)


def _parameter(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_parameter(each) for each in value)
    return _part(value, Part) if isinstance(value, dict) and "kind" in value else value


def load_recipe(
    recipe: PathLike = "default",
    features: str | Sequence[str] | None = None,
    learner: str | None = None,
) -> Recipe:
    """A built-in recipe or a TOML file, with its features or learner replaced if they are given."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(recipe)) or as_path(recipe, "recipe")
    if not path.is_file():
        raise SetupError(
            f"There is no recipe `{recipe}`", f"Give a TOML file or one of: {', '.join(built_in)}."
        )
    try:
        loaded = _parse(path)
        if features is not None:
            names = split_names(features)
            name = f"{loaded.name} ({'+'.join(names)})"
            loaded = replace(loaded, name=name, features=names, small_cell_features=())
        if learner is not None:
            loaded = replace(loaded, name=f"{loaded.name} ({learner})", learner={"kind": learner})
        _check(loaded)
    except SetupError as error:
        raise SetupError(error.cause, error.fix, None if recipe in built_in else path) from None
    return loaded


def _parse(path: Path) -> Recipe:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise SetupError(f"This is not valid TOML: {error}") from None
    known = [each.name for each in fields(Recipe) if each.name != "name"]
    if unknown := sorted(table.keys() - known):
        raise SetupError(f"A recipe has no `{unknown[0]}`", f"It has: {', '.join(known)}.")
    return Recipe(path.stem, **table)


def _check(recipe: Recipe) -> None:
    """Find mistakes now, not after a night of measuring."""
    names = recipe.features
    if not isinstance(names, list | tuple) or set(map(type, names)) != {str}:
        raise SetupError("`features` must list feature sets", 'Write features = ["pooled"].')
    further = recipe.small_cell_features
    if not isinstance(further, list | tuple) or set(map(type, further)) - {str}:
        raise SetupError(
            "`small_cell_features` must list feature sets",
            'Write small_cell_features = ["locations"].',
        )
    if recipe.pooling not in ("mean", "vote"):
        raise SetupError(f"`pooling` cannot be `{recipe.pooling}`", 'Write "mean" or "vote".')
    copies = recipe.copies
    if not isinstance(copies, list | tuple) or set(map(str, copies)) - ALTERATIONS.keys():
        raise SetupError(
            "`copies` must list alterations", f"Choose from: {', '.join(ALTERATIONS)}."
        )
    for name in (*names, *further):
        feature_set(name)
    recipe.classifier()
