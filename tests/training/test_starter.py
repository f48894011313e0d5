"""The training script, on cells that are drawn here."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from protloc.core.table import FeatureTable
from protloc.model.file import load_model, write_model
from training.starter.about import describe
from training.starter.assembly import assemble
from training.starter.brush import Brush
from training.starter.decoys import DECOYS
from training.starter.fields import Shot, plan_shots, simulate
from training.starter.measuring import Sample, measure_shots
from training.starter.patterns import PATTERNS
from training.starter.sources import COLUMNS, FOLDS, load_sources
from training.starter.trial import Thresholds, choose_thresholds, held_out_calls

BY_NAME = {pattern.paint.__name__: pattern for pattern in (*PATTERNS, *DECOYS)}


def disc(radius, x=160):
    return cv2.circle(np.zeros((320, 320), np.uint8), (x, 160), radius, 200, -1)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    ring, nucleus, pair = disc(140) - disc(55), disc(55), disc(45, 100) + disc(45, 220)
    cells = [(ring, nucleus)] * 4 + [(nucleus, nucleus), (ring, pair)]
    rows = []
    for number, (protein, dna) in enumerate(cells):
        row = {column: f"{number}-{column}.png" for column in COLUMNS}
        for name, image in zip(row.values(), (protein, dna, ring, ring), strict=True):
            cv2.imwrite(str(folder / name), image)
        rows.append(row | {"location": "Cytosol"})
    pd.DataFrame(rows).to_csv(folder / "sheet.csv", index=False)
    return load_sources(folder)


def test_a_cell_loses_a_label_that_it_belies_and_one_with_two_nuclei_is_dropped(sources):
    assert [source.location for source in sources] == ["Cytosol"] * 4 + [""]
    assert [source.fold for source in sources[:4]] == list(range(FOLDS))


@pytest.mark.parametrize("name", BY_NAME)
def test_a_pattern_lies_in_its_compartment(sources, name):
    cell, rng = sources[0].cell, np.random.default_rng(0)
    images = np.array([BY_NAME[name].paint(Brush(cell, rng)) for _ in range(4)])
    assert np.isfinite(images).all() and images.min() >= 0
    inside, outside = (images[:, part].mean() for part in (cell.away < -3, cell.cytoplasm))
    if name in ("nucleoplasm", "nucleoli", "nuclear_bodies", "nuclear_foci", "speckles"):
        assert inside > 1.5 * outside
    if name in ("cytosol", "mitochondria", "tubulin_marker", "reticulum_marker"):
        assert outside > inside


def test_a_field_depends_only_on_its_shot_and_the_cells_of_its_fold(sources):
    shot = Shot(PATTERNS[0], 1, (0, 0, 0))
    others_blanked = [s if s.fold == 1 else replace(s, cell=None) for s in sources]
    first, second = (simulate(shot, each)[0] for each in (sources, others_blanked))
    np.testing.assert_array_equal(first.channels["protein"], second.channels["protein"])
    other = simulate(replace(shot, seed=(0, 0, 1)), sources)[0]
    assert not np.array_equal(first.channels["protein"], other.channels["protein"])


def test_fields_are_segmented_into_labelled_cells(sources):
    shots = [shot for shot in plan_shots(1) if shot.pattern is BY_NAME["nucleoli"]][:FOLDS]
    sample = measure_shots(shots, sources)
    assert len(sample.features) == len(sample.cells) >= 2 * len(shots)
    assert set(sample.cells["label"]) == {"Nucleoli"}
    assert set(sample.cells["fold"]) == set(range(FOLDS))


@pytest.fixture(scope="module")
def sample():
    """Four well-separated classes. The decoy is among those that fold 0 leaves out."""
    kind = np.repeat(np.arange(4), 160)
    X = np.random.default_rng(0).normal(size=(len(kind), 8)) + 6 * np.eye(4).repeat(2, 1)[kind]
    labels = np.array(["Cytosol", "Nucleoli", "Nucleoplasm", DECOYS[0].label])[kind]
    fold = np.arange(len(kind)) % FOLDS
    cells = pd.DataFrame({"label": labels, "fold": fold, "real": kind < 3, "scale": 20})
    return Sample(FeatureTable(tuple("abcdefgh"), X.astype(np.float32)), cells)


def test_every_cell_is_called_once_and_a_left_out_decoy_is_not_recognised(sample):
    calls = held_out_calls(sample, 0)
    assert sorted(calls.index) == list(sample.cells.index)
    as_decoy = calls.groupby("kind")["as_decoy"].mean()
    assert as_decoy["decoy"] > 0.95 and as_decoy["unseen"] == 0
    assert calls["right"][calls["kind"] == "stain"].mean() > 0.95


def test_the_saved_model_names_locations_and_no_decoy(sample, tmp_path):
    write_model(assemble(sample, 9, 0), tmp_path / "model")
    classifier = load_model(tmp_path / "model").classifier
    calls = classifier.predict(sample.features)
    assert classifier.named_classes == ("Cytosol", "Nucleoli", "Nucleoplasm")
    assert (calls.unknown != sample.cells["real"]).mean() > 0.9


def calls_table(kind, right, confidence):
    table = pd.DataFrame({"kind": kind, "right": right, "confidence": confidence})
    return table.assign(label="Cytosol", distance=1.0, as_decoy=False, scale=20)


def test_the_threshold_is_the_least_that_is_precise_enough():
    calls = calls_table("stain", [True, True, False, False], [0.99, 0.8, 0.705, 0.6])
    assert choose_thresholds(calls) == Thresholds(0.71, 1.0)


def test_the_stated_figures_are_those_of_the_calls():
    kinds = ["stain"] * 4 + ["decoy"] * 2 + ["unseen"]
    calls = calls_table(kinds, [True] * 3 + [False] * 4, [0.9, 0.9, 0.1, 0.9, 0.9, 0.1, 0.9])
    text = " ".join(describe(calls, Thresholds(0.5, 1), 9))
    assert "right in 50% of cells, wrong in 25%" in text
    assert "a location in 50% of cells, and in 100% when" in text
