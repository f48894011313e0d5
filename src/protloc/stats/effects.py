"""The effect and p-value of every dose and time point of every condition."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from protloc.stats.comparisons import Comparison, comparisons
from protloc.stats.moderation import fit_prior, p_beyond
from protloc.stats.replicates import LEVEL, Replicates
from protloc.stats.rotation import rotation_p

PROFILE = "profile"

#: From a protein and a condition to the size of change in each measure that is not a move.
Margins = Callable[[str, str], np.ndarray]
Test = Callable[[Replicates, list[Comparison], np.ndarray], dict[str, np.ndarray]]

# No measure is known more finely than this, however closely its replicates agree.
_LEAST_SE = 1e-3
# Many control wells say something, but not much, about the variance of two treated ones.
_LENT_BY_PROTEIN = 4.0
# Of hundreds of estimated margins some are too small, so this share of them is set aside as well.
_MARGIN_SLACK = 0.2


def measure_effects(replicates: Replicates, control: str, margins: Margins) -> pd.DataFrame:
    """Test each measure on its own."""
    return _effects(replicates, control, margins, _moderated_t, replicates.names)


def profile_effects(replicates: Replicates, control: str, margins: Margins) -> pd.DataFrame:
    """Test all measures as one. They must have a common scale."""
    return _effects(replicates, control, margins, _rotation, (PROFILE,))


def _effects(
    replicates: Replicates, control: str, margins: Margins, test: Test, names: tuple[str, ...]
) -> pd.DataFrame:
    """A row for each level and measure, unpaired and paired by replicate name.

    Replicate 1 of two conditions may be one patient or day, or merely the first of each. The sheet
    cannot say, so both are tested, and the better p-value is later corrected for two tests.
    """
    brightness = replicates.table["brightness"].to_numpy()
    records, results = [], []
    # Time points are tested apart: they show the same wells again, and say nothing new of variance.
    for paired, found in comparisons(replicates, control):
        results.append(test(replicates, found, np.array([margins(*e.level[:2]) for e in found])))
        for each in found:
            counts = np.count_nonzero(each.treated), np.count_nonzero(~each.treated)
            brighter = each.contrast.effect(brightness[each.indices])
            records.append((*each.level, paired, *counts, brighter, each.obstacle))
    if not records:
        return pd.DataFrame()
    columns = [*LEVEL, "paired", "n_replicates", "n_control", "brightness", "note"]
    levels = pd.DataFrame(records, columns=columns)
    levels["brightness"] = np.nan_to_num(levels["brightness"])
    effects = levels.loc[levels.index.repeat(len(names))].assign(
        measure=names * len(levels),
        **{key: np.concatenate([each[key].ravel() for each in results]) for key in results[0]},
    )
    effects.loc[effects["note"] != "", ["se", "df", "p"]] = np.nan
    # With one degree of freedom the paired test finds nothing, and doubles the other's p.
    return effects[~effects["paired"] | (effects["df"] > 1.9)].reset_index(drop=True)


def _moderated_t(
    replicates: Replicates, found: list[Comparison], margins: np.ndarray
) -> dict[str, np.ndarray]:
    """Variances are raised towards the protein's and the screen's, and never lowered."""
    values = [replicates.means[each.indices] for each in found]
    effect = np.array([e.contrast.effect(v) for e, v in zip(found, values, strict=True)])
    own = np.array([e.contrast.variance(v) for e, v in zip(found, values, strict=True)])
    unit = np.array([[each.contrast.unit_variance] for each in found])
    own_df = np.array([[max(each.contrast.df, 1)] for each in found])
    protein_df = np.array([[each.residual_df] for each in found])
    screen_df = sum({each.level[0]: each.residual_df for each in found}.values())

    informative = (own > _LEAST_SE**2) & np.array([[not each.obstacle] for each in found])
    prior = fit_prior(np.where(informative, own / unit, np.nan).T, own_df[:, 0])
    prior_df, prior_variance = prior.df, unit * prior.variance
    shared = (prior_df * prior_variance + own_df * own) / (prior_df + own_df)
    floors = [np.maximum(_pooled_variance(e), _sampling_variance(replicates, e)) for e in found]
    se = np.sqrt(np.maximum.reduce([own, shared, np.array(floors)])).clip(_LEAST_SE)
    df = np.maximum(own_df + prior_df, np.minimum(own_df + _LENT_BY_PROTEIN, protein_df))
    df = df.clip(1, max(screen_df, 1))
    baseline = [
        np.average(v[e.treated], axis=0, weights=e.contrast.coefficients[e.treated])
        for e, v in zip(found, values, strict=True)
    ] - effect
    return {
        "control_mean": baseline,
        "effect": effect,
        "se": se,
        "df": df,
        "margin": margins,
        "p": p_beyond(effect, se, df, margins),
    }


def _rotation(
    replicates: Replicates, found: list[Comparison], margins: np.ndarray
) -> dict[str, np.ndarray]:
    records = [_rotate_one(replicates, e, margin) for e, margin in zip(found, margins, strict=True)]
    return dict(zip(("effect", "se", "df", "margin", "p"), np.transpose(records), strict=True))


def _rotate_one(replicates: Replicates, each: Comparison, margin: np.ndarray) -> list[float]:
    """The effect is the root mean square shift, less what noise adds to it.

    Each feature has its own margin. The one reported is the part of the shift that they take away.
    """
    values, contrast = replicates.means[each.indices], each.contrast
    shift = contrast.effect(values)
    pooled = _pooled_variance(each).mean()
    sampling = _sampling_variance(replicates, each).mean()
    noise = max(pooled, contrast.variance(values).mean(), sampling, _LEAST_SE**2)
    effect = np.sqrt(max(np.mean(shift**2) - noise, 0))
    beyond = np.sign(shift) * np.maximum(np.abs(shift) - margin, 0)
    beyond *= max(1 - _MARGIN_SLACK * _rms(margin) / max(_rms(beyond), _LEAST_SE), 0)
    allowed = _rms(shift) - _rms(beyond)
    if each.obstacle:
        return [effect, np.nan, np.nan, allowed, np.nan]
    along = contrast.variance(values @ shift / max(np.linalg.norm(shift), _LEAST_SE))
    # Rotation takes all replicates to be equally variable; noisier ones than the rest count less.
    scaled = beyond * np.sqrt(pooled / noise / contrast.unit_variance)
    p = rotation_p(scaled, each.residuals, each.residual_df) if effect >= allowed else 1.0
    se = max(np.sqrt(max(along, noise) / len(shift)), _LEAST_SE)
    return [effect, se, max(contrast.df, min(each.residual_df, 2)), allowed, p]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _pooled_variance(each: Comparison) -> np.ndarray:
    """The effect's variance, if all conditions of the protein vary alike."""
    return each.residual_variance * each.contrast.unit_variance


def _sampling_variance(replicates: Replicates, each: Comparison) -> np.ndarray:
    """What the draw of cells alone adds to the effect. Replicates agree better only by luck."""
    counts = replicates.n_cells[each.indices]
    factors = each.contrast.coefficients**2 / counts
    variance = np.zeros(len(replicates.names))
    for side in (each.treated, ~each.treated):
        squares = replicates.squares[each.indices[side]].sum(axis=0)
        variance += factors[side].sum() * squares / max((counts[side] - 1).sum(), 1)
    return variance


def with_intervals(effects: pd.DataFrame, error: float | pd.Series) -> pd.DataFrame:
    """Add intervals that miss the true effect with chance `error`."""
    reach = effects["se"] * stdtrit(effects["df"], 1 - error / 2)
    low = effects["effect"] - reach
    low = low.mask((effects["measure"] == PROFILE) & (low < 0), 0)
    return effects.assign(ci_low=low, ci_high=effects["effect"] + reach)
