import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from pytest_humanbench.stats.replication import (
    above_other,
    above_zero,
    covariance,
    positive_slope,
    rank_correlation,
    slope,
    smoothing_alpha,
)
from pytest_humanbench.stats.shuffles import sign_flip_p

pytestmark = pytest.mark.filterwarnings("error")

# Student's sleep data, as in R and in TOSTER's vignette on t tests.
FIRST_DRUG = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2])
SECOND_DRUG = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


def test_welch_matches_r_and_toster():
    effect = above_other(FIRST_DRUG, SECOND_DRUG)
    assert (effect.estimate, effect.low, effect.high) == approx((-1.58, -3.05338, -0.10662), abs=1e-5)
    assert 2 * (1 - effect.p_value) == approx(0.07939, abs=1e-5)
    assert above_other(FIRST_DRUG + 0.5, SECOND_DRUG).p_value == approx(0.8901, abs=1e-4)


def test_untied_data_without_a_lower_tail_get_the_plain_t_test():
    effect = above_zero(SECOND_DRUG)
    assert effect.method == "t"
    assert effect.p_value == approx(stats.ttest_1samp(SECOND_DRUG, 0, alternative="greater").pvalue)


def test_a_long_lower_tail_weakens_the_evidence():
    values = 1.4 - np.random.default_rng(0).exponential(size=60)
    assert above_zero(values).p_value > 2 * stats.ttest_1samp(values, 0, alternative="greater").pvalue


def test_a_constant_effect_needs_seven_units():
    assert above_zero([0.3] * 6).p_value == approx(1 / 64)
    assert above_zero([0.3] * 7).p_value == approx(1 / 128)


@pytest.mark.parametrize("value", [0.0, -0.3, 0.1 + 0.2 - 0.3])
def test_a_constant_that_is_not_above_zero_never_replicates(value):
    assert above_zero([value] * 300).p_value == 1


def test_unequal_rounding_errors_never_replicate():
    assert above_zero([1e-17, 3e-17, 6e-17] * 100).p_value == 1


def test_a_share_against_a_threshold_gets_the_binomial_test():
    effect = above_zero(np.array([1] * 29 + [0]) - 0.85)
    assert effect.p_value == approx(stats.binomtest(29, 30, 0.85, alternative="greater").pvalue)


@pytest.mark.parametrize("nonzero", [[1] * 6, [1, 1, 1, 1, 1.1, 1.2]])
def test_six_units_among_zeros_are_not_enough(nonzero):
    values = nonzero + [0] * 200
    assert stats.ttest_1samp(values, 0, alternative="greater").pvalue < 0.01
    assert above_zero(values).p_value == approx(1 / 64)


def test_simulated_sign_flips_agree_with_enumeration():
    values = np.array([1.0, 2, 2, 3, 3, 3, 1, 2, 4, 1, 2, 3, -1, -2, -1])
    exact = stats.permutation_test(
        (values,), np.sum, permutation_type="samples", alternative="greater", n_resamples=np.inf
    )
    assert sign_flip_p(values, seed=0) == approx(exact.pvalue, rel=0.4)


def test_constant_arms_are_compared_by_permutation():
    assert above_other([1] * 5, [0] * 5).p_value == approx(1 / math.comb(10, 5))
    assert above_other([0] * 5, [1] * 5).p_value == approx(1)
    assert above_other([0.3] * 50, [0.1 + 0.2] * 50).p_value == 1


def test_a_small_constant_arm_does_not_beat_a_large_one_with_rare_lapses():
    small, large = [1] * 10, [1] * 285 + [0] * 15
    assert above_other(small, large).p_value == approx(stats.fisher_exact([[10, 0], [285, 15]], "greater")[1])


def test_a_slope_has_the_robust_interval_of_statsmodels():
    from statsmodels.regression.linear_model import OLS

    rng = np.random.default_rng(0)
    x = rng.random(80)
    y = (rng.random(80) < x).astype(float)
    fit = OLS(y, np.column_stack([np.ones(80), x])).fit(cov_type="HC3", use_t=True)
    effect = positive_slope(x, y)
    assert (effect.estimate, effect.low, effect.high) == approx((fit.params[1], *fit.conf_int(0.1)[1]))
    assert effect.p_value < 0.01 < positive_slope(-x, y).p_value


