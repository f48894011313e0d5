import numpy as np
import pandas as pd
import pytest
from helpers.reviews import NEW, copied, indices_of, label
from helpers.sheets import edit_sheet

import protloc
from protloc import InputError
from protloc.io.tables import read_csv, write_csv
from protloc.runs.finished import FinishedRun, matching_cells
from protloc.runs.labels.labelling import Labelling


def test_a_cell_is_found_in_a_new_outline_but_not_in_a_neighbour_or_the_whole_image():
    def cells(*circles):
        return pd.DataFrame([(x, 0, np.pi * r**2) for x, r in circles], columns=["x", "y", "area"])

    present = cells((0, 20), (40, 20), (500, 400))
    assert matching_cells(cells((45, 9), (80, 20), (500, 20)), present).tolist() == [1, -1, -1]


def test_undo_brings_back_each_earlier_state(result):
    labelling = label(result)
    steps = [
        lambda: labelling.label([0, 1], [" cytosol", "New  one"]),
        lambda: labelling.pick([0], True),
        lambda: labelling.rate((1, 0), 0.25),
        lambda: labelling.label([0], []),
    ]
    states = []
    for step in steps:
        states.append(labelling.decisions())
        step()
    assert (states[-1].labels, states[-1].picked, states[-1].ratings) == (
        dict.fromkeys([0, 1], "Cytosol;New one"),
        {0},
        {(0, 1): 0.25},
    )
    now = labelling.decisions()
    assert (list(now.labels), now.picked, now.ratings) == ([1], set(), {})
    with pytest.raises(InputError, match="nothing was undone"):
        labelling.undo(states[-1].last.id)
    for earlier in reversed(states):
        labelling.undo(labelling.decisions().last.id)
        assert Labelling(labelling.run).decisions() == earlier


@pytest.mark.parametrize(
    "names", [["a;b"], [" "], ["x" * 61], ["No Signal"], ["unknown"], ["a\0"], ["Artefact", "b"]]
)
def test_labels_that_could_be_misread_are_refused(result, names):
    labelling = label(result)
    with pytest.raises(InputError):
        labelling.label([0], names)
    assert labelling.store.events() == []


def test_labels_follow_their_cells_into_another_run(screen, result, tmp_path):
    before = label(result, N1=NEW, C2="=1+1", P3="Nucleoplasm").table()
    # Other row numbers, one image fewer, one twice, and outlines from the nuclei alone.
    images = copied(screen.sheet.parent, tmp_path)
    sheet = edit_sheet(images / "sheet.csv", "other.csv", lambda t: t.iloc[[6, 0, 1, 6]])
    for row, name in enumerate(read_csv(sheet)["protein_image"]):
        number = int(name.split("_")[1])
        (images / f"mask{row}.tif").write_bytes(
            (result / f"masks/row{number:05d}_nucleus.tif").read_bytes()
        )
    edit_sheet(sheet, sheet.name, lambda t: t.assign(mask=[f"mask{row}.tif" for row in t.index]))
    protloc.segment(sheet, result, overwrite=True, jobs=1)

    run = FinishedRun(result)
    decisions = Labelling(run).decisions()
    assert run.cells["area"].max() < before["area"].min()
    assert decisions.labels == dict.fromkeys(indices_of(run, "N1")[:4], NEW) | dict.fromkeys(
        indices_of(run, "C2"), "=1+1"
    )
    assert list(decisions.elsewhere.values()) == ["Nucleoplasm"] * 4

    protloc.review(result, export=tmp_path / "labels.csv")
    table = read_csv(tmp_path / "labels.csv")
    assert list(zip(table["row"], table["location"], strict=True))[::4] == [
        ("1", NEW),
        ("3", "=1+1"),
        ("", "Nucleoplasm"),
    ]
    assert ",'=1+1," in (tmp_path / "labels.csv").read_text()
    with pytest.raises(InputError, match="exists"):
        protloc.review(result, export=tmp_path / "labels.csv")


def test_each_cell_keeps_its_protein_after_images_csv_is_sorted(screen, result):
    images = read_csv(result / "images.csv")
    write_csv(images.iloc[::-1], result / "images.csv")
    run, sheet = FinishedRun(result), pd.read_csv(screen.sheet)
    assert list(run.of_rows("protein")) == list(sheet["protein"].repeat(4))
    assert run.names == list(sheet["protein_image"])


@pytest.mark.parametrize(
    ("saved", "message"),
    [({"sep": ";"}, "no longer fits"), ({"encoding": "cp1252"}, "CSV UTF-8")],
)
def test_a_table_that_excel_saved_in_another_form_is_named(result, saved, message):
    images = read_csv(result / "images.csv").assign(remark="5 µM")
    images.to_csv(result / "images.csv", index=False, **saved)
    with pytest.raises(InputError, match=f"images.csv.*{message}"):
        FinishedRun(result)
