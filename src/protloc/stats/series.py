"""An experiment's time courses and dose curves, as tables."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from protloc.stats.changes import Experiment
from protloc.stats.comparisons import CONFOUNDED, cells_of
from protloc.stats.dose import Curve, fit_curve, v_factor, z_prime
from protloc.stats.effects import PROFILE
from protloc.stats.replicates import LEVEL, UNIT, WHOLE_COURSE

REPLICATE_COLUMNS = [*UNIT, "measure", "value", "n_cells", "weight"]
DOSE_COLUMNS = ["protein", "condition", "measure", "time", "z_prime", "v_factor", *asdict(Curve())]


def replicate_values(experiment: Experiment) -> pd.DataFrame:
    """A row for each replicate, time point and single measure."""
    parts = [
        replicates.table.assign(measure=name, value=column, weight=replicates.weights)
        for kind, replicates in experiment.kinds.items()
        if kind != PROFILE
        for name, column in zip(replicates.names, replicates.means.T, strict=True)
    ]
    return pd.concat([*parts, pd.DataFrame()], ignore_index=True).reindex(columns=REPLICATE_COLUMNS)


def time_courses(values: pd.DataFrame) -> pd.DataFrame:
    """The mean over replicates of each measure at each time, with its 95% interval."""
    values = values[values["time"] != WHOLE_COURSE]
    keys = ["protein", "condition", "dose", "measure"]
    changing = values.groupby(keys)["time"].transform("nunique") > 1
    values = values[values["protein"].isin(values.loc[changing, "protein"])]
    grouped = values.groupby([*keys, "time"])
    courses = grouped.agg(mean=("value", "mean"), n_replicates=("value", "size"))
    reach = grouped["value"].sem() * stdtrit(courses["n_replicates"] - 1, 0.975)
    courses = courses.assign(
        ci_low=courses["mean"] - reach,
        ci_high=courses["mean"] + reach,
        n_cells=grouped["n_cells"].sum(),
    ).reset_index()
    return courses[[*LEVEL, "measure", "mean", "ci_low", "ci_high", "n_replicates", "n_cells"]]


def dose_series(values: pd.DataFrame, change: dict, control: str) -> pd.DataFrame:
    """The replicates of all doses behind one change, with the control's as dose 0."""
    own = values[
        (values["protein"] == change["protein"]) & (values["measure"] == change["measure"])
    ]
    own = own[(own["time"] == WHOLE_COURSE) == (change["time"] == WHOLE_COURSE)]
    treated = own[(own["condition"] == change["condition"]) & (own["time"] == change["time"])]
    controls = cells_of(own.assign(dose=change["dose"]), change, control)[0]
    return pd.concat([controls.assign(dose=0.0), treated])


def dose_curves(values: pd.DataFrame, changes: pd.DataFrame, control: str) -> pd.DataFrame:
    """A row for each protein, condition with a dose, and single measure.

    With several time points, the curve is of the one that `changes` reports.
    """
    dosed = values[values["dose"] != 0].groupby(["protein", "condition", "measure"]).indices
    by_measure = values.groupby(["protein", "measure"])
    records = []
    for change in changes.to_dict("records"):
        if (change["protein"], change["condition"], change["measure"]) not in dosed:
            continue
        if change["note"] == CONFOUNDED:
            records.append(change | {"note": CONFOUNDED})
            continue
        own = by_measure.get_group((change["protein"], change["measure"]))
        series = dose_series(own, change, control)
        dose, value, plate, weight = (
            series[c].to_numpy() for c in ("dose", "value", "plate", "weight")
        )
        ends = (
            value[series["condition"] == control],
            value[dose == np.max(dose[dose != 0], initial=-np.inf)],
        )
        quality = {"z_prime": z_prime(*ends), "v_factor": v_factor(dose, value)}
        records.append(change | quality | asdict(fit_curve(dose, value, plate, weight)))
    return pd.DataFrame(records).reindex(columns=DOSE_COLUMNS)
