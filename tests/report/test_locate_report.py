"""What `locate` says beside its tables."""

import base64
import re

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers.sheets import edit_sheet, write_sheet

import protloc
from protloc.core.colours import call_colours
from protloc.evaluation.agreement import agreement
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions
from protloc.io.simulation import simulate_field
from protloc.pipeline.channel_checks import channel_warnings
from protloc.report.wording import answer, cells_found, locate_summary, locate_warnings

SWAP = {"protein_image": "nucleus_image", "nucleus_image": "protein_image"}


def page_of(result):
    return (result.path / "report.html").read_text("utf-8")


def mean_of(page, alt):
    encoded = re.search(rf'base64,([^"]+)" alt="{alt}', page)[1]
    return cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), 1).mean(axis=(0, 1))


@pytest.mark.parametrize("command", [protloc.locate, protloc.segment, protloc.train])
def test_swapped_channels_are_warned_of(tmp_path, command):
    right = write_sheet(tmp_path, [{"location": "Cytosol"}, {"location": "Nucleoplasm"}])
    swapped = edit_sheet(right, "swapped.csv", lambda table: table.rename(columns=SWAP))
    result = command(swapped, tmp_path / "out")
    assert "look swapped" in result.warnings[0]
    assert command is protloc.train or "look swapped" in page_of(result)


@pytest.mark.parametrize("drawn", ["Cytosol", "Nucleoplasm", "Nucleoli", "Vesicles", "none"])
def test_right_channels_are_not(tmp_path, drawn):
    assert not channel_warnings(
        open_input(write_sheet(tmp_path, [{"drawn": drawn}])), ReadOptions()
    )


@pytest.mark.parametrize(
    ("name", "protein", "nucleus"),
    [
        ("bbbc013/sheet.csv", 1, 2),
        ("bbbc014/images", 1, 2),
        ("ktr-timelapse/ktr.tif", 2, 1),
        ("hpa-showcase/sheet.csv", "green", "blue"),
        ("hpa-fields/images", "green", "blue"),
    ],
)
def test_real_images_tell_their_channels_apart(data, name, protein, nucleus):
    def warning(channels):
        read = ReadOptions(channels=channels)
        return channel_warnings(open_input(data / name, read), read)

    assert not warning(f"protein={protein},nucleus={nucleus}")
    assert warning(f"protein={nucleus},nucleus={protein}")


def locate_film(folder, model, locations):
    drawn = [simulate_field(n, np.random.default_rng(3), grid=2, radius=16) for n in locations]
    film = np.array([[field.nucleus, field.protein] for field in drawn])
    tifffile.imwrite(folder / "film.tif", film, imagej=True, metadata={"axes": "TCYX"})
    return protloc.locate(
        folder / "film.tif", folder / "out", model=model, channels="nucleus=1,protein=2"
    )


def test_a_film_that_changes_says_from_what_to_what(tmp_path, three_class_model):
    result = locate_film(tmp_path, three_class_model, ["Nucleoplasm", "Nucleoplasm", "Cytosol"])
    assert len(result.images) == 1
    assert re.search(r"Changes over time.*nucleus.*then.*cytoplasm \(frame 3", result.summary[0])
    assert "protloc compare" in result.warnings[0]
    page = page_of(result)
    page = page.replace("</a>", "")
    assert "4 cells a frame in 3 frames" in page
    captions = re.findall(r"frame (\d): 4 cells.\s+(\w+)", page)
    assert captions == [("1", "Nucleoplasm"), ("2", "Nucleoplasm"), ("3", "Cytosol")]
    assert "film.tif, frame 3, cell" in page
    assert "<b>Protein</b>: channel 2" in page
    assert "<b>Nucleus</b>: channel 1" in page


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("Nucleoplasm", ""),
        ("Nucleoli", "Nucleoplasm (frame 1), then Nucleoli (frame 2)"),
        ("none", "Nucleoplasm (frame 1), then no signal (frame 2)"),
    ],
)
def test_a_film_within_one_compartment(tmp_path, three_class_model, last, expected):
    result = locate_film(tmp_path, three_class_model, ["Nucleoplasm", last])
    assert list(result.images["over_time"]) == list(result.proteins["over_time"]) == [expected]


def test_a_wrong_call_counts_even_if_the_model_lacks_the_location(tmp_path, three_class_model):
    given = ["cytosol", "Nucleoplasm", "Cytosol", "Golgi", ""]
    drawn = ["Cytosol", "Cytosol", "none", "Cytosol", "Cytosol"]
    rows = [{"location": a, "drawn": b} for a, b in zip(given, drawn, strict=True)]
    sheet = write_sheet(tmp_path, rows, seed=4)
    result = protloc.locate(sheet, tmp_path / "out", model=three_class_model)
    page = page_of(result)
    for text in (" ".join(result.summary), page):
        assert "in 1 of 4 images (25%)" in text
        assert (
            "another location (2), no signal or no cells (1). In 1 of those, the model lacks"
            in text
        )
    assert mean_of(page, r"Cell \d+ of s4_3_").max() < 40  # Noise is not stretched to white.


def test_only_unknown_is_excused_where_the_model_lacks_the_location():
    images = pd.DataFrame({"predicted": ["Cytosol", "Cytosol", "unknown"]})
    text = agreement(pd.Series(["Cytosol", "Golgi", "Golgi"]), images, ["Cytosol"])[0]
    assert "1 of 2 images (50%)" in text and "Not scored: 1 image" in text


