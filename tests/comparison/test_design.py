"""Reading an experiment from its sheet."""

from pathlib import Path

import pandas as pd
import pytest

from protloc.comparison.design import NO_DOSE, START, place_cells, read_design
from protloc.core.errors import InputError
from protloc.io.sheets.experiment import with_experiment
from protloc.io.sheets.sheet import Sheet


def sheet_of(**columns):
    table = pd.DataFrame(columns).assign(image="a.tif", protein="P")
    return Sheet(table.astype("str"), Path("sheet.csv"))


@pytest.mark.parametrize(("control", "cause"), [("DMS0", "condition `DMS0`"), (None, "No control")])
def test_a_wrong_control_lists_the_conditions(control, cause):
    with pytest.raises(InputError, match=f"{cause}.*DMSO, drug"):
        read_design(sheet_of(condition=["DMSO", "drug"]), control)


def test_conditions_that_differ_by_case_or_spaces_are_one():
    design = read_design(sheet_of(condition=["DMSO", "dmso", "Drug A", "drugA"]), "Dmso")
    assert design.rows["condition"].tolist() == ["DMSO", "DMSO", "Drug A", "Drug A"]


def test_replicate_comes_before_well_and_rows_that_fit_nowhere_are_left_out():
    sheet = sheet_of(
        condition=["c", "c", "d", "d", ""],
        replicate=["1", "1", "", "", "1"],
        well=["A01", "A02", "B01", "", "C01"],
    )
    design = read_design(sheet, "c")
    assert design.rows["replicate"].to_dict() == {1: "1", 2: "1", 3: "B01"}
    assert [warning[-4:] for warning in design.warnings] == [": 5.", ": 4."]


def test_a_lone_dose_series_is_compared_with_its_dose_zero():
    design = read_design(sheet_of(condition=["drug"] * 3, dose=[0, 1, 10]), "drug")
    assert design.rows["condition"].tolist() == [design.control, "drug", "drug"]
    assert design.control == NO_DOSE


def test_a_gap_in_a_dose_series_is_not_taken_for_zero():
    with pytest.raises(InputError, match="Row 3 has no `dose`"):
        read_design(sheet_of(condition=["c", "d", "d"], dose=["", "5", ""]), "c")


def test_frames_taken_moments_apart_are_one_time_point():
    sheet = sheet_of(condition=["c", "c", "d"])
    cells = pd.DataFrame(
        {"row": [1, 1, 2, 2, 3, 3], "frame": [1, 2] * 3, "seconds": [0, 119, 0, 120, 0, 123]}
    )
    placed, label = place_cells(cells, read_design(sheet, "c"), sheet)
    assert (placed["time"].tolist(), label) == ([0, 2] * 3, "minutes")
    timed = sheet_of(condition=["c", "c", "d"], time=[0, 0, 5])
    with pytest.raises(InputError, match="given twice"):
        place_cells(cells, read_design(timed, "c"), timed)


def test_one_condition_at_one_time_is_refused():
    sheet = sheet_of(condition=["c", "c"])
    with pytest.raises(InputError, match="nothing to compare"):
        place_cells(pd.DataFrame({"row": [1, 2], "frame": 1}), read_design(sheet, "c"), sheet)


def test_a_control_that_is_in_another_column_is_not_ignored():
    sheet = sheet_of(genotype=["WT", "WT", "KO", "KO"], time=[0, 1, 0, 1])
    with pytest.raises(InputError, match=r"condition `wt`.*column `genotype`"):
        read_design(sheet, "wt")
    with pytest.raises(InputError, match="Add a `condition` column"):
        read_design(sheet, "DMSO")
    assert read_design(sheet, "0").control == START
    assert read_design(sheet_of(dose=[0, 1]), "0").control == NO_DOSE


@pytest.mark.parametrize(
    ("column", "name", "is_single"),
    [
        ("replicate", "patient 7", True),
        ("replicate", "P07", True),
        ("replicate", "1", False),
        ("replicate", "B2", False),
        ("replicate", "", False),
        ("well", "P07", False),
    ],
)
def test_a_name_on_several_plates_is_one_source_unless_it_is_a_place(column, name, is_single):
    sheet = sheet_of(condition=list("ccdd"), plate=[1, 2, 1, 2], **{column: ["x", "y", name, name]})
    assert read_design(sheet, "c").single_sources() == ({("P", "d", 0)} if is_single else set())


def test_time_lapses_that_are_named_as_replicates_show_one_protein():
    table = pd.DataFrame({"image": ["a.tif", "b.tif"], "replicate": ["1", "2"]})
    assert read_design(Sheet(table, Path("sheet.csv")), None).rows["protein"].nunique() == 1


def plate_of(replicates, rows_in_a_well, **columns):
    """Two wells of the control, then two of the drug."""
    wells = [well for well in ("A01", "B01", "A12", "B12") for _ in range(rows_in_a_well)]
    conditions = ["drug" if well.endswith("12") else "DMSO" for well in wells]
    return sheet_of(well=wells, condition=conditions, replicate=list(replicates), **columns)


