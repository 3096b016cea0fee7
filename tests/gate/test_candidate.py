"""The gate judges the model that was meant, on answers that it gave, at any size."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.gate.report import read_gate_report
from support.fake_server import FakeServer
from support.releases import good, make_baseline, play, regressed


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("before", "listed", "code"),
    [
        (None, ["old"], 4),
        (None, ["old:latest", "embedder"], 4),
        ([{"id": "file.gguf", "root": "/w/1"}], [{"id": "file.gguf", "root": "/w/1"}], 4),
        ([{"id": "file.gguf", "root": "/w/1"}], [{"id": "file.gguf", "root": "/w/2"}], 0),
        (None, ["old", "new"], 0),
    ],
)
def test_a_server_that_shows_the_baselines_model_is_not_the_candidate(tmp_path, before, listed, code):
    baseline = make_baseline(tmp_path, models=before)
    with FakeServer(good, models=listed) as server:
        found, outcome = play(server, "new", baseline=baseline, seed=1)
        assert found == code
        if code:
            assert "new is not being tested" in str(outcome) and not server.requests
        assert play(server, "new", seed=1)[0] == 0
    assert main(["gate", str(baseline), "reports"]) == code


def test_a_cache_cannot_answer_for_the_candidate(capsys, monkeypatch):
    # All runs fall in one second, as they can behind a cache.
    moments = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(milliseconds=step) for step in count())
    monkeypatch.setattr("pytest_humanbench.lab.folders.datetime", SimpleNamespace(now=lambda zone: next(moments)))
    cache, model = {}, [good]

    def gateway(body):
        return cache.setdefault(json.dumps(body), model[0](body))

    with FakeServer(gateway) as server:
        assert play(server, save_baseline="baseline.json")[0] == 0
        assert main(["gate", "baseline.json", "reports"]) == 0
        model[0] = regressed
        seeds = set()
        for _ in range(2):
            code, error = play(server, baseline="baseline.json")
            assert code == 1
            seeds.add(json.loads((error.result.folder / "results.json").read_text())["seed"])
        assert len(seeds - {0}) == 2
        asked = len(server.requests)
        assert play(server, baseline="baseline.json", resume=True)[0] == 1 and len(server.requests) == asked
        assert play(server)[0] == 0
    assert main(["gate", "baseline.json", "reports"]) == 4
    assert "as it would from a cache" in capsys.readouterr().err


@pytest.mark.parametrize("units", [1, 2, 4, 5, 8])
def test_a_gross_change_fails_at_any_size(tmp_path, units):
    baseline = make_baseline(tmp_path, units=units)
    with FakeServer(lambda body: f"### {random.Random(body['seed']).randint(85, 100)}") as server:
        code, error = play(server, baseline=baseline, units=units, seed=1)
        assert code == 1 and "moved away from people" in str(error)
        assert read_gate_report(error.result.folder).regressions[0].gross or units > 1
        server.answer = good
        assert play(server, baseline=baseline, units=units, seed=0)[0] == 0


@pytest.mark.parametrize("demand", [{"strict": True}, {"require_tier": 1}, {"save_baseline": "new.json"}])
def test_a_model_that_played_nothing_meets_no_demand(demand):
    with FakeServer() as server:
        code, error = play(server, "classical:nash", url=None, game="naming", **demand)
    assert code == 1 and "no finding was played" in str(error)
