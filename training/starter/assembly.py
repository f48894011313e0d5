"""The finished model: networks trained on every cell, with thresholds from held-out ones."""

from protloc.model.imaging import Imaging
from protloc.model.model import Model
from protloc.model.recipe import Recipe
from training.starter.about import describe
from training.starter.cell import DIAMETER
from training.starter.fitting import fit
from training.starter.measuring import ROLES, Sample
from training.starter.packing import SIDE
from training.starter.trial import choose_thresholds, held_out_calls

NETWORKS = 4


def assemble(sample: Sample, n_sources: int, seed: int) -> Model:
    calls = held_out_calls(sample, seed)
    thresholds = choose_thresholds(calls)
    classifier, memory = fit(sample, NETWORKS, seed)
    classifier.set_params(min_confidence=thresholds.min_confidence, learner__reach=thresholds.reach)
    recipe = Recipe("starter", learner={"kind": "pretrained"}, rule={"kind": classifier.rule.kind})
    imaging = Imaging(
        ROLES, "cell", "fluorescence", False, pixel_size_um=None, scale=DIAMETER, side=SIDE
    )
    about = describe(calls, thresholds, n_sources)
    return Model(recipe, imaging, classifier.fit(memory), memory, about=about)
