"""What each network is trained on, and in which shares."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from skimage.measure import regionprops

from training.nuclei.crops import OUTLINING, SEARCHING, Crop, Sizes, cut_crop, targets
from training.nuclei.faults import image_dna
from training.nuclei.fitting import Sample
from training.nuclei.hard_cases import image_close_up, image_cut_out, image_noise, thin_to_colonies
from training.nuclei.immunostain import image_histology, image_immunostain
from training.nuclei.real_scenes import atlas_scenes, dna_scenes, histology_scenes
from training.nuclei.scene import Scene
from training.nuclei.simulated_scenes import cut_out_nuclei, simulate_scene


@dataclass
class Source:
    share: float
    scenes: Sequence[Scene]
    #: Makes the network's input of a crop.
    image: Callable[[Generator, Crop], np.ndarray]
    sizes: Sizes
    #: Scenes are picked in proportion to this power of their number of nuclei.
    power: float = 0


def dna_sources(rng: Generator, data: Path, folds: Collection[int], count: int) -> list[Source]:
    """`count` sets the number of simulated scenes."""
    fields = list(atlas_scenes(rng, data / "hpa-challenge", single=False))
    cells = list(atlas_scenes(rng, data / "hpa-cells", single=True))
    cutouts = cut_out_nuclei([*fields, *cells])
    # Lobed nuclei are rare, and easily taken for two.
    cells += 3 * [cell for cell in cells if regionprops(cell.labels.clip(0))[0].solidity < 0.95]
    crowded = [simulate_scene(rng, cutouts) for _ in range(2 * count)]
    spaced = [simulate_scene(rng, cutouts, spaced=True) for _ in range(count)]
    dying = [
        simulate_scene(rng, cutouts, rng.random() < 0.75, rng.uniform(0.15, 0.85))
        for _ in range(count // 2)
    ]
    return [
        Source(0.49, list(dna_scenes(rng, data, folds)), faults(0.4, 0.1), OUTLINING, 0.6),
        Source(0.09, fields, faults(1, 0.45), OUTLINING, 0.6),
        Source(0.05, cells, faults(0.5, 0.2), OUTLINING),
        Source(0.03, cells, faults(0.5, 0.2), SEARCHING),
        Source(0.14, crowded, faults(1, 0.25), OUTLINING),
        Source(0.04, crowded, faults(1, 0.25), SEARCHING),
        Source(0.11, spaced, faults(0.6, 0.8), SEARCHING),
        Source(0.05, dying, faults(0.6, 0.15), SEARCHING),
    ]


def hard_dna_sources(rng: Generator, sources: list[Source]) -> list[Source]:
    """The sources of the first round, and more of what the search for a size gets wrong."""
    real, _, cells, *_, spaced, dying = (source.scenes for source in sources)
    # These look like clusters of fragments.
    lobed = [cell for cell in cells if regionprops(cell.labels.clip(0))[0].solidity < 0.95]
    colonies = [thin_to_colonies(rng, scene) for scene in spaced]
    return [
        *sources,
        Source(0.3, real, faults(0.1, 0), OUTLINING, 0.6),
        Source(0.06, lobed or cells, faults(0.2, 0.1), OUTLINING),
        Source(0.04, real, image_cut_out, OUTLINING, 0.6),
        Source(0.07, dying, faults(0.3, 0.05), OUTLINING),
        Source(0.03, colonies, faults(0.3, 1), SEARCHING),
        Source(0.03, colonies, faults(0.3, 1), {(1.5, 8): 1}),
        Source(0.04, spaced, image_noise, {(14, 28): 1}),
        Source(0.02, cells, image_close_up, {(110, 200): 1}),
    ]


def faults(rate: float, cytoplasm: float) -> Callable[[Generator, Crop], np.ndarray]:
    return partial(image_dna, rate=rate, cytoplasm=cytoplasm)


def tissue_sources(rng: Generator, data: Path, folds: Collection[int], count: int) -> list[Source]:
    histology = list(histology_scenes(data, folds))
    cutouts = cut_out_nuclei(histology)
    simulated = [simulate_scene(rng, cutouts, rng.random() < 0.25) for _ in range(2 * count)]
    return [
        Source(0.36, histology, image_histology, OUTLINING, 0.6),
        Source(0.22, histology, image_immunostain, OUTLINING, 0.6),
        Source(0.34, simulated, image_immunostain, OUTLINING),
        Source(0.08, list(dna_scenes(rng, data, folds)), image_immunostain, OUTLINING, 0.6),
    ]


def sampler(rng: Generator, sources: Sequence[Source]) -> Callable[[], Sample]:
    choices, chances = [], []
    for source in sources:
        weights = np.array([np.count_nonzero(scene.diameters) for scene in source.scenes])
        weights = weights ** float(source.power)
        choices += [(source, scene) for scene in source.scenes]
        chances += list(source.share * weights / weights.sum())
    below = np.cumsum(chances)

    def draw() -> Sample:
        source, scene = choices[below.searchsorted(rng.uniform(0, below[-1]))]
        crop = cut_crop(rng, scene, source.sizes)
        return source.image(rng, crop), targets(crop)

    return draw
