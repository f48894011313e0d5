import pytest
from helpers.sheets import write_sheet

import protloc

LOCATIONS = ("Nucleoplasm", "Cytosol", "Nucleoli")


@pytest.fixture(scope="session")
def labelled_sheet(tmp_path_factory):
    """Simulated: three locations, each with three proteins, each with two images of four cells."""
    rows = [
        {"location": location, "protein": f"{location}-{protein}"}
        for location in LOCATIONS
        for protein in "abc"
        for _ in range(2)
    ]
    return write_sheet(tmp_path_factory.mktemp("labelled"), rows)


@pytest.fixture(scope="session")
def three_class_model(labelled_sheet, tmp_path_factory):
    return protloc.train(labelled_sheet, tmp_path_factory.mktemp("model") / "three.model").path
