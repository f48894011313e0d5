"""The published SubCell model, as a model of protloc's."""

from pathlib import Path

from protloc.learning.locator import Locator
from protloc.model.imaging import Imaging
from protloc.model.model import Model
from protloc.model.parts import feature_set
from protloc.model.recipe import Recipe

NAME = "subcell"
#: Its class for a cell that is not stained.
NEGATIVE = "Negative"
ABOUT = (
    "SubCell (Gupta et al., doi:10.1101/2024.12.06.627299; MIT licence) was trained on the Human "
    "Protein Atlas. This is its variant for the protein and DNA channels.",
    "protloc's authors have not measured its accuracy, nor calibrated it. A location is named "
    "from a probability of 0.5. Check its calls against the images.",
)


def is_subcell(text: str) -> bool:
    """`subcell` or `subcell:FOLDER`, unless a file has that name."""
    return text.partition(":")[0] == NAME and not Path(text).is_file()


def subcell_model(text: str) -> Model:
    """Raises if the weights are missing, or call simulated cells wrongly."""
    folder = text.partition(":")[2]
    name = f"{NAME}:{Path(folder).expanduser().absolute()}" if folder else NAME
    features = feature_set(name)
    # Its crops follow each field's own nuclei, so it has no magnification of its own.
    imaging = Imaging(features.needs, "cell", "fluorescence", False, None, scale=1, side=1)
    classifier = Locator(decoys=(NEGATIVE,)).of_network(features.names(imaging.roles))
    return Model(Recipe(NAME, (name,)), imaging, classifier, about=ABOUT, name=NAME)
