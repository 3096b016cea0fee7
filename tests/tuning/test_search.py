import asyncio
from statistics import median

import pytest

from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.models.registry import resolve_model
from pytest_humanbench.tuning import space
from pytest_humanbench.tuning.records import by_temperature
from pytest_humanbench.tuning.search import Point, RunScore, best_point, observations, search
from support.sampled_model import KnownBest

GRID, FINE = space.settings(space.GRID), space.settings(space.FINE)


def point(*distances, temperature=1.0):
    return Point(Sampling(temperature), [RunScore(each, float(each is not None), 0.5) for each in distances])


def test_the_grid_has_sixteen_settings_at_each_of_nine_temperatures():
    assert len(set(GRID)) == 144
    assert sum(each.temperature == 1.7 for each in GRID) == 16
    assert set(GRID) < set(FINE)


@pytest.mark.parametrize(
    ("model", "dropped", "kept", "left_out"),
    [
        ("local:any", (), 144, {}),
        ("vllm:any", (), 80, {"vllm takes no temperature above 2": 64}),
        ("local:any", ("min_p",), 99, {"the server rejects min_p": 45}),
        ("ollama:any", (), 54, {"ollama does not take min_p": 45, "ollama does not take top_k": 45}),
    ],
)
def test_settings_that_a_server_would_not_apply_are_left_out_and_named(model, dropped, kept, left_out):
    found, reasons = space.honoured(GRID, resolve_model(model, {}), dropped)
    assert (len(found), reasons) == (kept, left_out)


def test_a_setting_switches_off_the_entrys_own_rule():
    assert space.in_place_of(Sampling(2.5, top_k=10), Sampling(top_p=0.9)) == Sampling(2.5, top_p=1.0, top_k=10)


def test_one_failed_run_fails_a_point_and_gives_it_the_worst_distance():
    points = [point(0.1, 0.2, 0.3), point(0.01, None, 0.01), point(0.4, 0.4, 0.4)]
    assert best_point(points) is points[0]
    means, noise = zip(*observations(points), strict=True)
    assert means == pytest.approx((0.2, 0.4, 0.4))
    assert noise[0] == pytest.approx(0.01 / 3)


def test_rates_by_temperature_count_failed_runs_too():
    (cool, hot) = by_temperature([point(0.2, 0.4), point(0.1, None, temperature=4.0), point(0.5, 0.5)])
    assert (cool.settings, cool.failed, cool.best_distance, cool.completion) == (2, 0, pytest.approx(0.3), 1)
    assert (hot.failed, hot.best_distance, hot.completion, hot.replication) == (1, None, 0.5, 0.5)


def test_fifteen_points_find_most_of_what_the_grid_finds():
    pytest.importorskip("botorch")
    model = KnownBest(Sampling(temperature=2.5, top_k=50))
    assert median(model.improvement("bayes", seed) / model.improvement("grid", seed) for seed in range(3)) >= 0.9


@pytest.mark.parametrize("distance", [None, 0.25])
def test_a_search_ends_with_distinct_points_when_all_fail_or_all_agree(distance):
    pytest.importorskip("botorch")

    async def evaluate(setting):
        return Point(setting, [RunScore(distance, 1)] * 3)

    first, second = ([each.setting for each in asyncio.run(search("bayes", FINE, evaluate, 12, 5))] for _ in range(2))
    assert first == second
    assert len(set(first)) == 12
