"""Dose-response curves and the quality of an assay."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, fdtri

_HILL_RANGE = 0.3, 8.0
_LEAST_DOSES = 4
# How far beyond the tested doses an EC50 is looked for, as a factor.
_REACH = 30.0


@dataclass(frozen=True)
class Curve:
    """A four-parameter logistic curve. Its numbers are NaN where `note` says why."""

    ec50: float = np.nan
    ec50_low: float = np.nan
    ec50_high: float = np.nan
    hill: float = np.nan
    #: The response at no dose and at saturation.
    bottom: float = np.nan
    top: float = np.nan
    note: str = ""


def response(doses: np.ndarray, ec50: float | np.ndarray, hill: float | np.ndarray) -> np.ndarray:
    """The share of the full response."""
    with np.errstate(divide="ignore"):
        return expit(hill * (np.log(doses) - np.log(ec50)))


def fit_curve(
    doses: np.ndarray, values: np.ndarray, plates: np.ndarray, weights: np.ndarray
) -> Curve:
    """Fit replicates by weighted least squares, with an offset for each plate.

    The 95% interval is the profile likelihood's (Bates and Watts 1988). Unlike a standard error it
    shows when the doses leave the EC50 open on one side, and then no EC50 is given.
    """
    if (doses < 0).any():
        return Curve(note="No curve: doses must be concentrations, not their logarithms.")
    members = plates[:, None] == np.unique(plates)
    df = len(values) - members.shape[1] - 3
    if len(np.unique(doses)) < _LEAST_DOSES or df < 1:
        return Curve(note="No curve: it takes three doses and the control, in five wells or more.")
    root = np.sqrt(weights)
    offsets = np.linalg.qr(members * root[:, None])[0]

    def centre(vectors: np.ndarray) -> np.ndarray:
        weighted = vectors * root
        return weighted - weighted @ offsets @ offsets.T

    target = centre(values)
    total = target @ target
    # A curve has one value for each dose, so it is enough to work in the space that those span.
    levels = np.unique(doses)
    axes, effects = np.linalg.qr(centre(doses == levels[:, None]).T)
    target = target @ axes

    def fit(log_ec50: np.ndarray, hill: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best amplitude and its squared error."""
        shapes = response(levels, np.exp(log_ec50)[..., None], hill[..., None]) @ effects.T
        along = shapes @ target
        amplitude = along / np.maximum(np.vecdot(shapes, shapes), 1e-300)
        return amplitude, np.maximum(total - amplitude * along, 0)

    least, most = doses[doses > 0].min(), doses.max()
    limits = np.log([least / _REACH, most * _REACH])
    hills = np.geomspace(*_HILL_RANGE, 40)
    coarse = np.linspace(limits[0], limits[1], 160)
    errors = fit(coarse[:, None], hills)[1]
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    best = minimize(
        lambda point: fit(*point)[1],
        [coarse[row], hills[column]],
        method="Nelder-Mead",
        bounds=[limits, _HILL_RANGE],
    )
    variance = max(best.fun, 1e-12 * total) / df
    if total - best.fun <= 3 * fdtri(3, df, 0.95) * variance:
        return Curve(note="No curve: none fits better than a flat line.")

    log_ec50, hill = best.x
    steps = np.geomspace(1e-4, np.ptp(limits), 200)
    tried = np.clip(log_ec50 + np.concatenate([-steps[::-1], [0], steps]), *limits)
    profile = fit(tried[:, None], np.append(hills, hill))[1].min(axis=1)
    inside = np.flatnonzero(profile <= best.fun + fdtri(1, df, 0.95) * variance)
    if tried[inside[0]] <= limits[0] or tried[inside[-1]] >= limits[1]:
        return Curve(note="No EC50: the doses do not reach both ends of the curve.")
    low, high = np.exp(tried[[inside[0] - 1, inside[-1] + 1]])
    ec50, amplitude = float(np.exp(log_ec50)), float(fit(log_ec50, hill)[0])
    bottom = float(np.average(values - amplitude * response(doses, ec50, hill), weights=weights))
    note = "" if least <= ec50 <= most else "The EC50 lies outside the tested doses."
    return Curve(ec50, low, high, hill, bottom, bottom + amplitude, note)


def z_prime(negative: pd.DataFrame, positive: pd.DataFrame) -> pd.Series:
    """Zhang, Chung and Oldenburg (1999), from each assay's `mean` and sample `std`."""
    gap = (positive["mean"] - negative["mean"]).abs()
    return 1 - 3 * (negative["std"] + positive["std"]) / gap.where(gap > 0)


def v_factor(doses: np.ndarray, values: np.ndarray) -> float:
    """Ravkin's V, with sample standard deviations. Every dose needs two replicates."""
    by_dose = pd.Series(values).groupby(doses)
    span = np.ptp(by_dose.mean().to_numpy())
    return float(1 - 6 * by_dose.std().mean(skipna=False) / span) if span else np.nan
