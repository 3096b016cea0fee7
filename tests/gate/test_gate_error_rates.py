"""The gate's error rates by seeded simulation: a small version of benchmarks/gate_error_rates.py."""

import numpy as np
import pytest

from pytest_humanbench.gate.resampled import ResampledPeople
from support.gate_runs import compare
from support.simulated_releases import ANSWERS, KINDS, as_cases, decided, light_of, lights, release, varied_cases

IDENTICAL, ROUNDED, RETRAINED, MUCH_WORSE, WORSE = KINDS


@pytest.mark.parametrize("units", [None, 25], ids=["exact", "sampled"])
def test_the_five_kinds_of_release(units):
    found = {kind: lights(kind, 30, studies=12, units=units) for kind in KINDS}
    for kind in (IDENTICAL, ROUNDED, RETRAINED):
        assert found[kind]["red"] == 0 and found[kind]["green"] >= 90
    assert found[MUCH_WORSE]["red"] >= 90
    assert found[WORSE]["green"] <= 10


@pytest.mark.parametrize("units", [None, 8], ids=["exact", "sampled"])
@pytest.mark.parametrize("kind", [RETRAINED, MUCH_WORSE, WORSE])
def test_the_whole_gate_gives_the_simulations_figures(kind, units):
    made = release(np.random.default_rng(1), *KINDS[kind], studies=10, units=units)
    before, after, anchors = as_cases(made)
    people, shares, sds = ResampledPeople(anchors), [], []
    for id, anchor in anchors.items():
        points, drawn = people.distribution(id)
        shares.append(drawn @ np.isclose(points[:, None], ANSWERS))
        sds.append(people.sd(id, anchor.humans().sd))
    decision, battery = decided(made, np.stack(shares), np.stack(sds))

    report = compare(before, after, anchors)
    rows = [row for loss in ("distance", "spread", "invalid") for row in report.rows if row.loss == loss]
    assert report.light == light_of(decision, battery)
    assert [row.state == "cleared" for row in rows] == decision.is_cleared.tolist()
    assert [row.wordings == 48 for row in rows] == decision.had_second_look.tolist()
    for name in ("change", "low", "high"):
        assert [getattr(row, name) for row in rows] == pytest.approx(getattr(decision.figures, name), abs=5e-4)
    assert report.battery.low == pytest.approx(battery.low, abs=1e-4)


@pytest.mark.parametrize("units", [None, 8], ids=["exact", "sampled"])
def test_a_retrained_model_is_red_through_no_kind_of_loss(units):
    reports = [compare(*varied_cases(np.random.default_rng(seed), studies=4, units=units)) for seed in range(5)]
    assert {row.loss for row in reports[0].rows} == {"distance", "mean", "spread", "effect", "sensitivity", "invalid"}
    assert "red" not in [report.light for report in reports]
