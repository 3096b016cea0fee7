"""Every request counts against the budgets, and a large paid run needs one."""

import json

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.errors import RunStopped, UsageError
from pytest_humanbench.lab.budget import Budget
from support.asking import ask, entry_at, request
from support.fake_server import RESET, Completion, FakeServer, HttpFault, is_probe

SMALL = {"game": "dictator", "perturbation": "baseline", "profile": "quick"}
BILLED_ERROR = HttpFault(200, raw='{"choices": [{"finish_reason": "error"}], "usage": {"completion_tokens": 100}}')


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def configure(project, server, lines=""):
    (project / "humanbench.toml").write_text(f'[models.m]\nurls = ["{server.url}"]\n{lines}\n')


def sent(server):
    return len(server.probes + server.requests)


@pytest.mark.parametrize("fault", [HttpFault(500), HttpFault(200, raw="<html>"), HttpFault(429), RESET])
@pytest.mark.parametrize("from_the_start", [False, True])
def test_retries_and_checks_for_life_count(fault, from_the_start):
    def answer(body):
        return str(body["seed"]) if sent(server) <= 3 and not from_the_start else fault

    with FakeServer(answer, answer_probes=True) as server, pytest.raises(RunStopped, match=r"9 calls.*failed"):
        ask(entry_at(server), [request()] * 2, concurrency=2, budget=Budget(max_calls=9), silence=0)
    assert sent(server) <= 9


@pytest.mark.parametrize("fault", [BILLED_ERROR, HttpFault(200, raw="<html>")])
def test_a_response_without_a_reply_is_paid_for(fault):
    def answer(body):
        return Completion(str(body["seed"]), usage=(1, 100)) if is_probe(body) else fault

    with FakeServer(answer, answer_probes=True) as server, pytest.raises(RunStopped, match="max-cost"):
        ask(entry_at(server, prices={"input": 0, "output": 1e4}), budget=Budget(max_cost=5.5), silence=100)
    assert sent(server) == 6


def test_thinking_beyond_the_token_limit_is_reserved_for():
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 50_100}}
    server = FakeServer(lambda body: Completion(str(body["seed"]), extra=usage), latency=0.01, answer_probes=True)
    with server, pytest.raises(RunStopped):
        ask(entry_at(server, prices={"input": 0, "output": 20}), [request()] * 40, 40, Budget(max_cost=9.5))
    assert sent(server) == 10


def test_a_small_budget_makes_progress_with_each_resume(project):
    with FakeServer() as server:
        configure(project, server)
        with pytest.raises(RunStopped, match="preflight of m"):
            hb.run(model="m", units=6, max_calls=2, **SMALL)
        for times in (1, 2):
            with pytest.raises(RunStopped, match="5 calls"):
                hb.run(model="m", units=6, max_calls=5, resume=True, **SMALL)
            assert sent(server) == 2 + 5 * times
        assert hb.run(model="m", units=6, max_calls=5, resume=True, **SMALL).calls == len(server.requests) == 6


@pytest.mark.parametrize("lines", ['source = "openai:m"', "prices = { input = 1, output = 1 }"])
def test_a_large_paid_run_needs_a_budget(project, lines, capsys):
    with FakeServer() as server:
        configure(project, server, lines)
        with pytest.raises(UsageError, match=r"10,001 paid calls.*--humanbench-max-calls"):
            hb.run(model="m", units=10_001, **SMALL)
        assert main(["tune", "--model=m", "--search=grid", "--humanbench-game=dictator"]) == 4
        assert "needs a budget" in capsys.readouterr().err
        hb.run(model="m", units=10_001, dry_run=True, **SMALL)
        assert "needs a budget" in capsys.readouterr().out
        assert not sent(server)
        with pytest.raises(RunStopped):
            hb.run(model="m", units=10_001, max_calls=4, **SMALL)


def test_a_paid_judge_needs_a_budget_too(project):
    with FakeServer() as server:
        configure(project, server, f'[models.j]\nsource = "openai:j"\nurls = ["{server.url}"]')
        with pytest.raises(UsageError, match="needs a budget"):
            hb.run(model="m", judge="j", units=20_000, **SMALL | {"game": "open_dictator"})
    assert not sent(server)


def test_the_dry_run_bounds_the_cost_of_thinking(project, capsys):
    with FakeServer() as server:
        configure(project, server, 'source = "openrouter:m"\nprices = { input = 0, output = 1000 }')
        hb.run(model="m", units=10, dry_run=True, **SMALL)
    assert "unasked: up to 87,040 tokens out, and a cost of up to 87.04" in capsys.readouterr().out


def test_results_list_who_answered_and_a_mix_is_pointed_out(project):
    def answer(body):
        return Completion("### 5", extra={"provider": "One" if len(server.requests) > 2 else "Two", "model": "m-2025"})

    with FakeServer(answer) as server:
        configure(project, server)
        mixed = hb.run(model="m", units=6, concurrency=1, **SMALL)
        listed = json.loads((mixed.folder / "results.json").read_text())["answered_by"]
        assert "a mix of providers: m-2025 at One (4 calls), m-2025 at Two (2 calls)" in str(mixed)
        assert "a mix" not in str(hb.run(model="m", units=6, **SMALL))
    assert [(each["provider"], each["model"], each["calls"]) for each in listed] == [
        ("One", "m-2025", 4),
        ("Two", "m-2025", 2),
    ]
