import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import protloc
from protloc.io.rendering import data_uri
from protloc.model.portraits import Portrait
from protloc.report.similarities import MAX_SHOWN, prototype_similarities, summarise


def test_many_prototypes_are_summed_up_and_a_mislabelled_one_is_found():
    labels = np.repeat(["b", "a", "c"], [300, 200, 1])
    points = (
        np.random.default_rng(0).random((501, 2)) + np.repeat([0, 5, 20], [300, 200, 1])[:, None]
    )
    points[7] = points[400] + 1e-6
    portraits = [Portrait(label, "", b"", number) for number, label in enumerate(labels.tolist())]
    found = summarise(portraits, cdist(points, points))
    shown = [each.line for each in found.shown]
    assert len(shown) == MAX_SHOWN and re.fullmatch("a{9,}b{9,}c", "".join(labels[shown]))
    np.testing.assert_allclose(found.distances, cdist(points[shown], points[shown]))
    a, b = points[labels == "a"], points[labels == "b"]
    assert list(found.class_distances[0, :2]) == pytest.approx(
        [pdist(a).mean(), cdist(a, b).mean()]
    )
    assert np.isnan(found.class_distances[2, 2])
    assert [each.line for each in found.closest[0][:2]] == [400, 7]


def test_training_and_locating_show_the_distances_that_the_model_calls_by(labelled_sheet, tmp_path):
    recipe = tmp_path / "few.toml"
    recipe.write_text('features = ["histogram"]\nlearner = { kind = "prototypes", per_class = 2 }')
    model = protloc.train(labelled_sheet, tmp_path / "my.model", recipe=recipe, jobs=1).model
    found, learner = prototype_similarities(model), model.classifier.learner_
    rows = [model.portraits.index(each) for each in found.shown]
    points = learner.scaler_.transform(model.memory.features.values[rows]) * learner.weights_
    np.testing.assert_allclose(found.distances, cdist(points, points, "cityblock"), atol=1e-6)

    field = {"protein_image": labelled_sheet.with_name("s0_1_protein.tif")}
    field["nucleus_image"] = labelled_sheet.with_name("s0_1_nucleus.tif")
    protloc.locate(field, tmp_path / "out", model=model, jobs=1)
    for path in ("my.model.prototypes.html", "out/report.html"):
        section = (tmp_path / path).read_text("utf-8").partition('id="prototypes"')[2]
        table = section.partition("</table>")[0]
        assert all(table.count(data_uri(each.jpeg)) == 2 for each in found.shown)
        expected = [f"{each:.2f}" for each in found.distances[~np.eye(6, dtype=bool)]]
        assert re.findall(r">(\d\.\d\d)</td>", table) == expected
