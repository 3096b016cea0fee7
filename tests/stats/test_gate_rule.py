"""The gate's rule, against SciPy's intervals and by seeded simulation."""

import numpy as np
import pytest
from scipy import stats

from pytest_humanbench.stats.gate import Look, Stakes, battery_mean, decide, times_needed
from pytest_humanbench.stats.gate_losses import by_wording, distances_within, figure_rows


def two_looks(changes, **fields):
    return decide(Look(changes[..., :12], 12, **fields), Look(changes, 48, **fields))


def state(changes, stakes=None, **fields):
    look = Look(np.array([changes], float), len(changes), **fields)
    decision = decide(look, look, stakes)
    worse = "gross" if decision.is_gross[0] else "worse"
    return worse if decision.is_worse[0] else "cleared" if decision.is_cleared[0] else "undecided"


def test_bounds_are_students_with_the_tail_shared_by_the_rows():
    changes = np.random.default_rng(0).normal(0, 0.01, (5, 48))
    figures, first = two_looks(changes).figures, changes[0, :12]
    assert figures.high[0] == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval(0.95).high)
    assert figures.low[0] == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval(1 - 0.005 / 5).low)
    widened = two_looks(changes, people_variance=0.01**2).figures
    assert widened.error[0] == pytest.approx(np.hypot(stats.sem(first), 0.01))


def test_the_stated_rates_hold_on_the_margins():
    noise = np.random.default_rng(0).normal(0, 0.05, (4000, 5, 48))
    assert 0.002 < two_looks(noise + 0.02).is_worse.any(axis=1).mean() < 0.008
    assert 0.035 < two_looks(noise + 0.05).is_cleared.mean() < 0.05
    assert 0.002 < (battery_mean(noise[..., :12] + 0.005, np.zeros(5)).low > 0.005).mean() < 0.008


def test_a_cleared_row_stays_cleared_and_another_gets_a_second_look():
    changes = np.array([[0.0] * 12 + [0.5] * 36, [0.1, -0.1] * 24, [0.2, 0.0] * 24])
    decision = two_looks(changes)
    assert decision.had_second_look.tolist() == [False, True, True]
    assert (decision.is_cleared.tolist(), decision.is_worse.tolist()) == ([True, True, False], [False, False, True])


@pytest.mark.parametrize(
    ("changes", "fields", "found"),
    [
        ([0] * 12, {}, "cleared"),
        ([0] * 11, {}, "undecided"),
        ([0] * 11 + [np.nan], {}, "undecided"),
        ([np.nan] * 12, {}, "undecided"),
        ([0.03] * 12, {}, "worse"),
        ([0.03] * 12, {"people_variance": 0.02**2}, "undecided"),
        ([0.03] * 12, {"people_variance": 0.02**2, "drift_high": 0.04}, "cleared"),
        ([0] * 12, {"units": 60}, "undecided"),
        ([0] * 12, {"units": 80}, "cleared"),
        ([0] * 12, {"has_gross_part": True}, "undecided"),
        ([0.16] * 4, {}, "worse"),
        ([0.16] * 4, {"units": 100, "sampling_error": 0.07}, "undecided"),
        ([0.04], {}, "undecided"),
        ([0.06], {}, "worse"),
        ([0.06], {"units": 1}, "undecided"),
        ([0, 0, 0.3, 0.4], {}, "undecided"),
        ([0, 0, 0.4, 0.5], {}, "gross"),
        ([0, 0, 0.4, 0.5], {"units": 48, "sampling_error": 0.1}, "undecided"),
        ([0, 0, 0.4, 0.5], {"units": 4, "sampling_error": 0.1}, "gross"),
    ],
)
def test_states(changes, fields, found):
    assert state(changes, **fields) == found


def test_stakes():
    assert state([0.015] * 12) == "cleared" and state([0.015] * 12, Stakes(tightness=0.5)) == "worse"
    assert state([0.5] * 12, Stakes(can_be_worse=False)) == "undecided"
    assert state([0, 0, 0.4, 0.5], Stakes(is_few_by_design=True), units=4, sampling_error=0.1) == "undecided"


def test_the_wordings_that_are_asked_for_would_decide():
    def changes(count):
        return [0.02 + 0.15, 0.02 - 0.15] * (count // 2)

    needed = round(48 * times_needed(0.02, stats.sem(changes(48)), 0, rows=1, tightness=1))
    assert (state(changes(needed + 2)), state(changes(needed - 10))) == ("cleared", "undecided")
    assert times_needed(0.03, 0.03, 0.02**2, rows=1, tightness=1) == np.inf


def test_pseudo_values_of_a_mean_are_the_wordings_own():
    means = np.array([0.1, 0.5, 0.2, 0.9])
    assert by_wording(figure_rows(8 * means, np.full(4, 8.0), pooled=True), pooled=True) == pytest.approx(means)


def test_distances_within_segments():
    rng = np.random.default_rng(0)
    values, shares = rng.random((2, 3, 7)), rng.dirichlet(np.ones(7), (2, 3))
    segments = np.broadcast_to(np.arange(3)[:, None], values.shape).ravel()
    surplus = (shares * [[[1]], [[-1]]]).ravel()
    expected = [stats.wasserstein_distance(*values[:, each], *shares[:, each]) for each in range(3)]
    assert distances_within(segments, values.ravel(), surplus, 3, is_nominal=False) == pytest.approx(expected)
    options = np.tile(np.arange(7.0), 6)
    assert distances_within(segments, options, surplus, 3, True) == pytest.approx(abs(shares[0] - shares[1]).sum(1) / 2)
