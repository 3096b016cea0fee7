import math

import numpy as np
import pytest
from scipy import stats

from pytest_humanbench.stats.published import mann_whitney, regression, smoothing_model, t_test

# R's `sleep` data.
DRUG_1 = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
DRUG_2 = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_two_sample_t_matches_r():
    found = t_test(DRUG_1, DRUG_2, "two-sided")
    assert (found.estimate, found.statistic, found.p_value) == pytest.approx((-1.58, -1.8608, 0.07919), abs=5e-5)


@pytest.mark.parametrize("direction", ["greater", "less", "two-sided"])
def test_t_matches_scipy(direction):
    for ours, theirs in [
        (t_test(DRUG_2, 1, direction), stats.ttest_1samp(DRUG_2, 1, alternative=direction)),
        (t_test(DRUG_2[:6], DRUG_1, direction), stats.ttest_ind(DRUG_2[:6], DRUG_1, alternative=direction)),
    ]:
        assert (ours.statistic, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_mann_whitney_matches_r():
    found = mann_whitney([0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46], [1.15, 0.88, 0.90, 0.74, 1.21])
    assert (found.statistic, found.p_value) == pytest.approx((35, 0.1272), abs=5e-5)


def test_regression_matches_scipy():
    ours, theirs = regression(DRUG_2, {"x": DRUG_1}, direction="two-sided"), stats.linregress(DRUG_1, DRUG_2)
    assert (ours.estimate, ours.error, ours.p_value) == pytest.approx((theirs.slope, theirs.stderr, theirs.pvalue))


def test_clustering_keeps_the_error_rate_where_slopes_differ_by_person():
    rng = np.random.default_rng(0)
    person, x = np.repeat(np.arange(25), 20), np.tile(np.arange(20.0), 25)
    outcomes = [rng.normal(size=25)[person] * (x - 9.5) + rng.normal(size=500) for _ in range(150)]
    pooled, clustered = (
        np.mean([regression(y, {"x": x}, clusters).p_value < 0.05 for y in outcomes]) for clusters in (None, [*person])
    )
    assert pooled > 0.2
    assert 0.01 < clustered < 0.1


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        (lambda: t_test([], 0), "no values"),
        (lambda: t_test([1, math.nan], 0), "no values"),
        (lambda: t_test([0.3, 0.1 + 0.2], 0), "constant"),
        (lambda: t_test([2], [1]), "constant"),
        (lambda: mann_whitney([1, 2], []), "no values"),
        (lambda: mann_whitney([1, 1], [1, 1]), "constant"),
        (lambda: regression([], {"x": []}), "too few"),
        (lambda: regression([0.3, 0.1 + 0.2, 0.3, 0.3], {"x": [1, 2, 3, 4]}), "outcome is constant"),
        (lambda: regression([1, 3, 2, 5], {"x": [7, 7, 7, 7]}), "regressor is constant"),
        (lambda: regression([2, 4, 6, 8], {"x": [1, 2, 3, 4]}), "exact"),
        (lambda: regression([1, 3, 2, 5], {"x": [1, 2, 3, 4]}, "aaaa"), "one cluster"),
        (lambda: regression([1, 3, 2] * 2, {"x": [1, 2, 3] * 2}, "aaabbb"), "agree exactly"),
        (lambda: smoothing_model([[1, 2, 3]] * 2, [[1, 2, 3]] * 2)[0], "four forecasts"),
    ],
)
def test_data_that_allow_no_test_give_the_reason_and_no_p_value(test, problem):
    row = test().row()
    assert problem in row["test"]
    assert row["p"] is None


def test_the_smoothing_model_recovers_a_known_reaction_and_its_error():
    rng = np.random.default_rng(0)
    alphas = rng.normal(0.6, 0.15, 40)
    demands = 500 + rng.normal(0, 40, (40, 50)).cumsum(axis=1) + rng.normal(0, 10, (40, 50))
    forecasts = np.full((40, 50), 500.0)
    for t in range(49):
        forecasts[:, t + 1] = forecasts[:, t] + alphas * (demands[:, t] - forecasts[:, t]) + rng.normal(0, 4, 40)

    test, values = smoothing_model(demands, forecasts, against=0.94, direction="less")
    assert test.estimate == pytest.approx(alphas.mean(), abs=0.04)
    assert test.p_value < 1e-6
    assert np.mean(values) == pytest.approx(test.estimate)
    assert stats.sem(values) == pytest.approx(test.error, rel=0.25)
    assert np.corrcoef(values, alphas)[0, 1] > 0.7
