"""`--model subcell`, on small weights of the published layout."""

import numpy as np
import pandas as pd
import pytest
from helpers.subcell_weights import write_fitted_weights, write_random_weights

import protloc
from protloc.core.errors import SetupError
from protloc.io.simulation import simulate_field
from protloc.runs.finished import FinishedRun

pytestmark = pytest.mark.deep


def sheet(*locations):
    fields = (simulate_field(each, np.random.default_rng(1), grid=2) for each in locations)
    return pd.DataFrame({"protein": each.protein, "nucleus": each.nucleus} for each in fields)


def test_it_goes_through_the_same_pooling_and_report(tmp_path):
    model = f"subcell:{write_fitted_weights(tmp_path / 'weights')}"
    result = protloc.locate(sheet("Nucleoplasm", "Cytosol"), tmp_path / "out", model=model)
    assert result.images["best_guess"].tolist() == ["Nucleoplasm", "Cytosol"]
    assert result.images.filter(like="score_").shape == (2, 30)
    assert "have not measured its accuracy" in (tmp_path / "out/report.html").read_text("utf-8")
    assert FinishedRun(tmp_path / "out").model().recipe.name == "subcell"


def test_weights_that_fail_the_trial_stop_the_run(tmp_path):
    model = f"subcell:{write_random_weights(tmp_path / 'weights')}"
    with pytest.raises(SetupError, match="simulated"):
        protloc.locate(sheet("Cytosol"), tmp_path / "out", model=model)
    assert not (tmp_path / "out").exists()