def test_folders_of_treatments_are_not_left_looking_like_a_bad_score():
    images = pd.DataFrame({"predicted": ["Cytosol", "Cytosol"]})
    assert "DMSO, drug. If" in agreement(pd.Series(["DMSO", "drug"]), images, ["Cytosol"])[1]
    assert "fair score" in agreement(pd.Series(["Cytosol", "drug"]), images, ["Cytosol"])[1]


def test_an_image_of_two_proteins_is_counted_once():
    images = pd.DataFrame(
        {"image": [*"aabb"], "protein_channel": [*"YTYT"], "n_cells": [3, 3, 4, 4], "n_frames": 1}
    )
    assert cells_found(images, "cell") == "Found 7 cells in 2 images."


def test_no_signal_can_be_the_right_answer():
    images = pd.DataFrame({"predicted": ["no signal", "Golgi", "no signal", "Golgi"]})
    given = pd.Series(["No signal", "Golgi", "Golgi", "unknown"])
    assert agreement(given, images, ["Golgi"])[0].endswith(
        "2 of 3 images (67%). The others: no signal or no cells (1)."
    )


def summary_of(predicted, best_guess, compartment, confidence=0.6):
    record = {"predicted": predicted, "best_guess": best_guess, "compartment": compartment}
    proteins = pd.DataFrame([record | {"protein": "P", "condition": "", "confidence": confidence}])
    return locate_summary(proteins)[0], locate_warnings(proteins)


def test_an_unknown_pattern_is_headed_so():
    assert re.match(
        "P: Unknown pattern.*guess, is Golgi", summary_of("unknown", "Golgi", "both")[0]
    )
    assert "Golgi" not in summary_of("unknown", "Golgi", "both", confidence=0.1)[0]
    assert summary_of("unknown", "", "nuclear")[0] == "P: Brighter in the nucleus"


@pytest.mark.parametrize(
    ("share", "expected"),
    [(0.7, "Mostly in the nucleus"), (0.2, "Brighter in the nucleus, but mostly in the cytoplasm")],
)
def test_mostly_is_said_of_the_amount(share, expected):
    record = {"predicted": "unknown", "best_guess": "", "compartment": "nuclear"}
    assert answer(record | {"nuclear_fraction": share}) == expected


@pytest.mark.parametrize(
    ("location", "compartment", "is_doubted"),
    [
        ("Endoplasmic reticulum", "nuclear", True),
        ("Nucleoli", "cytoplasmic", True),
        ("Cytosol", "both", False),
        ("Cytosol;Nucleoplasm", "nuclear", False),
        ("Nuclear membrane", "cytoplasmic", False),
        ("My own class", "nuclear", False),
    ],
)
def test_a_location_against_its_compartment_is_doubted(location, compartment, is_doubted):
    sentence, warnings = summary_of(location, location, compartment)
    assert ("In doubt" in sentence) == bool(warnings) == is_doubted


def test_a_known_location_keeps_its_colour():
    many = call_colours(["Mine", "Nucleoli", "Cytosol", "Yours"])
    assert many["Cytosol"] == call_colours(["Cytosol"])["Cytosol"]
    assert len(set(many.values())) == 4


def sentence(predicted, candidates, n_cells=20, **shown):
    """`shown` has each location's mean probability, and the share of cells that show it."""
    record = {"protein": "P", "condition": "", "compartment": "", "confidence": 0.4, "n_frames": 2}
    record |= {"predicted": predicted, "candidates": candidates, "best_guess": candidates[:8]}
    for name, (score, share) in shown.items():
        record |= {f"score_{name}": score, f"frequency_{name}": share}
    return locate_summary(pd.DataFrame([record | {"n_cells": n_cells}]))[0].removeprefix("P: ")


def test_doubt_names_the_candidates_and_their_markers():
    text = sentence("unknown", "Golgi apparatus;Vesicles")
    assert re.match("Golgi apparatus or Vesicles.*GM130 for Golgi apparatus; LAMP1", text)
    assert sentence("unknown", "Cytosol") == "Perhaps Cytosol. The model is in doubt."


def test_a_share_is_given_only_for_cells_that_differ():
    assert sentence("Nucleoli", "Nucleoli", Nucleoli=(0.3, 0.3)) == "Nucleoli (in 30% of cells)"
    assert sentence("Nucleoli", "Nucleoli", Nucleoli=(0.5, 0.05)) == "Nucleoli"
    split = sentence("unknown", "Cytosol;Nucleoli", 2, Cytosol=(0.49, 0.5), Nucleoli=(0.49, 0.5))
    assert split.startswith("Cytosol (in 50% of images) and Nucleoli (in 50% of images). They")


def test_where_no_model_ran_no_pattern_is_unknown():
    assert summary_of("unknown", "", "")[0] == "P: No location was looked for"


def test_a_finer_location_agrees_with_the_models_wider_one():
    images = pd.DataFrame({"predicted": ["Vesicles", "Cytosol;Vesicles"]})
    text = agreement(pd.Series(["lysosomes", "Cytosol"]), images, ["Cytosol", "Vesicles"])[0]
    assert text.endswith("1 of 2 images (50%). The others: some of the same locations (1).")
