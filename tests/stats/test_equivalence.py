import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pytest_humanbench.stats.equivalence import (
    MeanInterval,
    difference,
    padded_interval,
    plain_tost,
    proportion_interval,
    summary_interval,
    t_interval,
    three_way,
    units_needed,
)

pytestmark = pytest.mark.filterwarnings("error")

# Bin Tareaf 2026 (SILICA), Table 3: eleven models' mean and SD over 30 public goods runs.
FIRST_ROUND = [(0.15, 0.17), (0.5, 0), (1, 0), (1, 0), (0.57, 0.02), (0.4, 0), (0.5, 0), (0.5, 0.04)]
FIRST_ROUND += [(0.53, 0.05), (0.54, 0.08), (0.55, 0.1)]
LAST_ROUND = [(0, 0), (0.5, 0), (1, 0), (1, 0), (0.79, 0.09), (0.48, 0.04), (0.89, 0.03), (0.99, 0.02)]
LAST_ROUND += [(0.79, 0.07), (0.78, 0.1), (0.97, 0.04)]


def thirty_values(mean, sd):
    return mean + sd * math.sqrt(29 / 30) * np.tile([-1, 1], 15)


def verdict(values, anchor, margin):
    return three_way(difference(padded_interval(values), MeanInterval(anchor, anchor, anchor)), margin)


def test_a_constant_answer_keeps_a_width():
    assert padded_interval([0.5] * 30) == approx((0.5, 0.45248, 0.54752), abs=1e-5)


def test_clopper_pearson_matches_scipy():
    assert proportion_interval(7, 50, alpha=0.025) == approx((0.14, 0.0581917, 0.2673960), abs=1e-7)


@pytest.mark.parametrize(("successes", "n"), [(0, 1), (1, 1), (0, 30), (7, 50), (29, 30), (30, 30)])
def test_the_padded_interval_is_clopper_pearson_on_binary_data(successes, n):
    assert padded_interval([1] * successes + [0] * (n - successes)) == approx(proportion_interval(successes, n))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_the_padded_interval_holds_the_mean_and_mirrors(values):
    mean, low, high = padded_interval(values)
    assert -1e-9 <= low <= mean + 1e-9 and mean - 1e-9 <= high <= 1 + 1e-9
    assert padded_interval([1 - value for value in values]) == approx((1 - mean, 1 - high, 1 - low), abs=1e-6)


def test_unscaled_values_are_refused():
    with pytest.raises(ValueError, match=r"50 is outside \[0, 1\]"):
        padded_interval([0.5, 50])


def test_impossible_proportions_are_refused():
    with pytest.raises(ValueError, match="impossible"):
        proportion_interval(31, 30)


def test_the_toster_vignette_summary_example():
    gap = difference(summary_interval(5.25, 0.95, 95), summary_interval(5.22, 0.83, 89))
    assert gap == approx((0.03, -0.188, 0.248), abs=5e-4)
    assert three_way(gap, 0.429) == "equivalent"


def test_the_t_interval_matches_scipy():
    from scipy.stats import ttest_1samp

    values = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
    assert t_interval(values)[1:] == approx(tuple(ttest_1samp(values, 0).confidence_interval(0.9)))


def test_each_end_of_a_difference_takes_the_errors_that_push_it_outwards():
    assert difference(MeanInterval(10, 7, 15), MeanInterval(4, -8, 8)) == approx((6, 6 - 5, 6 + 13))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (-0.09, 0.09, "equivalent"),
        (0.11, 0.3, "different"),
        (-0.3, -0.11, "different"),
        (0.05, 0.15, "inconclusive"),
        (-0.2, 0.2, "inconclusive"),
        (0.0, 0.1, "inconclusive"),
        (math.nan, 0.05, "inconclusive"),
    ],
)
def test_three_way(low, high, expected):
    assert three_way(MeanInterval((low + high) / 2, low, high), 0.1) == expected


@pytest.mark.parametrize(
    "estimate",
    [
        padded_interval([]),
        padded_interval([0.5]),
        padded_interval([0.5] * 99 + [math.nan]),
        t_interval([]),
        t_interval([0.5]),
        t_interval([0.5] * 100),
        t_interval([0.5, 0.5 + 1e-15] * 50),
        t_interval([0.5, math.inf]),
        summary_interval(0.5, 0.01, 1),
        proportion_interval(0, 0),
    ],
)
def test_too_little_evidence_is_inconclusive(estimate):
    assert all(type(field) is float for field in estimate)
    assert three_way(difference(estimate, MeanInterval(0.5, 0.5, 0.5)), 0.1) == "inconclusive"


@pytest.mark.parametrize(("table", "anchor", "equivalent"), [(FIRST_ROUND, 0.5, 8), (LAST_ROUND, 0.15, 0)])
def test_plain_tost_gives_silicas_counts(table, anchor, equivalent):
    verdicts = [plain_tost(thirty_values(mean, sd), anchor, 0.1) for mean, sd in table]
    assert verdicts.count("equivalent") == equivalent


def test_only_plain_tost_passes_a_constant_on_the_margin():
    assert plain_tost([0.4] * 30, 0.5, 0.1) == "equivalent"
    assert verdict([0.4] * 30, 0.5, 0.1) == "inconclusive"


@pytest.mark.parametrize("values", [[], [0.5], [0.5, math.nan]])
def test_plain_tost_needs_two_values(values):
    assert plain_tost(values, 0.5, 0.1) == "inconclusive"


@pytest.mark.parametrize(("margin", "mid_scale", "at_a_bound"), [(0.05, 29, 59), (0.1, 14, 29), (0.15, 9, 19)])
def test_the_fewest_units_with_which_a_constant_passes(margin, mid_scale, at_a_bound):
    assert units_needed(0, margin) == mid_scale
    for answer, n in ((0.5, mid_scale), (1.0, at_a_bound)):
        assert verdict([answer] * n, answer, margin) == "equivalent"
        assert verdict([answer] * (n - 1), answer, margin) == "inconclusive"


@pytest.mark.parametrize(
    ("sd", "margin", "simulated"),
    [(0.1, 0.05, (59, 68)), (0.2, 0.1, (44, 55)), (0.28, 0.05, (289, 354)), (0.5, 0.15, (98, 122))],
)
def test_units_needed_is_close_to_simulated_sizes(sd, margin, simulated):
    assert (units_needed(sd, margin), units_needed(sd, margin, power=0.9)) == approx(simulated, rel=0.04)


def test_an_uncertain_anchor_needs_more_units_or_can_never_pass():
    assert units_needed(0.2, 0.1, anchor_half_width=0.08) > 2 * units_needed(0.2, 0.1)
    assert units_needed(0.2, 0.1, anchor_half_width=0.1) is None
    assert units_needed(math.nan, 0.1) is None
