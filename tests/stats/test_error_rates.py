"""Seeded simulations in one wording. `pytest -s` prints these rates.

| Wrong verdict | Data | Runs | Aim | Ours | Plain t |
|---|---|---|---|---|---|
| Level equivalent | Worst of six two-valued families, 30 units | exact | 5% | 5.0% | 94% |
| Distribution equivalent | 100 units a side, five similar decisions each | 300 | 5% | 4.0% | |
| Mean above 0 | Normal; long lower tail; 80% on top. 100 units | 3,000 | 1% | 1.2%; 1.2%; 0.1% | 1.2%; 2.4%; 2.9% |
| | A share of 0.9 against 0.9, with 100 units; 30 | 3,000 | 1% | 0.7%; 4.5% | 2.5% |
| One arm above another | 15 against 100 units; worst of three shapes | 1,000 | 1% | 0.8% | |
| Any shift | 12 contrasts of 10 units against 30 | 300 | 5% | 2.3% | |
"""

import math

import numpy as np
import pytest
from scipy import stats

from pytest_humanbench.stats.contrasts import holm, permutation_p
from pytest_humanbench.stats.distance import Humans, distance_interval
from pytest_humanbench.stats.equivalence import (
    MeanInterval,
    difference,
    padded_interval,
    plain_tost,
    t_interval,
    three_way,
    units_needed,
)
from pytest_humanbench.stats.replication import above_other, above_zero, positive_slope

MARGIN = 0.1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rate(label, outcomes):
    print(f"\n{label}: {np.mean(outcomes):.1%} of {len(outcomes)}")
    return np.mean(outcomes)


def at_most(alpha, runs):
    """Alpha, plus what chance can add in a simulation of this size."""
    return alpha + 2.5 * math.sqrt(alpha * (1 - alpha) / runs)


def level(values, anchor, alpha=0.05):
    return three_way(difference(padded_interval(values, alpha), MeanInterval(anchor, anchor, anchor)), MARGIN)


@pytest.mark.parametrize("n", [30, 100])
def test_false_equivalence_over_two_valued_answers(n):
    """Exact: every sample is enumerated, for a model whose true mean is one margin above the anchor."""
    worst_padded = worst_plain = 0
    counts = np.arange(n + 1)
    for usual, rare in [(0, 1), (0.2, 1), (0.5, 1), (0.8, 1), (0.3, 0.7), (0.5, 0.6)]:
        samples = [[rare] * k + [usual] * (n - k) for k in counts]
        padded = np.array([padded_interval(sample) for sample in samples])
        plain = np.array([t_interval(sample) if 0 < k < n else [sample[0]] * 3 for k, sample in enumerate(samples)])
        for share in np.linspace(0.002, 0.998, 499):
            anchor = usual + share * (rare - usual) - MARGIN
            if anchor >= 0:
                chances = stats.binom.pmf(counts, n, share)
                passes = [(abs(ends[:, 1:] - anchor) < MARGIN).all(axis=1) for ends in (padded, plain)]
                worst_padded = max(worst_padded, chances @ passes[0])
                worst_plain = max(worst_plain, chances @ passes[1])
    print(f"\nworst false equivalence, {n} units: padded {worst_padded:.1%}, t {worst_plain:.1%}")
    assert 0.04 < worst_padded <= 0.05
    assert worst_plain > 0.5


def test_false_equivalence_against_a_sampled_anchor(rng):
    def run():
        gap = difference(padded_interval(rng.beta(2, 3, 300)), t_interval(rng.beta(1.5, 3.5, 100)))
        return three_way(gap, MARGIN) == "equivalent"

    assert 0.02 < rate("false equivalence, sampled anchor", [run() for _ in range(2000)]) < at_most(0.05, 2000)


def test_rare_extreme_answers_fool_only_the_plain_test(rng):
    samples = np.where(rng.random((500, 30)) < 0.03, 1, 0.59)
    assert np.mean([plain_tost(sample, 0.5, MARGIN) == "equivalent" for sample in samples]) > 0.3
    assert all(level(sample, 0.5) != "equivalent" for sample in samples)


def test_the_planned_number_of_units_has_its_power(rng):
    samples = rng.beta(2.625, 2.625, (1000, units_needed(0.2, MARGIN)))
    assert 0.75 < rate("power as planned", [level(x, 0.5) == "equivalent" for x in samples]) < 0.86


NULLS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "long lower tail": lambda rng, size: 1 - rng.exponential(size=size),
    "share of 0.9": lambda rng, size: (rng.random(size) < 0.9) - 0.9,
    "heaped": lambda rng, size: rng.choice(6, size, p=[0.05, 0.02, 0.03, 0.05, 0.05, 0.8]) - 4.43,
}


@pytest.mark.parametrize("name", NULLS)
def test_false_effects_in_one_sample(rng, name):
    samples = NULLS[name](rng, (3000, 100))
    t = samples.mean(axis=1) / samples.std(axis=1, ddof=1) * 10
    rate(f"false effect, {name}, plain t", t > stats.t.ppf(0.99, 99))
    assert rate(f"false effect, {name}", [above_zero(x).p_value < 0.01 for x in samples]) < at_most(0.01, 3000)


def test_a_rare_answer_that_was_never_seen_is_the_known_limit(rng):
    samples = NULLS["share of 0.9"](rng, (3000, 30))
    found = rate("false effect, share of 0.9, 30 units", [above_zero(x).p_value < 0.01 for x in samples])
    assert found == pytest.approx(0.9**30, abs=0.01)


@pytest.mark.parametrize("name", ["normal", "share of 0.9", "heaped"])
def test_false_effects_between_unequal_arms(rng, name):
    effects = [above_other(x[:15], x[15:]) for x in NULLS[name](rng, (1000, 115))]
    assert rate(f"false difference, {name}", [e.p_value < 0.01 for e in effects]) < at_most(0.01, 1000)


def test_false_slopes_with_a_rare_binary_outcome(rng):
    effects = [positive_slope(rng.integers(6, size=40) ** 2, rng.random(40) < 0.1) for _ in range(1000)]
    assert rate("false slope", [effect.p_value < 0.01 for effect in effects]) < at_most(0.01, 1000)


def test_the_safeguards_leave_the_power_of_the_t_test(rng):
    samples = rng.normal(0.35, 1, (1000, 100))
    plain = rate("power, plain t", stats.ttest_1samp(samples, 0, axis=1, alternative="greater").pvalue < 0.01)
    assert rate("power", [above_zero(x).p_value < 0.01 for x in samples]) > plain - 0.02


def test_false_equivalence_of_distributions(rng):
    """The model is people moved by exactly the margin, and a unit's five decisions are alike."""

    def units(n):
        return (rng.integers(8, size=(n, 1)) + rng.integers(2, size=(n, 5))) / 10

    passes = [distance_interval(units(100) + MARGIN, Humans.from_units(units(100))).high < MARGIN for _ in range(300)]
    assert rate("false equivalence of distributions", passes) < at_most(0.05, 300)


def test_false_shifts_over_a_family_that_shares_its_baseline(rng, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels collects in each of the 300 corrections

    def run():
        baseline = rng.integers(4, size=30)
        return min(holm([permutation_p(rng.integers(4, size=10), baseline) for _ in range(12)])) < 0.05

    assert rate("any false shift in 12", [run() for _ in range(300)]) < at_most(0.05, 300)
