"""A trial on simulated cells, since unfit weights give confident calls rather than errors."""

import contextlib
from collections.abc import Iterator

import cv2
import numpy as np

from protloc.core.caching import digest, is_caching
from protloc.core.cells import Crop
from protloc.core.errors import SetupError
from protloc.core.field import Image
from protloc.core.progress import progress
from protloc.io.simulation import simulate_field
from protloc.neural.subcell.network import CLASSES
from protloc.neural.subcell.preparation import SCALE, prepare
from protloc.neural.subcell.weights import WHICH_FILES, Weights, own_folder

#: The simulated locations, each with the classes that the Atlas counts as parts of it.
PARTS = {
    "Nucleoplasm": ("Nuclear bodies", "Nuclear speckles", "Mitotic chromosome"),
    "Nucleoli": ("Nucleoli fibrillar center", "Nucleoli rim"),
    "Cytosol": ("Aggresome", "Cytoplasmic bodies"),
}
CELLS_EACH = 2
#: A confocal microscope's blur in the network's pixels, and the photons in a well-stained pixel.
BLUR, PHOTONS = 1.3, 40


def check(weights: Weights) -> None:
    """Raise unless most simulated cells are called right. A pass is remembered in the cache."""
    passed = own_folder() / f"passed-{digest(weights.revision)}"
    with contextlib.suppress(OSError):
        if passed.exists():
            return
    network, total = weights.load(), CELLS_EACH * len(PARTS)
    wrong = []
    for location, crop in progress(trial_cells(), total, "Trying SubCell on simulated cells"):
        _, logits = network.run(prepare(crop)[None])
        call = CLASSES[logits.argmax()] if np.isfinite(logits).all() else "nothing"
        if call not in (location, *PARTS[location]):
            wrong.append(f"{location} as {call}")
    if 2 * len(wrong) >= total:
        raise SetupError(
            f"With these weights SubCell called {len(wrong)} of {total} plain simulated cells "
            f"wrongly ({', '.join(dict.fromkeys(wrong))}), so it is not used on yours",
            f"Check the files, or choose another model. {WHICH_FILES}",
            weights.encoder.parent,
        )
    if is_caching():
        # A cache that cannot be written costs time, not results.
        with contextlib.suppress(OSError):
            passed.parent.mkdir(parents=True, exist_ok=True)
            passed.touch()


def trial_cells() -> Iterator[tuple[str, Crop]]:
    """The same cells every time, each with its location."""
    rng = np.random.default_rng(0)
    for location in list(PARTS) * CELLS_EACH:
        yield location, _confocal_cell(location, rng)


def _confocal_cell(location: str, rng: np.random.Generator) -> Crop:
    field = simulate_field(location, rng, grid=1, radius=SCALE / 2)
    shape = field.cells.shape
    # Bent, since real nucleoli are not discs.
    y, x = (axis + 2.5 * _noise(shape, 8, rng) for axis in np.indices(shape, np.float32))
    cell, nucleus, dna, protein = (
        cv2.remap(plane.astype(np.float32), x, y, cv2.INTER_NEAREST)
        for plane in (field.cells, field.nuclei, field.nucleus, field.protein)
    )
    # Antibodies bind in specks, and a dye for DNA does not.
    specks = np.exp(0.25 * _noise(shape, BLUR, rng))
    dna, protein = _detect(dna, 1, rng), _detect(protein, specks, rng)
    return Crop({"nucleus": dna, "protein": protein}, cell > 0, nucleus > 0, SCALE)


def _noise(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> Image:
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), size)
    return noise / noise.std()


def _detect(plane: Image, texture: Image | float, rng: np.random.Generator) -> Image:
    """Blurred and counted, with the gain set for each channel, as the Atlas's images are."""
    light = cv2.GaussianBlur(np.maximum(plane - np.median(plane), 0) * texture, (0, 0), BLUR)
    return rng.poisson(PHOTONS * light / np.percentile(light, 99.9)).astype(np.float32)
