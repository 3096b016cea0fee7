"""The permutation core against direct computation, and the gate's error rates by seeded simulation."""

from itertools import combinations

import numpy as np
import pytest
from pytest_humanbench.stats.gate_splits import Pooled, Splits

from pytest_humanbench.stats.distance import wasserstein
from support.gate_runs import ANCHORS, compare, draw, failure_rate, level


@pytest.mark.parametrize(("decimals", "tolerance"), [(2, 1e-5), (6, 1e-3)])
def test_every_split_has_the_statistics_of_its_own_units(decimals, tolerance):
    rng, humans, splits = np.random.default_rng(0), ANCHORS["rows"].humans(), Splits(20, seed=0)
    units = [None, [], *(rng.random(rng.integers(1, 6)).round(decimals).tolist() for _ in range(68))]
    pooled = Pooled(units[:30], units[30:], splits)
    chosen = np.concatenate(list(splits.candidate_sums((30, 40), np.eye(70))))
    assert chosen[0].tolist() == [0] * 30 + [1] * 40 and (chosen.sum(axis=1) == 40).all()
    distances = pooled.distance(humans, 0, 1)
    for split, row in enumerate(chosen):
        for side in (0, 1):
            own = [unit for unit, where in zip(units, row, strict=True) if where == side]
            values = [value for unit in own for value in unit or ()]
            assert distances[side, split] == pytest.approx(wasserstein(values, humans), abs=tolerance)
            assert pooled.decisions.sd[side, split] == pytest.approx(np.std(values))
            assert pooled.units.mean[side, split] == pytest.approx(np.mean([np.mean(unit) for unit in own if unit]))
            assert pooled.unusable_share[side, split] == pytest.approx(own.count(None) / len(own))


def test_one_comparison_has_the_exact_permutation_p_value():
    before, after = [1, 1, 1, 0, 1, 1], [0, 0, 1, 0, 0, 0]

    def change(chosen):
        pool = np.array(before + after)
        return abs(pool[list(chosen)].mean() - 0.65) - abs(np.delete(pool, chosen).mean() - 0.65)

    exact = np.mean([change(each) >= change(range(6, 12)) - 1e-9 for each in combinations(range(12), 6)])
    report = compare({"game.level": level(before, "binary")}, {"game.level": level(after, "binary")})
    assert [row.loss for row in report.rows] == ["mean", "invalid"]
    assert report.rows[0].p_value == pytest.approx(exact, abs=3 * np.sqrt(exact * (1 - exact) / 10_000))


def test_copies_of_a_comparison_cost_no_power_but_independent_ones_do():
    rng = np.random.default_rng(1)
    runs = draw(rng, 0.5, 0.2, 100), draw(rng, 0.57, 0.2, 100)

    def p_value(others):
        cases = (
            {f"game.f{n}": level(each, "summary", label=f"m{n}") for n, each in enumerate([run, *others(run)])}
            for run in runs
        )
        return compare(*cases, shuffles=999).rows[0].p_value

    alone = p_value(lambda run: [])
    assert p_value(lambda run: [run] * 20) == alone < 0.1
    assert p_value(lambda run: [draw(rng, 0.5, 0.2, 100) for _ in range(20)]) > 3 * alone


def test_an_unchanged_model_rarely_fails():
    assert failure_rate(150, shuffles=199, games=1, perturbations=1)[0] <= 0.02


@pytest.mark.parametrize("change", ["move", "summary_move", "collapse", "summary_collapse", "effect", "between"])
def test_power_at_100_units(change):
    assert failure_rate(10, change, shuffles=499, games=1, perturbations=1)[0] >= 0.9


def test_a_model_that_moves_to_people_passes():
    assert failure_rate(10, "human", shuffles=499, perturbations=0)[0] == 0


def test_the_stated_smallest_change_is_caught_about_four_times_in_five():
    rng = np.random.default_rng(2)

    def report(change):
        runs = ({"game.level": level(draw(rng, mean, 0.2, 60), "summary")} for mean in (0.5, 0.5 + change))
        return compare(*runs, shuffles=499)

    stated = np.median([report(0).rows[0].detectable for _ in range(9)])
    assert 0.65 <= np.mean([not report(stated).passed for _ in range(100)]) <= 0.93