def test_a_perfect_line_needs_enough_units():
    assert positive_slope([1, 2, 3], [2, 4, 6]).p_value == approx(1 / 6, abs=0.03)
    assert positive_slope(range(10), range(10)).p_value < 0.01
    assert positive_slope(range(5000), range(5000)).p_value < 0.01


def test_one_odd_unit_makes_no_slope():
    assert positive_slope([5] * 29 + [9], [1] * 29 + [8]).p_value == approx(1 / 30)


@pytest.mark.parametrize(
    "effect",
    [
        lambda: above_zero([]),
        lambda: above_zero([1]),
        lambda: above_zero([1] * 50 + [math.nan]),
        lambda: above_other([], [1, 2]),
        lambda: above_other([2], [1]),
        lambda: above_other([5, 6, math.inf], [1, 2]),
        lambda: positive_slope([], []),
        lambda: positive_slope([1], [1]),
        lambda: positive_slope([1, 2], [1, 2]),
        lambda: positive_slope([0.1] * 30, range(30)),
        lambda: positive_slope(range(30), [0.1] * 30),
    ],
)
def test_undefined_effects_never_replicate(effect):
    result = effect()
    assert not result.p_value < 0.01
    assert {type(field) for field in (result.estimate, result.low, result.high, result.p_value)} == {float}


def test_slope_and_covariance():
    assert slope(FIRST_DRUG, SECOND_DRUG) == approx(np.polyfit(FIRST_DRUG, SECOND_DRUG, 1)[0])
    assert covariance(FIRST_DRUG, SECOND_DRUG) == approx(np.cov(FIRST_DRUG, SECOND_DRUG)[0, 1])


def test_rounding_errors_never_become_a_slope():
    rounds = np.arange(1, 11) / 10
    assert slope(rounds, [0.1] * 10) == 0.0
    assert slope(rounds, [0.1, 0.3, 0.7, 0.2, 0.9, 0.9, 0.2, 0.7, 0.3, 0.1]) == 0.0
    assert covariance([0.3] * 5 + [0.1 + 0.2] * 5, rounds) == 0.0
    assert math.isnan(slope([0.1] * 10, rounds))
    assert math.isnan(slope([], [])) and math.isnan(slope([1], [1]))


def test_unpaired_values_are_refused():
    with pytest.raises(ValueError, match="3 and 2"):
        slope([1, 2, 3], [1, 2])


@pytest.mark.parametrize("final_forecast", [True, False])
def test_an_exact_smoother_gives_back_its_alpha(final_forecast):
    demands, forecasts = np.random.default_rng(0).normal(500, 10, 30), [500.0]
    for demand in demands if final_forecast else demands[:-1]:
        forecasts.append(forecasts[-1] + 0.3 * (demand - forecasts[-1]))
    assert smoothing_alpha(demands, forecasts) == approx(0.3)


def test_jitter_is_not_read_as_a_reaction():
    rng = np.random.default_rng(0)
    people = [(rng.normal(500, 10, 50), rng.normal(500, 5, 50)) for _ in range(300)]
    assert np.mean([slope((d - f)[:-1], np.diff(f)) for d, f in people]) == approx(0.2, abs=0.02)
    assert np.mean([smoothing_alpha(d, f) for d, f in people]) == approx(0, abs=0.04)


@pytest.mark.parametrize(("demands", "forecasts"), [([], []), ([1, 2], [1, 2]), ([5] * 4, [1, 2, 3, 4])])
def test_alpha_is_undefined_without_changes_in_demand(demands, forecasts):
    assert math.isnan(smoothing_alpha(demands, forecasts))


def test_rank_correlation_matches_scipy_with_ties():
    x, y = np.random.default_rng(0).integers(5, size=(2, 40))
    assert rank_correlation(x, y) == approx(stats.spearmanr(x, y).statistic)
    assert math.isnan(rank_correlation(x, [1] * 40)) and math.isnan(rank_correlation([], []))
