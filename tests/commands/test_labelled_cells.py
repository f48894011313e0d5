"""Labels from the review page, in the results of `locate`."""

import re

import pytest
from helpers.reviews import NEW, indices_of, label
from helpers.sheets import write_sheet

import protloc
from protloc.learning.user_labels import user_call
from protloc.pipeline.films import BLANK, over_time
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.labelling import Labelling


@pytest.mark.parametrize(
    ("labels", "call"),
    [(["A", "", ""], None), (["A", ""], "A"), (["A;B", "A", "A", ""], "A"), (["A", "B"], "A;B")],
)
def test_labels_decide_once_half_of_the_voters_have_one(labels, call):
    assert user_call(labels).get("predicted") == call


def test_the_starter_says_what_it_could_not_learn_from_so_few_cells(tmp_path):
    sheet = write_sheet(tmp_path, [{"drawn": "Nucleoplasm"}], seed=20, radius=30)
    result = protloc.locate(sheet, tmp_path / "result", jobs=1).path
    labelling = Labelling(FinishedRun(result))
    labelling.label([0, 1], ["Twin"])
    labelling.label(range(2, len(labelling.run.cells)), ["artefact"])
    taught = protloc.learn("starter", result, jobs=1)
    assert "artefact" not in taught.model.classifier.classes_
    assert "Twin" not in taught.summary[0]
    assert any("Twin is not learned yet" in w and "at least 4 more" in w for w in taught.warnings)


def test_a_second_run_keeps_labels_and_leaves_out_artefacts(screen, result):
    labelling = label(result, N1=NEW, P1="Cytosol;Nucleoplasm", P2="artefact")
    labelling.label([0], ["artefact"])
    labelling.label(indices_of(labelling.run, "C2")[:1], [NEW])
    run = protloc.locate(screen.sheet, result, model=screen.model, jobs=1)

    cells = run.cells
    labelled = cells[cells["user_label"] != ""]
    assert labelled["predicted"].to_dict() == labelling.decisions().labels
    assert cells["model_predicted"].tolist() == labelling.run.cells["predicted"].tolist()
    assert not cells.loc[cells["user_label"] == "artefact", ["counted", "voted"]].any(axis=None)
    for table in (run.images, run.proteins):
        table = table.set_index("protein")
        own = table.loc[["C1", "C2", "N1", "P1", "P2"], ["predicted", "n_labelled", "n_counted"]]
        assert own.values.tolist() == [
            ["Cytosol", 1, 3],
            ["Cytosol", 1, 4],
            [NEW, 4, 4],
            ["Cytosol;Nucleoplasm", 4, 4],
            ["artefact", 4, 0],
        ]
        assert table.loc["C1", "nuclear_ratio"] == cells["nuclear_ratio"][1:4].median()


def test_the_report_says_which_answers_are_the_users(screen, result):
    labelling = label(result, P2="artefact")
    labelling.label(indices_of(labelling.run, "N1")[:3], [NEW])
    labelling.label(indices_of(labelling.run, "C2")[:1], [NEW])
    protloc.locate(screen.sheet, result, model=screen.model, jobs=1)

    html = (result / "report.html").read_text("utf-8")
    rows = {
        re.search(r'data-name="(\w+)', row)[1]: row
        for row in re.findall(r'<tbody id="entry.*?</tbody>', html, re.DOTALL)
    }
    assert {name for name, row in rows.items() if "your label" in row} == {"N1", "P2"}
    assert "Only artefacts" in rows["P2"]
    assert "<img" in rows["P2"]
    assert "data-confidence" not in rows["N1"] + rows["P2"]


@pytest.mark.parametrize(
    ("later", "course"),
    [("artefact", ""), ("Cytosol;Rods", "Cytosol (frame 1), then Cytosol and Rods (frame 2)")],
)
def test_a_films_frames_may_be_artefacts_or_have_a_class_that_the_model_lacks(later, course):
    frames = [
        BLANK | {"series": 1, "frame": frame, "predicted": call, "score_Cytosol": 0.9}
        for frame, call in enumerate(["Cytosol", later], 1)
    ]
    assert over_time(frames) == course