@pytest.mark.parametrize(
    "sheet",
    [
        plate_of([1, 2, 3] * 4, 3),
        plate_of([1, 1, 2, 2, 3, 3] * 4, 6),
        plate_of(range(12), 3),
        plate_of([*range(6)] * 2, 3),
        plate_of([*range(9)] * 4, 9),
        plate_of([1, 2, 3] * 4, 3, field=[1, 2, 3] * 4),
        plate_of([1, 2, 3] * 4, 3, plate="P1"),
        plate_of([1, 1, 2, 2] * 4, 4, field=[1, 1, 2, 2] * 4),
    ],
    ids=[
        "alike in each well",
        "in pairs",
        "down the sheet",
        "by condition",
        "by well",
        "as the fields",
        "on one plate",
        "as crops' fields",
    ],
)
def test_numbered_rows_of_one_well_are_not_replicates(sheet):
    with pytest.raises(InputError, match=r"Well A01 .*one replicate.*`plate` column"):
        read_design(sheet, "DMSO")


@pytest.mark.parametrize(
    "sheet",
    [
        plate_of([1, 1, 2, 2, 3, 3] * 4, 6, field=[1, 2] * 12),
        plate_of([1, 2, 3] * 4, 3, plate=[1, 2, 3] * 4),
        plate_of([1, 2, 3] * 4, 3, Experiment=[1, 2, 3] * 4),
        with_experiment(plate_of([""] * 12, 3, **{"Biological replicate": [1, 2, 3] * 4})),
    ],
)
def test_a_well_name_may_recur_in_separate_experiments(sheet):
    design = read_design(sheet, "DMSO")
    assert design.rows.groupby("condition")["replicate"].nunique().tolist() == [3, 3]
    assert not design.warnings


def test_plate_1_of_one_batch_is_not_plate_1_of_another():
    sheet = sheet_of(condition=list("cdcd"), plate="1", batch=list("aabb"))
    assert read_design(sheet, "c").rows["plate"].tolist() == ["a / 1", "a / 1", "b / 1", "b / 1"]
    assert read_design(sheet, "c", ignore=["Batch"]).rows["plate"].nunique() == 1
    assert len({row.batch for row in sheet.rows()}) == 2


def test_the_vehicle_of_one_drug_is_its_dose_zero():
    sheet = with_experiment(sheet_of(compound=["DMSO", "drug", "drug"], dose=[0, 1, 10]))
    assert read_design(sheet, None).control == "DMSO"


def test_each_drug_keeps_its_unit_and_times_share_one():
    sheet = sheet_of(
        condition=["DMSO", "DMSO", "EGF", "EGF", "drug", "drug"],
        dose=["vehicle", "vehicle", "50 ng/ml", "0.1 µg/mL", "1 uM", "2 mM"],
        time=["0", "2 h", "30 min", "2h", "0.5 hours", "120min"],
    )
    design = read_design(with_experiment(sheet), "DMSO")
    assert design.rows["dose"].tolist() == [0, 0, 50, 100, 1, 2000]
    assert design.rows["time"].tolist() == [0, 120, 30, 120, 30, 120]
    assert (design.dose_units, design.time_label) == ({"EGF": "ng/mL", "drug": "µM"}, "minutes")


@pytest.mark.parametrize(("dose", "said"), [("5", "no unit"), ("5 ng/mL", "ng/mL")])
def test_doses_that_cannot_be_converted_are_not_one_series(dose, said):
    sheet = with_experiment(sheet_of(condition=list("cdd"), dose=["0", "1 µM", dose]))
    with pytest.raises(InputError, match=f"row 2 has µM, and row 3 has {said}"):
        read_design(sheet, "c")


def test_cell_lines_and_named_columns_are_strata():
    lines = {"Cell line": ["HeLa", "hela", "U2OS", "U2OS"], "serum": ["0", "0", "10", "10"]}
    sheet = sheet_of(condition=list("cdcd"), **lines)
    assert read_design(sheet, "c").rows["protein"].tolist() == ["P in HeLa"] * 2 + ["P in U2OS"] * 2
    assert read_design(sheet, "c", by=["Serum"]).rows["protein"][4] == "P in U2OS, serum 10"
    assert read_design(sheet, "c", ignore=["cell_line"]).rows["protein"].nunique() == 1
    with pytest.raises(InputError, match=r"`medium`, which is no column.*serum"):
        read_design(sheet, "c", by=["medium"])
    with pytest.raises(InputError, match="`by` cannot be `condition`"):
        read_design(sheet, "c", by=["condition"])


@pytest.mark.parametrize("header", ["plate", "experiment"])
def test_a_block_that_is_named_only_in_its_first_row_is_refused(header):
    sheet = sheet_of(condition=list("cdcd"), **{header: ["1", "", "2", ""]})
    with pytest.raises(InputError, match=f"Row 2 has no `{header}`"):
        read_design(sheet, "c")


def test_a_well_with_two_conditions_is_pointed_out_unless_plates_tell_them_apart():
    columns = {"condition": list("ccdd"), "well": ["A01", "A02", "A01", "A03"]}
    (warning,) = read_design(sheet_of(**columns), "c").warnings
    assert "more than one condition: A01." in warning
    assert not read_design(sheet_of(**columns, plate=list("1122")), "c").warnings
