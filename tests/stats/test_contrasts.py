import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from pytest_humanbench.stats import contrasts
from pytest_humanbench.stats.contrasts import cliffs_delta, exact_mann_whitney_p, holm, permutation_p

pytestmark = pytest.mark.filterwarnings("error")

tied_arms = st.lists(st.integers(0, 4), min_size=2, max_size=5)


def enumerated(a, b, statistic, alternative):
    return stats.permutation_test((a, b), statistic, n_resamples=np.inf, alternative=alternative).pvalue


def test_mann_whitney_matches_r():
    a, b = [0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46], [1.15, 0.88, 0.90, 0.74, 1.21]
    result = exact_mann_whitney_p(a, b)
    assert result.exact and result.p_value / 2 == approx(0.1272, abs=5e-5)
    assert cliffs_delta(a, b) == approx(2 * 35 / 50 - 1)


@pytest.mark.parametrize(
    ("a", "b", "published"),
    [
        (range(10), range(10, 40), "2.4e-09"),
        ([0] * 10, [1] * 30, "2.4e-09"),
        ([1] * 5 + [0] * 5, [1] * 30, "7.7e-04"),
    ],
)
def test_silicas_exact_p_values(a, b, published):
    assert f"{exact_mann_whitney_p(a, b).p_value:.1e}" == published


@settings(max_examples=40)
@given(tied_arms, tied_arms)
def test_mann_whitney_with_ties_matches_enumeration(a, b):
    ranks = stats.rankdata(a + b)
    expected = enumerated(ranks[: len(a)], ranks[len(a) :], lambda x, y, axis: x.sum(axis), "two-sided")
    assert exact_mann_whitney_p(a, b).p_value == approx(expected)


def test_large_arms_get_the_normal_approximation_and_say_so():
    a, b = np.random.default_rng(0).integers(11, size=(2, 10_000))
    result = exact_mann_whitney_p(a, b)
    assert not result.exact and result.p_value == approx(stats.mannwhitneyu(a, b).pvalue)


def test_the_approximation_takes_over_smoothly(monkeypatch):
    a, b = np.random.default_rng(0).integers(11, size=(2, 60))
    exact = exact_mann_whitney_p(a + 1, b)
    monkeypatch.setattr(contrasts, "MOST_EXACT_PAIRS", 0)
    assert exact.exact and exact_mann_whitney_p(a + 1, b).p_value == approx(exact.p_value, abs=0.002)


def test_binary_arms_are_exact_at_any_size():
    result = exact_mann_whitney_p([1] * 12 + [0] * 9988, [1] * 2 + [0] * 9998)
    assert result.exact and result.p_value == approx(stats.fisher_exact([[12, 9988], [2, 9998]]).pvalue)


@given(tied_arms, tied_arms)
def test_cliffs_delta_counts_pairs(a, b):
    assert cliffs_delta(a, b) == approx(np.sign(np.subtract.outer(a, b)).mean())


def test_rounding_errors_are_ties():
    a, b = [0.1 + 0.2] * 30, [0.3] * 30
    assert (cliffs_delta(a, b), exact_mann_whitney_p(a, b).p_value, permutation_p(a, b)) == (0, 1, 1)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([0.1, 0.2, 0.2, 0.5], [0.3, 0.5, 0.7, 0.7, 0.9, 1, 0.6]),
        ([0.1, 0.9, 0.4], [0.3, 0.5, 0.7, 0.2, 1]),
        ([0, 0, 0, 1], [1, 1, 1, 1, 1, 1, 0]),
    ],
)
def test_the_permutation_test_agrees_with_enumeration(a, b):
    expected = enumerated(a, b, lambda x, y, axis: abs(x.mean(axis) - y.mean(axis)), "greater")
    assert permutation_p(a, b) == approx(expected, rel=0.2)
    assert permutation_p(a, b) == permutation_p(a, b)


@pytest.mark.parametrize("digits", [1, 12])
def test_large_arms_agree_with_the_t_test(digits):
    a, b = np.random.default_rng(0).random((2, 3000)).round(digits)
    assert permutation_p(a, b) == approx(stats.ttest_ind(a, b).pvalue, rel=0.2)


def test_a_clear_shift_survives_holm_over_a_large_family():
    assert holm([permutation_p(range(10), range(20, 50))], family_size=100) == approx([0.01])


@pytest.mark.parametrize("arm", [[], [0.5, math.nan]])
def test_a_missing_arm_gives_nan(arm):
    assert math.isnan(permutation_p(arm, [0, 1])) and math.isnan(cliffs_delta([0, 1], arm))
    assert math.isnan(exact_mann_whitney_p(arm, [0, 1]).p_value)


def test_holm_multiplies_each_by_the_number_left_and_keeps_their_order():
    assert holm([0.04, 0.001, 0.03, 0.6, 0.01, 0.01, 0.7]) == approx([0.12, 0.007, 0.12, 1, 0.06, 0.06, 1])


def test_undefined_and_deselected_contrasts_stay_in_the_family():
    assert holm([0.01, math.nan, 0.02]) == approx([0.03, 1, 0.04])
    assert holm([0.01, 0.02], family_size=3) == approx([0.03, 0.04])
    assert holm([]) == []
    with pytest.raises(ValueError, match="family of 1"):
        holm([0.01, 0.02], family_size=1)
