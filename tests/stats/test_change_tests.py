"""The building blocks of the change tests, against independent values."""

import numpy as np
import pytest
from scipy import stats

from protloc.stats.contrasts import additive_residuals, make_contrast
from protloc.stats.discoveries import screen_q
from protloc.stats.moderation import fit_prior, p_beyond
from protloc.stats.rotation import rotation_p


def test_weighted_contrast_in_blocks_matches_statsmodels():
    values = np.array([1.2, 0.7, 2.9, 3.4, 2.2, 2.6, 1.9, 5.1, 3.9])
    treated = np.array([0, 0, 1, 1, 0, 0, 0, 1, 1], bool)
    blocks = np.repeat([0, 1], [4, 5])
    weights = np.array([1, 2, 0.5, 3, 1, 4, 2, 1, 2])
    contrast = make_contrast(treated, blocks, weights)
    residuals, df = additive_residuals(values[:, None], treated, blocks, weights)
    # statsmodels' WLS: params, HC2_se, bse and df_resid.
    assert contrast.effect(values) == pytest.approx(2.17660455)
    assert np.sqrt(contrast.variance(values)) == pytest.approx(0.40005130)
    assert np.sqrt((residuals**2).sum() / df * contrast.unit_variance) == pytest.approx(0.31009339)
    assert df == 6


def test_contrast_is_welchs_in_one_block_and_the_paired_test_in_pairs():
    values = np.random.default_rng(0).normal(size=8)
    treated = np.arange(8) < 3
    contrast = make_contrast(treated, np.zeros(8), np.ones(8))
    welch = stats.ttest_ind(values[:3], values[3:], equal_var=False)
    t = contrast.effect(values) / np.sqrt(contrast.variance(values))
    assert t == pytest.approx(welch.statistic)
    assert contrast.df == pytest.approx((1 / 3 + 1 / 5) ** 2 / (1 / 18 + 1 / 100))

    contrast = make_contrast(np.arange(8) < 4, np.arange(8) % 4, np.ones(8))
    p = p_beyond(contrast.effect(values), np.sqrt(contrast.variance(values)), contrast.df, 0)
    assert p == pytest.approx(stats.ttest_rel(values[:4], values[4:]).pvalue)


def test_a_true_effect_on_the_margin_is_rejected_at_the_nominal_rate():
    rng = np.random.default_rng(0)
    samples = rng.normal(0.7, 1, (20_000, 4))
    p = p_beyond(samples.mean(axis=1), stats.sem(samples, axis=1), 3, 0.7)
    assert 0.035 < (p < 0.05).mean() < 0.055


def test_prior_recovers_the_distribution_of_variances():
    rng = np.random.default_rng(0)
    true = 0.3 * 4 / rng.chisquare(4, 5000)
    variances = np.tile(true * rng.chisquare(2, 5000) / 2, (3, 1))
    variances[1, 1000:] = variances[2, 2:] = np.nan
    prior = fit_prior(variances, np.full(5000, 2))
    assert prior.variance[0] == pytest.approx(0.3, rel=0.1)
    assert 3.2 < prior.df[0] < 4.6 and prior.df[2] == 0
    alone = fit_prior(variances[:1, :1000], np.full(1000, 2))
    assert (prior.variance[1], prior.df[1]) == pytest.approx((*alone.variance, *alone.df))


def profile_p(values, treated):
    blocks, weights = np.zeros(len(values)), np.ones(len(values))
    contrast = make_contrast(treated, blocks, weights)
    shift = contrast.effect(values) / np.sqrt(contrast.unit_variance)
    return rotation_p(shift, *additive_residuals(values, treated, blocks, weights))


@pytest.mark.parametrize(("size", "shift"), [(2, 0.1), (2, 300), (4, 2), (4, 50), (60, 0.5)])
def test_rotation_of_one_feature_is_students_test(size, shift):
    treated = np.arange(2 * size) < size
    values = np.random.default_rng(1).normal(size=2 * size) + shift * treated
    expected = stats.ttest_ind(values[treated], values[~treated]).pvalue
    assert profile_p(values[:, None], treated) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("factors", [1, 5, 100])
def test_rotation_p_is_uniform_for_two_against_two_whatever_the_covariance(factors):
    rng = np.random.default_rng(factors)
    loadings = rng.normal(size=(factors, 300))
    treated = np.arange(4) < 2
    p = [profile_p(rng.normal(size=(4, factors)) @ loadings, treated) for _ in range(400)]
    assert stats.kstest(p, "uniform").pvalue > 0.01
    shifted = rng.normal(size=(4, factors)) @ loadings + 30 * np.outer(treated, loadings.sum(0))
    assert profile_p(shifted, treated) < 0.01


def test_q_is_benjamini_hochberg_for_one_measure_or_one_candidate():
    p = np.random.default_rng(0).random(40) ** 3
    expected = stats.false_discovery_control(p)
    assert screen_q(p, np.arange(40), np.ones(40)) == pytest.approx(expected)
    assert screen_q(p, np.zeros(40), np.ones(40)) == pytest.approx(expected)


def test_q_of_a_worked_example():
    p = np.array([0.001, 0.004, 0.03, 0.9, np.nan, 0.5])
    q = screen_q(p, np.array([0, 0, 1, 1, 2, 2]), np.ones(6))
    # Simes gives the three candidates 0.002, 0.06 and 0.5.
    assert q == pytest.approx([0.006, 0.012, 0.09, 0.9, np.nan, 0.5], nan_ok=True)


def test_true_hits_with_many_measures_let_in_no_more_false_candidates():
    rng = np.random.default_rng(0)
    candidates = np.repeat(np.arange(3000), 10)
    p = np.where(candidates < 600, 1e-9, rng.random(len(candidates)))
    found = np.unique(candidates[screen_q(p, candidates, np.ones(len(p))) <= 0.05])
    assert 0.02 < (found >= 600).mean() < 0.06
